import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.lessons import lessons
from automaton.loops.loop import Loop
from automaton.loops.notes import Note, notebook


@click.command()
@takes_loop
@json_option
def command(loop: Loop, as_json: bool) -> None:
    """List your notes and ideas for a loop, and its agents' lessons."""
    notes, learnt = notebook(loop).notes, lessons(loop)
    lines = [*map(_line, notes), *(f"{'':>4}  {'lesson':<8}{lesson}" for lesson in learnt)]
    empty = f"No notes, ideas or lessons. Add a note with {loop.command('add-note', 'TEXT')}."
    report(as_json, {"notes": notes, "lessons": learnt}, "\n".join(lines) or empty)


def _line(note: Note) -> str:
    head = f"{note.id:>4}  {note.kind:<8}"
    tried = f" (tried in iteration {note.tried_in})" if note.tried_in else ""
    return head + note.text.replace("\n", "\n" + " " * len(head)) + tried
