from pathlib import Path

import click

from automaton.cli.options import all_option, chosen_loops, json_option, project_option
from automaton.cli.output import report_each
from automaton.loops.lifecycle import stop_loop


@click.command()
@click.argument("name", required=False)
@all_option
@project_option
@json_option
def command(name: str | None, every: bool, project: Path | None, as_json: bool) -> None:
    """Pause a loop, and end the iteration that is running."""
    loops = chosen_loops(name, every, project)
    for loop in loops:
        stop_loop(loop)
    report_each(as_json, loops, "paused", "Stopped and paused")
