import click

from automaton.cli.exits import exit_code
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import progress, report
from automaton.loops.loop import Loop
from automaton.reports.iterations import render_iteration
from automaton.tick import tick


@click.command()
@takes_loop
@click.option("--scheduled", is_flag=True, help="Obey the interval, the window and the spacing.")
@click.option("--triggered", is_flag=True, hidden=True)
@json_option
def command(loop: Loop, scheduled: bool, triggered: bool, as_json: bool) -> int:
    """Run one tick now."""
    if scheduled or triggered:
        result = tick(loop, "scheduled" if scheduled else "failure")
    else:
        result = tick(loop, "manual", progress)
    report(as_json, result, render_iteration(loop, result))
    return exit_code(result.outcome)
