import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.reports.iterations import log_line


@click.command()
@takes_loop
@click.option("--last", type=click.IntRange(min=1), metavar="N", help="Only the latest N.")
@json_option
def command(loop: Loop, last: int | None, as_json: bool) -> None:
    """List a loop's iterations."""
    entries = history(loop, last)
    text = "\n".join(map(log_line, entries)) or f"No iterations yet. Try {loop.command('tick')}."
    report(as_json, {"iterations": entries}, text)
