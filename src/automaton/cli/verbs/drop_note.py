import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.lessons import forget_lessons
from automaton.loops.loop import Loop
from automaton.loops.notes import drop_note
from automaton.system.text import counted


@click.command()
@takes_loop
@click.argument("number", metavar="[ID]", type=int, required=False)
@click.option("--lessons", is_flag=True, help="The agents' lessons, in place of ID.")
@json_option
def command(loop: Loop, number: int | None, lessons: bool, as_json: bool) -> None:
    """Remove a note or an idea from a loop, or all of its lessons."""
    if lessons == (number is not None):
        raise click.UsageError("Give either the ID of a note or an idea, or --lessons.")
    if number is None:
        dropped = forget_lessons(loop)
        report(as_json, {"dropped": dropped}, f"Dropped {counted(dropped, 'lesson')}.")
    else:
        note = drop_note(loop, number)
        report(as_json, note, f"Dropped {note.kind} {note.id} of {loop.name}.")
