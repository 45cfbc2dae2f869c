from datetime import datetime

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.healing.ledger import Seen, load_ledger
from automaton.loops.loop import Loop
from automaton.system.text import one_line


@click.command()
@takes_loop
@json_option
def command(loop: Loop, as_json: bool) -> None:
    """List the failures that were reported to a loop, with their counts and tasks."""
    ledger = load_ledger(loop)
    totals = ", ".join(f"{kind} {number:,}" for kind, number in ledger.totals.items())
    head = f"{'Last':<13}{'Kind':<12}{'Total':>7}{'In a row':>10}{'Task':>6}  Error"
    table = "\n".join([head, *map(_line, ledger.failures), "", f"All reports: {totals}."])
    text = table if totals else f"Nothing was reported yet. See {loop.command('report-failure')}."
    report(as_json, {"totals": ledger.totals, "failures": ledger.failures}, text)


def _line(seen: Seen) -> str:
    error = f"[{seen.operation}] {seen.error}" if seen.operation else seen.error
    return (
        f"{datetime.fromtimestamp(seen.last):%m-%d %H:%M}  {seen.kind:<12}{seen.total:>7,}"
        f"{seen.in_a_row:>10,}{seen.task or '-':>6}  {one_line(error, 90)}"
    )
