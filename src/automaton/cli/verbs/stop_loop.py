import click

from automaton.cli.options import json_option, present, takes_loops
from automaton.cli.output import report_each
from automaton.loops.lifecycle import stop_loop
from automaton.loops.loop import Loop


@click.command()
@takes_loops
@json_option
def command(loops: list[Loop], as_json: bool) -> None:
    """Pause a loop, and end the iteration that is running."""
    for loop in loops:
        stop_loop(present(loop))
    report_each(as_json, loops, "paused", "Stopped and paused")
