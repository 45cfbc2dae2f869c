"""Creating, changing, approving and deleting a loop."""

import json
from pathlib import Path

import click
from msgspec import Struct
from msgspec.structs import asdict

from automaton.agents.calls.variables import keep_variables
from automaton.checks.baseline.establishing import Rehearsal, rehearse
from automaton.cli.choosing import fits, offer, project_at
from automaton.cli.options import (
    checks_option,
    json_option,
    project_option,
    set_option,
    takes_loop,
    trust_option,
)
from automaton.cli.output import has_terminal, progress, report, show, warn
from automaton.errors import AutomatonError
from automaton.install.own_loop import note_choice
from automaton.iteration.admission import open_context
from automaton.iteration.agent_readiness import agent_notes, ask_for_token
from automaton.iteration.own.offering import note_template
from automaton.loops.lifecycle import configure_loop, create_loop, delete_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.own import TEMPLATE, is_own
from automaton.loops.templates import Template, built_in_templates, find_template
from automaton.loops.trust import approve, confirm_remote, is_trusted
from automaton.queue.branch import Branch
from automaton.reports.plan import Plan, plan_of, render_plan
from automaton.schedulers.schedule import choose_scheduler, install_schedule, uninstall_schedule
from automaton.schedulers.schedule_record import scheduled
from automaton.store.loop import Loop
from automaton.store.register import find_loop
from automaton.system.files import Busy
from automaton.system.git.project import Project
from automaton.system.scope import Scope
from automaton.workspaces.context import Context


@click.command("create-loop")
@click.argument("name")
@click.option("--from-template", "source", metavar="T", help="A built-in template, or a folder.")
@click.option(
    "--goal", metavar="TEXT", help="Pick the template for it, or have the agent draft a benchmark."
)
@set_option
@trust_option
@checks_option
@project_option
@json_option
def create_loop_verb(
    name: str,
    source: str | None,
    goal: str | None,
    settings: tuple[str, ...],
    trust: bool,
    skip_checks: bool,
    project: Path | None,
    as_json: bool,
) -> None:
    """Create a loop and show its plan.

    A yes at the prompt approves and schedules it. --trust only approves it.
    """
    here = _folder(project)
    if not (goal is not None or source or settings or trust or as_json) and has_terminal():
        template = offer(built_in_templates(), Project.containing(here), here)
    else:
        template, settings = _asked_for(source, goal, settings, here, as_json)
    loop = create_loop(name, here, template, settings)
    # Unchanged and free, it is the very definition that the installer approves.
    is_stock = source == TEMPLATE and not settings and is_own(loop)
    try:
        if is_own(loop):
            note_template(loop)
        if goal:
            from automaton.cli.goal import fill_in

            fill_in(loop, warn if as_json else show)
        result = review(
            loop,
            trust=trust,
            own=template is None or template.built_in,
            checks=not skip_checks,
            as_json=as_json,
            question="Approve and schedule it?",
        )
    except BaseException:
        delete_loop(loop)
        raise
    note_choice(loop, "wanted")
    if result.trusted and not trust:
        result.scheduler = _schedule(loop)
    elif is_stock and not has_terminal():
        approve(loop, load_definition(loop))
        result.trusted = True
    if not result.trusted:
        onward = not_approved(loop)
    elif result.scheduler:
        onward = f"It runs by {result.scheduler}. For a tick now, run {loop.command('tick')}."
    else:
        onward = f"Try {loop.command('tick')}; schedule it with {loop.command('install-schedule')}."
    report(as_json, result, f"Created {name}. {onward}")


def _asked_for(
    source: str | None, goal: str | None, settings: tuple[str, ...], here: Path, as_json: bool
) -> tuple[Template | None, tuple[str, ...]]:
    """The template, and the settings with the goal among them."""
    template = find_template(source) if source else None
    if goal is None:
        return template, settings
    if not (goal := goal.strip()):
        raise click.UsageError('--goal needs a sentence, such as "make parsing faster".')
    if not template:
        from automaton.cli.goal import understand

        goal, template = understand(goal, here, settings, may_ask=not as_json)
    return template, (f"goal={json.dumps(goal)}", *settings)


def _folder(project: Path | None) -> Path:
    return (project or Path()).expanduser().resolve()


def _schedule(loop: Loop) -> str | None:
    try:
        scheduler = choose_scheduler(loop, None)
        interval = load_definition(loop).schedule.interval_seconds
        for warning in install_schedule(loop, scheduler, interval):
            warn(f"Warning: {warning}")
    except AutomatonError as error:
        warn(f"Warning: {error}")
        return None
    return scheduler.name


@click.command("list-templates")
@click.argument("name", required=False)
@project_option
@json_option
def list_templates_verb(name: str | None, project: Path | None, as_json: bool) -> None:
    """List the built-in templates, and in a project which of them fit it.

    With a NAME, also say how that template's metric could be gamed, and what prevents it.
    """
    templates = [find_template(name)] if name else built_in_templates()
    page = click.HelpFormatter()
    facts = list(map(_facts, templates))
    if repo := project_at(here := _folder(project)):
        found = list(zip(templates, fits(templates, repo, here), strict=True))
        facts = [each | asdict(fit) for each, (_, fit) in zip(facts, found, strict=True)]
        for wanted, title in ((True, "For this project"), (False, "Not without more from you")):
            if rows := [(t.name, f"{_goal(t)} {f.note}") for t, f in found if f.fits == wanted]:
                with page.section(title):
                    page.write_dl(rows)
    else:
        page.write_dl([(template.name, _summary(template)) for template in templates])
    if name and (gaming := templates[0].about.gaming):
        with page.section("How it could be gamed, and what prevents it"):
            page.write_dl([("-", line) for line in gaming], col_spacing=1)
    report(as_json, {"templates": facts}, page.getvalue().rstrip())


def _summary(template: Template) -> str:
    # Gates are found in the project, where it has tests.
    needs = [key for key in template.about.needs if key != "gates"]
    options = [f"Needs --set {key}=VALUE." for key in needs]
    return " ".join([_goal(template), *options])


def _goal(template: Template) -> str:
    return str(template.read().get("goal", ""))


def _facts(template: Template) -> dict[str, object]:
    about, goal = template.about, _goal(template)
    return {"name": template.name, "goal": goal, "needs": list(about.needs), "gaming": about.gaming}


@click.command("configure-loop")
@takes_loop
@set_option
@trust_option
@checks_option
@json_option
def configure_loop_verb(
    loop: Loop, settings: tuple[str, ...], trust: bool, skip_checks: bool, as_json: bool
) -> None:
    """Change a loop's definition."""
    if not settings:
        raise click.UsageError("Say what to change with --set KEY=VALUE.")
    definition = configure_loop(loop, settings)
    interval = definition.schedule.interval_seconds
    if (schedule := scheduled(loop)) and schedule.interval != interval:
        install_schedule(loop, choose_scheduler(loop, None), interval)
    if schedule:
        for warning in keep_variables(loop, definition):
            warn(f"Warning: {warning}")
    if is_trusted(loop, definition):
        facts = {"name": loop.name, "project": str(loop.project), "trusted": True}
        report(as_json, facts, f"Changed {loop.name}. That needs no new approval.")
        return
    result = review(loop, trust=trust, own=False, checks=not skip_checks, as_json=as_json)
    report(as_json, result, f"Changed {loop.name}. {'' if result.trusted else not_approved(loop)}")


@click.command("trust-loop")
@takes_loop
@click.option("--yes", "--trust", is_flag=True, help="Do not ask, even on a terminal.")
@checks_option
@json_option
def trust_loop_verb(loop: Loop, yes: bool, skip_checks: bool, as_json: bool) -> None:
    """Show a loop's plan and approve its definition."""
    trust = yes or not has_terminal()
    result = review(loop, trust=trust, own=False, checks=not skip_checks, as_json=as_json)
    report(as_json, result, f"Approved {loop.name}." if result.trusted else not_approved(loop))


@click.command("delete-loop")
@click.argument("name")
@project_option
@json_option
def delete_loop_verb(name: str, project: Path | None, as_json: bool) -> None:
    """Delete a loop with its schedule, logs and workspaces. Its git history stays."""
    loop = find_loop(name, project)
    note_choice(loop, "deleted")
    uninstall_schedule(loop)
    delete_loop(loop)
    report(
        as_json,
        {"name": name, "project": str(loop.project), "kept": [loop.branch, loop.candidate_refs]},
        f"Deleted {name}. Its work stays in git, on {loop.branch} and {loop.candidate_refs}.",
    )


class Review(Struct):
    name: str
    project: str
    trusted: bool
    plan: Plan
    scheduler: str | None = None


def review(
    loop: Loop, *, trust: bool, own: bool, checks: bool, as_json: bool, question: str = "Approve?"
) -> Review:
    """Show the plan, and approve it if `trust` says so or the user does.

    Nothing runs before approval, unless the commands are the user's `own`, typed just now or found
    in their project, and they are there to watch.
    """
    definition, asking = load_definition(loop), not trust and has_terminal()
    context = open_context(loop, definition, Scope(loop.private), progress)
    if asking:
        ask_for_token(loop, definition)
    context.log.warn(*agent_notes(loop, definition))
    commit = Branch.of(context).latest()
    rehearsal = _rehearsal(context, commit) if checks and (trust or (own and asking)) else None
    plan = plan_of(context, commit, rehearsal)
    for text in (f"The plan for {loop.name}, in {loop.project}:", render_plan(plan)):
        (warn if as_json else show)(text)
    approved = trust or (asking and click.confirm(question, err=True))
    if approved:
        approve(loop, definition)
        confirm_remote(loop, plan.destination)
    return Review(loop.name, str(loop.project), approved, plan)


def _rehearsal(context: Context, commit: str) -> Rehearsal | None:
    try:
        with context.loop.locked(), context.scope.active():
            return rehearse(context, commit)
    except Busy:
        progress("A tick is running, so the next one will try the commands.")
        return None


def not_approved(loop: Loop) -> str:
    return f"It runs nothing until you approve it with {loop.command('trust-loop')}."
