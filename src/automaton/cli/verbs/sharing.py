"""Handing a loop over to a team."""

import json
import shlex
from pathlib import Path

import click

from automaton.agents import clis
from automaton.cli.options import json_option, present, project_option, trust_option
from automaton.cli.output import report
from automaton.errors import AutomatonError
from automaton.forges.workflow import public_source, render_workflow, secrets_of, workflow_file
from automaton.loops.definition import Definition
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import approve, confirm_remote, destination_of, is_trusted
from automaton.schedulers.schedule_record import scheduled
from automaton.store.loop import Loop
from automaton.store.register import find_loop
from automaton.store.views import show_to_git
from automaton.system.files import write_atomic
from automaton.system.git.project import Project


@click.command("share-loop")
@click.argument("name")
@click.option("--ci", type=click.Choice(["github"]), help="Also write a workflow that runs it.")
@trust_option
@project_option
@json_option
def share_loop_verb(
    name: str, ci: str | None, trust: bool, project: Path | None, as_json: bool
) -> None:
    """Make a loop live in its remote, so that any clone or CI job can carry on with it.

    It writes files for you to commit. The next command on the loop pushes its record.
    """
    loop = present(find_loop(name, project))
    definition, repo = load_definition(loop), Project.containing(loop.project)
    _require_shareable(loop, definition, repo)
    is_approved = trust or is_trusted(loop, definition)
    settings = ["shared=true", f"agent.name={json.dumps(definition.agent.name)}"]
    if ci:
        secrets_of(definition)
        settings += _key_for_ci(definition)
    definition = configure_loop(loop, settings)
    if is_approved:
        approve(loop, definition)
        confirm_remote(loop, destination_of(loop, definition))
    files, notes = show_to_git(loop), []
    if ci:
        files.append(path := workflow_file(loop))
        text = render_workflow(loop, definition, repo.files("HEAD")).encode()
        if not path.exists():
            write_atomic(path, text, mode=0o644)
        elif path.read_bytes() != text:
            notes.append(f"{path.name} was there, and is kept. Delete it to have it written anew.")
        notes += _what_github_needs(definition)
    elif not scheduled(loop):
        notes.append(
            f"Some machine still has to start its ticks: {loop.command('install-schedule')}, "
            "or share it with --ci github."
        )
    if not is_approved:
        notes.append(f"Here it runs nothing until you approve it: {loop.command('trust-loop')}.")
    names = [file.relative_to(loop.project).as_posix() for file in files]
    remote, secrets = definition.land.remote, secrets_of(definition) if ci else []
    lines = [
        f"From now on, {name} lives in {remote} and follows {definition.base} there.",
        "Commit these, and push them to the default branch:",
        *(f"  {file}" for file in names),
        *_if_ignored(repo, names),
        *notes,
    ]
    facts = {"name": name, "remote": remote, "files": names, "secrets": secrets}
    report(as_json, facts | {"trusted": is_approved}, "\n".join(lines))


def _if_ignored(repo: Project, names: list[str]) -> list[str]:
    if not repo.git("check-ignore", "--", *names, check=False).ok:
        return []
    return [f"Your .gitignore hides them, so add them with `git add -f {shlex.join(names)}`."]


def _require_shareable(loop: Loop, definition: Definition, repo: Project) -> None:
    remote = definition.land.remote
    if f"remote.{remote}.url" not in repo.config:
        raise AutomatonError(
            f"The project has no remote called {remote}, in which {loop.name} could live.",
            f"Add it with `git remote add {remote} URL`, or name another with "
            f"{loop.command('configure-loop', '--set', 'land.remote=NAME')}.",
        )
    if definition.holdout.files or definition.data:
        key = "holdout" if definition.holdout.files else "data"
        raise AutomatonError(
            f"{loop.name} needs files that only this machine has ({key}). Nothing was changed.",
            "Once committed, a holdout's files are no secret from the agent. Do without it: "
            f"{loop.command('configure-loop', '--set', f'{key}=null')}.",
        )


def _key_for_ci(definition: Definition) -> list[str]:
    """A runner has no login of the user's."""
    cli, passed = clis().get(definition.agent.name or ""), definition.agent.env
    if not cli or not cli.keys or {*cli.keys} & {*passed}:
        return []
    return [f"agent.env={json.dumps([*passed, cli.keys[0]])}"]


def _what_github_needs(definition: Definition) -> list[str]:
    steps = [f"Add the secret {name}: `gh secret set {name}`." for name in secrets_of(definition)]
    if not public_source():
        steps.append(
            "Say where pip gets Automaton: "
            "`gh variable set AUTOMATON_SOURCE --body git+https://HOST/OWNER/NAME@COMMIT`."
        )
    if definition.land.pull_request:
        steps += [
            "Under Settings, Actions, General, allow workflows to create pull requests.",
            "What a workflow's own token pushes starts none of your checks. To have them run, add "
            "the secret AUTOMATON_TOKEN, with the permissions that the workflow lists.",
        ]
    return ["On GitHub:", *(f"  - {step}" for step in steps)] if steps else []
