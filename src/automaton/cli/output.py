"""Results go to stdout; progress and warnings go to stderr."""

import os
import sys
from typing import TYPE_CHECKING, TextIO

import click
import msgspec

from automaton.reports.layout import Sheet, Styled, columns
from automaton.store.loop import Loop
from automaton.system.text import plain

if TYPE_CHECKING:
    from automaton.cli.live import Steps

_steps: "Steps | None" = None


def emit(result: object) -> None:
    end_progress()
    try:
        encoded = msgspec.json.encode(result)
    except UnicodeEncodeError:
        # A path or a commit may hold bytes that are not UTF-8, which JSON can only escape.
        import json

        encoded = json.dumps(msgspec.to_builtins(result)).encode()
        click.echo(encoded)
    else:
        click.echo(msgspec.json.format(encoded))


def show(text: str) -> None:
    _write(text, sys.stdout)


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
    _write(text, sys.stderr)


def progress(text: str) -> None:
    """Say what is being done now. A terminal also shows for how long, until the next output."""
    global _steps
    if not _is_terminal(sys.stderr):
        click.echo(plain(text), err=True)
        return
    from automaton.cli.live import Steps

    _steps = _steps or Steps(colour=_in_colour(sys.stderr))
    _steps.begin(plain(text))


def end_progress() -> None:
    """Call this before anything else writes to the terminal, such as a prompt or a child."""
    if _steps:
        _steps.end()


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _fitted(text: str, stream: TextIO | None) -> str:
    """Sentences break between words on a terminal, and stay in their column."""
    if isinstance(text, Styled) or not _is_terminal(stream):
        return text
    sheet = Sheet(width=columns(stream))
    for line in text.split("\n"):
        sheet.row(line)
    return sheet.done()


def _write(text: str, stream: TextIO | None) -> None:
    end_progress()
    if stream is None:
        return
    text = _fitted(text, stream)
    shown = text.coloured if isinstance(text, Styled) and _in_colour(stream) else plain(text)
    encoding = stream.encoding or "utf-8"
    click.echo(shown.encode(encoding, "replace").decode(encoding), err=stream is sys.stderr)


def _is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def _in_colour(stream: TextIO | None) -> bool:
    return _is_terminal(stream) and not os.environ.get("NO_COLOR")
