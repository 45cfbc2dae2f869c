import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops import data
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.system.repo import Repo
from automaton.system.text import counted


@click.command()
@takes_loop
@click.option("--list", "only_list", is_flag=True, help="List the snapshots, and take none.")
@json_option
def command(loop: Loop, only_list: bool, as_json: bool) -> None:
    """Snapshot the files that `data` names, and give the loop those from now on."""
    if not only_list:
        with loop.locked():
            data.take(loop, Repo.containing(loop.project), load_definition(loop).data)
    shelf = data.shelf(loop)
    lines = [
        f"{snapshot.number:>4}  {snapshot.taken.astimezone():%Y-%m-%d %H:%M}  "
        f"{counted(len(snapshot.files), 'file')}, {counted(snapshot.size, 'byte')}"
        f"{'  (in use)' if snapshot.number == shelf.in_use else ''}"
        for snapshot in shelf.snapshots
    ]
    report(as_json, shelf, "\n".join(lines) or f"{loop.name} has no snapshot of its data.")
