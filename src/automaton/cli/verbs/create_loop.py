import json
from pathlib import Path

import click

from automaton.cli.approval import not_approved, review
from automaton.cli.options import (
    checks_option,
    json_option,
    project_option,
    set_option,
    trust_option,
)
from automaton.cli.output import report, show, warn
from automaton.errors import AutomatonError
from automaton.loops.lifecycle import create_loop, delete_loop
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.templates import find_template
from automaton.schedulers.schedule import choose_scheduler, install_schedule


@click.command()
@click.argument("name")
@click.option("--from-template", "source", metavar="T", help="A built-in template, or a folder.")
@click.option(
    "--goal", metavar="TEXT", help="Have the agent draft a benchmark and a holdout for it."
)
@set_option
@trust_option
@checks_option
@project_option
@json_option
def command(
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
    if goal is not None and not goal.strip():
        raise click.UsageError('--goal needs a sentence, such as "make parsing faster".')
    settings = (f"goal={json.dumps(goal.strip())}", *settings) if goal else settings
    template = find_template(source) if source else None
    loop = create_loop(name, (project or Path()).expanduser().resolve(), template, settings)
    try:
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
    if result.trusted and not trust:
        result.scheduler = _schedule(loop)
    if not result.trusted:
        onward = not_approved(loop)
    elif result.scheduler:
        onward = f"It runs by {result.scheduler}. For a tick now, run {loop.command('tick')}."
    else:
        onward = f"Try {loop.command('tick')}; schedule it with {loop.command('install-schedule')}."
    report(as_json, result, f"Created {name}. {onward}")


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
