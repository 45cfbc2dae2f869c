import click

from automaton.cli.giving import give_note
from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import warn
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition


@click.command()
@takes_loop
@click.argument("text")
@json_option
def command(loop: Loop, text: str, as_json: bool) -> None:
    """Give a loop an idea, for one iteration to try.

    With - as TEXT, it is read from stdin.
    """
    definition = load_definition(loop)
    if not (definition.metric.command or definition.backlog):
        warn(
            "Warning: ideas are for a metric or a backlog, and this loop has neither. "
            f"To have something done, use {loop.command('add-task', 'TEXT')}."
        )
    give_note(loop, "idea", text, "Ideas are tried one by one, after the open tasks.", as_json)
