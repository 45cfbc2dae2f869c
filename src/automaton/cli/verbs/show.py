import click
import msgspec

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.log import find_iteration
from automaton.loops.loop import Loop
from automaton.reports.iterations import render_iteration
from automaton.system.git import Repo


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="N")
@json_option
def command(loop: Loop, number: int, as_json: bool) -> None:
    """Show one iteration: its verdict, its diff and where its logs are."""
    entry, diff = find_iteration(loop, number), ""
    if entry.commit and entry.baseline:
        patch = Repo.containing(loop.project).patch(entry.baseline, entry.commit)
        diff = patch.decode(errors="replace")
    logs = sorted(str(path) for path in loop.logs(number).rglob("*") if path.is_file())
    text = "\n".join(
        [render_iteration(loop, entry), *(f"  Log     {log}" for log in logs), "", diff]
    )
    report(as_json, msgspec.to_builtins(entry) | {"diff": diff, "logs": logs}, text.rstrip())
