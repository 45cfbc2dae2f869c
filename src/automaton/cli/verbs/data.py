"""Snapshots of the files that a loop trains on."""

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.loop_json import load_definition
from automaton.store import snapshots
from automaton.store.loop import Loop
from automaton.system.git.project import Project
from automaton.system.text import counted


@click.command("snapshot-data")
@takes_loop
@click.option("--list", "only_list", is_flag=True, help="List the snapshots, and take none.")
@json_option
def snapshot_data_verb(loop: Loop, only_list: bool, as_json: bool) -> None:
    """Snapshot the files that `data` names, and give the loop those from now on."""
    if not only_list:
        with loop.locked():
            snapshots.take(loop, Project.containing(loop.project), load_definition(loop).data)
    shelf = snapshots.shelf(loop)
    lines = [
        f"{snapshot.number:>4}  {snapshot.taken.astimezone():%Y-%m-%d %H:%M}  "
        f"{counted(len(snapshot.files), 'file')}, {counted(snapshot.size, 'byte')}"
        f"{'  (in use)' if snapshot.number == shelf.in_use else ''}"
        for snapshot in shelf.snapshots
    ]
    report(as_json, shelf, "\n".join(lines) or f"{loop.name} has no snapshot of its data.")


@click.command("restore-data")
@takes_loop
@click.argument("number", type=int, required=False, metavar="[N]")
@json_option
def restore_data_verb(loop: Loop, number: int | None, as_json: bool) -> None:
    """Put the data's snapshot N, or the one in use, back in the checkout.

    What it replaces is snapshotted first, and files that were added since stay.
    """
    with loop.locked():
        restored, replaced = snapshots.restore(loop, Project.containing(loop.project), number)
    text = f"Restored snapshot {restored.number}: {counted(len(restored.files), 'file')}."
    if replaced:
        text += f" To undo that, run {loop.command('restore-data', replaced.number)}."
    report(as_json, {"restored": restored.number, "replaced": replaced and replaced.number}, text)
