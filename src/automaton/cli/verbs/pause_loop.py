import click

from automaton.cli.options import json_option, present, takes_loops
from automaton.cli.output import report_each
from automaton.loops.lifecycle import pause_loop
from automaton.loops.loop import Loop


@click.command()
@takes_loops
@json_option
def command(loops: list[Loop], as_json: bool) -> None:
    """Pause a loop. An iteration that is running finishes."""
    for loop in loops:
        pause_loop(present(loop))
    report_each(as_json, loops, "paused", "Paused")
