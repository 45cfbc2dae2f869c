import click

from automaton.cli.options import json_option, present, takes_loops
from automaton.cli.output import report_each
from automaton.loops.lifecycle import resume_loop
from automaton.loops.loop import Loop
from automaton.loops.spare import restore


@click.command()
@takes_loops
@json_option
def command(loops: list[Loop], as_json: bool) -> None:
    """Let a paused or halted loop work again, or restore one that `git clean` removed."""
    for loop in loops:
        restore(loop)
        resume_loop(present(loop))
    report_each(as_json, loops, "running", "Resumed")
