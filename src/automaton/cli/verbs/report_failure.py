import sys
from typing import BinaryIO

import click

from automaton.cli.options import json_option, takes_loop
from automaton.cli.output import report
from automaton.healing.reporting import TEXT_LIMIT, Reported, report_failure
from automaton.loops.loop import Loop
from automaton.system.text import decoded

_NAMES = {"bug": "A bug", "timeout": "A timeout", "feature-gap": "A feature gap", "other": "Other"}


@click.command()
@takes_loop
@click.option("--operation", default="", metavar="OP", help="What the program was doing.")
@json_option
def command(loop: Loop, operation: str, as_json: bool) -> None:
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
