import click

from automaton.cli.giving import give_note
from automaton.cli.options import json_option, takes_loop
from automaton.loops.loop import Loop


@click.command()
@takes_loop
@click.argument("text")
@json_option
def command(loop: Loop, text: str, as_json: bool) -> None:
    """Tell a loop's agent something in every prompt from now on.

    With - as TEXT, it is read from stdin.
    """
    give_note(loop, "note", text, "It is in every prompt from now on.", as_json)
