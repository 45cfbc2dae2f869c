import click
import msgspec

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.log import find_iteration
from automaton.loops.loop import Loop
from automaton.reports.evidence import diff_of, log_names
from automaton.reports.iterations import render_in_full


@click.command()
@takes_loop
@click.argument("number", type=int, metavar="N")
@json_option
def command(loop: Loop, number: int, as_json: bool) -> None:
    """Show one iteration: its verdict, its diff and where its logs are."""
    entry = find_iteration(loop, number)
    diff, names = diff_of(loop, entry), log_names(loop, number)
    more = {"diff": diff, "logs": [str(loop.logs(number) / name) for name in names]}
    report(as_json, msgspec.to_builtins(entry) | more, render_in_full(loop, entry, names, diff))
