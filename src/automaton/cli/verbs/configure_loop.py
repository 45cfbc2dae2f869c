import click

from automaton.cli.approval import not_approved, review
from automaton.cli.options import checks_option, json_option, set_option, takes_loop, trust_option
from automaton.cli.output import report, warn
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop import Loop
from automaton.loops.trust import is_trusted
from automaton.loops.variables import keep_variables
from automaton.schedulers.schedule import choose_scheduler, install_schedule
from automaton.schedulers.standing import scheduled


@click.command()
@takes_loop
@set_option
@trust_option
@checks_option
@json_option
def command(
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
