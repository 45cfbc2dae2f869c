import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops import data
from automaton.loops.loop import Loop
from automaton.system.repo import Repo
from automaton.system.text import counted


@click.command()
@takes_loop
@click.argument("number", type=int, required=False, metavar="[N]")
@json_option
def command(loop: Loop, number: int | None, as_json: bool) -> None:
    """Put the data's snapshot N, or the one in use, back in the checkout.

    What it replaces is snapshotted first, and files that were added since stay.
    """
    with loop.locked():
        restored, replaced = data.restore(loop, Repo.containing(loop.project), number)
    text = f"Restored snapshot {restored.number}: {counted(len(restored.files), 'file')}."
    if replaced:
        text += f" To undo that, run {loop.command('restore-data', replaced.number)}."
    report(as_json, {"restored": restored.number, "replaced": replaced and replaced.number}, text)
