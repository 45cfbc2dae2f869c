"""The project's git hooks, run in the sandbox on a clean checkout."""

import os
import shutil
from pathlib import Path

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.size import screened_tree
from automaton.errors import CommandFailed
from automaton.measure.benchmark_workspace import checkout
from automaton.system.files import is_inside, read_untrusted
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import Project
from automaton.system.process import Result
from automaton.workspaces.context import Context, Log
from automaton.workspaces.shell import Shell

_SECONDS = 900
_MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")


def pre_commit(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """What the hook rewrites becomes the candidate."""
    baseline = brief.baseline.commit
    if not (shell := run_pre_commit(context, baseline, found.commit)):
        return found.passes()
    if not (rewritten := shell.workspace.modified()):
        return found.passes()
    tree, objection = screened_tree(shell.workspace, baseline, rewritten, context.definition.limits)
    if objection:
        return found.rejects(objection.reason or "", objection.detail or "")
    return found.passes(commit=context.repo.commit(tree, [baseline], found.message, sign=False).id)


def message(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """The final message is made later, but a hook that will refuse it need not wait for that."""
    run_message_hooks(context, brief.baseline.commit, found.commit, found.message)
    return found.passes()


def run_pre_push(context: Context, commit: str, pushed: str | None, url: str) -> None:
    """git itself would run it unconfined, in a checkout that may hold an agent's code."""
    if not _has(context.repo.project, "pre-push"):
        return
    shell, ref = _staged(context, commit, commit), f"refs/heads/{context.loop.branch}"
    hook = f"{_place(context.repo.project)}/pre-push"
    result = shell.run(
        ["/bin/sh", "-c", '"$0" "$@"', hook, context.definition.land.remote, url],
        timeout=_SECONDS,
        stdin=f"{ref} {commit} {ref} {pushed or '0' * len(commit)}\n".encode(),
        env={"GIT_LFS_SKIP_PUSH": "1"},
    )
    if not result.ok:
        raise CommandFailed(f"The pre-push hook {result.explain()}")


def run_pre_commit(context: Context, baseline: str, commit: str) -> Shell | None:
    """The workspace as the hook left it, or None where the project has no such hook."""
    if not _has(context.repo.project, "pre-commit"):
        return None
    shell = _staged(context, baseline, commit)
    result = _run(context.repo, context.log, shell, "pre-commit")
    if not result.ok and shell.workspace.modified():
        # A formatter's hook fails in order to say that it rewrote a file. People stage and retry.
        shell.run(["git", "add", "--update"], timeout=_SECONDS)
        result = _run(context.repo, context.log, shell, "pre-commit")
    if not result.ok:
        raise CommandFailed(f"The pre-commit hook {result.explain()}")
    return shell


def run_message_hooks(context: Context, baseline: str, commit: str, text: str) -> str:
    """The message as the hooks leave it."""
    if not (hooks := [name for name in _MESSAGE_HOOKS if _has(context.repo.project, name)]):
        return text
    shell = _staged(context, baseline, commit)
    file = shell.workspace.exchange / "COMMIT_EDITMSG"
    file.write_bytes(text.encode(errors="replace"))
    for name in hooks:
        source = ["message"] if name == "prepare-commit-msg" else []
        if not (result := _run(context.repo, context.log, shell, name, str(file), *source)).ok:
            raise CommandFailed(f"The {name} hook {result.explain()}")
    rewritten = read_untrusted(file.parent, file.name, 2**16) or b""
    return rewritten.decode(errors="replace") or text


def _has(project: Project, name: str) -> bool:
    hook = project.hooks / name
    return hook.is_file() and os.access(hook, os.X_OK)


def _place(project: Project) -> str:
    """Where the hooks are in a workspace: where the project has them, so relative paths hold."""
    return project.hooks_in_tree or ".git/hooks"


def _staged(context: Context, baseline: str, commit: str) -> Shell:
    """The candidate as a staged change. The hooks are the user's own, whatever it did to them."""
    shell = checkout(context, commit, head=baseline)
    tree, place = shell.workspace.tree, _place(context.repo.project)
    touched = [change.path for change in context.repo.changes(baseline, commit)]
    edited = any(Path(path).is_relative_to(place) for path in touched)
    if edited or not is_inside(tree, f"{place}/x"):
        raise CommandFailed(f"It changes the commit hooks in {place}.")
    if not (tree / place).exists():
        shutil.copytree(context.repo.project.hooks, tree / place, ignore=_dangling)
    return shell


def _dangling(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if not Path(folder, name).exists()]


def _run(repo: PrivateRepo, log: Log, shell: Shell, name: str, *arguments: str) -> Result:
    log.say(f"Running the {name} hook")
    argv = [
        "git",
        "-c",
        f"core.hooksPath={_place(repo.project)}",
        "hook",
        "run",
        name,
        "--",
        *arguments,
    ]
    result = shell.run(argv, timeout=_SECONDS, env=repo.project.identity)
    log.command("hooks.log", name, result)
    return result
