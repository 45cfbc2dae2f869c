"""Telling a loop how a program fares."""

import sys
from datetime import datetime
from typing import BinaryIO

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.healing.reporting import TEXT_LIMIT, Reported, report_failure, report_success
from automaton.store.healing import FAILURES, Seen
from automaton.store.loop import Loop
from automaton.system.text import counted, decoded, one_line

_NAMES = {"bug": "A bug", "timeout": "A timeout", "feature-gap": "A feature gap", "other": "Other"}


@click.command("report-failure")
@takes_loop
@click.option("--operation", default="", metavar="OP", help="What the program was doing.")
@json_option
def report_failure_verb(loop: Loop, operation: str, as_json: bool) -> None:
    """Report a failure, with its text on stdin. A bug or a timeout that repeats becomes a task."""
    if sys.stdin is None or sys.stdin.isatty():
        raise click.UsageError(f"Pipe the error in: automaton --report-failure {loop.name} < FILE")
    result = report_failure(loop, _read(sys.stdin.buffer), operation)
    report(as_json, result, f"{_NAMES[result.kind]}: {_consequence(loop, result)}")


def _read(stream: BinaryIO) -> str:
    """The start and the end of any amount of input."""
    head, rest = stream.read(TEXT_LIMIT), b""
    while chunk := stream.read(TEXT_LIMIT):
        rest = (rest + chunk)[-TEXT_LIMIT:]
    return decoded(head + rest)


def _consequence(loop: Loop, result: Reported) -> str:
    if not result.counts:
        return "noted. Only bugs and timeouts make tasks; failures.rules can say that it is one."
    if result.created:
        return f"{result.in_a_row} in a row, so it is now task {result.task} of {loop.name}."
    if result.task:
        return f"{result.in_a_row} in a row. It already has task {result.task}."
    return f"{result.in_a_row} of the {result.threshold} in a row that make a task."


@click.command("report-success")
@takes_loop
@click.option("--operation", default="", metavar="OP", help="What went well. The default is all.")
@json_option
def report_success_verb(loop: Loop, operation: str, as_json: bool) -> None:
    """Report a success, which resets the count of failures in a row."""
    rows = report_success(loop, operation)
    report(as_json, {"reset": rows}, f"Noted. It resets {counted(rows, 'count')}.")


@click.command("failures")
@takes_loop
@json_option
def failures_verb(loop: Loop, as_json: bool) -> None:
    """List the failures that were reported to a loop, with their counts and tasks."""
    ledger = loop.store.read(FAILURES)
    totals = ", ".join(f"{kind} {number:,}" for kind, number in ledger.totals.items())
    head = f"{'Last':<13}{'Kind':<12}{'Total':>7}{'In a row':>10}{'Task':>6}  Error"
    table = "\n".join([head, *map(_failures_line, ledger.failures), "", f"All reports: {totals}."])
    text = table if totals else f"Nothing was reported yet. See {loop.command('report-failure')}."
    report(as_json, {"totals": ledger.totals, "failures": ledger.failures}, text)


def _failures_line(seen: Seen) -> str:
    error = f"[{seen.operation}] {seen.error}" if seen.operation else seen.error
    return (
        f"{datetime.fromtimestamp(seen.last):%m-%d %H:%M}  {seen.kind:<12}{seen.total:>7,}"
        f"{seen.in_a_row:>10,}{seen.task or '-':>6}  {one_line(error, 90)}"
    )
