import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report, warn
from automaton.loops.loop import Loop
from automaton.loops.state import load_state
from automaton.loops.tasks import drop_task


@click.command()
@takes_loop
@click.argument("number", metavar="ID", type=int)
@json_option
def command(loop: Loop, number: int, as_json: bool) -> None:
    """Take a task off a loop's queue."""
    task = drop_task(loop, number, "You dropped it.")
    if (draft := load_state(loop).in_flight) and draft.task == number and loop.is_at_work():
        warn(f"Warning: an iteration is at work on it. End that with {loop.command('stop-loop')}.")
    report(as_json, task, f"Dropped task {number} of {loop.name}.")
