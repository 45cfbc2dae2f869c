from pathlib import Path

import click

from automaton.cli.options import all_option, chosen_loops, json_option, project_option
from automaton.cli.output import report_each
from automaton.loops.lifecycle import resume_loop
from automaton.loops.register import find_loop
from automaton.loops.spare import restore


@click.command()
@click.argument("name", required=False)
@all_option
@project_option
@json_option
def command(name: str | None, every: bool, project: Path | None, as_json: bool) -> None:
    """Let a paused or halted loop work again, or restore one that `git clean` removed."""
    if name:
        restore(find_loop(name, project))
    loops = chosen_loops(name, every, project)
    for loop in loops:
        resume_loop(loop)
    report_each(as_json, loops, "running", "Resumed")
