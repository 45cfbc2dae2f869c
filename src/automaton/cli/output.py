"""Results go to stdout; progress and warnings go to stderr."""

import sys

import click
import msgspec

from automaton.loops.loop import Loop
from automaton.system.text import plain


def emit(result: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(result)))


def show(text: str) -> None:
    click.echo(plain(text))


def report(as_json: bool, result: object, text: str) -> None:
    if as_json:
        emit(result)
    else:
        show(text)


def report_each(as_json: bool, loops: list[Loop], status: str, done: str) -> None:
    facts = [{"name": loop.name, "project": str(loop.project), "status": status} for loop in loops]
    text = "\n".join(f"{done} {loop.name}, in {loop.project}." for loop in loops)
    report(as_json, {"loops": facts}, text or "There are no loops.")


def warn(text: str) -> None:
    click.echo(plain(text), err=True)


def progress(text: str) -> None:
    click.secho(plain(text), err=True, dim=True)


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
