import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.healing.reporting import report_success
from automaton.loops.loop import Loop
from automaton.system.text import counted


@click.command()
@takes_loop
@click.option("--operation", default="", metavar="OP", help="What went well. The default is all.")
@json_option
def command(loop: Loop, operation: str, as_json: bool) -> None:
    """Report a success, which resets the count of failures in a row."""
    rows = report_success(loop, operation)
    report(as_json, {"reset": rows}, f"Noted. It resets {counted(rows, 'count')}.")
