"""One tick."""

import click
import msgspec

from automaton.cli.main import exit_code
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report
from automaton.reports.iterations import render_iteration
from automaton.store.loop import Loop
from automaton.tick import tick


@click.command("tick")
@takes_loop
@click.option("--scheduled", is_flag=True, help="Obey the interval, the window and the spacing.")
@click.option("--triggered", is_flag=True, hidden=True)
@click.option("--dry-run", is_flag=True, help="Rehearse it on a copy. An agent's calls still cost.")
@json_option
def tick_verb(loop: Loop, scheduled: bool, triggered: bool, dry_run: bool, as_json: bool) -> int:
    """Run one tick now."""
    if dry_run:
        return _rehearse(loop, as_json)
    if scheduled or triggered:
        result = tick(loop, "scheduled" if scheduled else "failure")
    else:
        result = tick(loop, "manual", progress)
    report(as_json, result, render_iteration(loop, result))
    return exit_code(result.outcome)


def _rehearse(loop: Loop, as_json: bool) -> int:
    from automaton.dry_run import dry_run
    from automaton.reports.iterations import render_dry_run

    result = dry_run(loop, progress)
    logs = result.logs and str(result.logs)
    facts = msgspec.to_builtins(result.record) | {
        "dry_run": True,
        "patch": result.patch,
        "logs": logs,
    }
    report(as_json, facts, render_dry_run(loop, result.record, result.patch, result.logs))
    return exit_code(result.record.outcome)
