"""Reading a trace out of whatever surrounds it. Pure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from automaton.languages import LANGUAGES
from automaton.languages.protocol import NAMED_ERROR, Frame, Trace
from automaton.system.text import plain

LINE_LIMIT = 2000


def read_trace(text: str) -> Trace:
    lines = [line[:LINE_LIMIT].rstrip() for line in _unwrapped(text)]
    for language in LANGUAGES:
        if trace := language.read_trace(lines):
            return replace(trace, frames=tuple(map(_placed, trace.frames)))
    if named := next(filter(None, map(NAMED_ERROR.search, reversed(lines))), None):
        return Trace(named["message"] or "", named["type"])
    return Trace("\n".join([line.strip() for line in lines if line][-5:]))


def _placed(frame: Frame) -> Frame:
    libraries = filter(None, (language.libraries for language in LANGUAGES))
    return frame._replace(in_library=any(re.search(each, frame.file) for each in libraries))


def starts_trace(line: str) -> bool:
    """Whether a trace may begin at this line of a program's output."""
    starts = (NAMED_ERROR.pattern, *(language.trace_start for language in LANGUAGES))
    return any(re.search(start, line[:LINE_LIMIT]) for start in starts if start)


def _unwrapped(text: str) -> Iterator[str]:
    """The lines of `text`, with a structured log's traces taken out of their JSON strings."""
    # A trace that was copied from a web page has no-break spaces.
    for line in plain(text).replace("\u00a0", " ").split("\n"):
        inner = []
        if line.startswith("{") and "\\n" in line:
            with suppress(ValueError, RecursionError):
                inner = [value for value in _strings(json.loads(line)) if "\n" in value]
        yield from plain("\n".join(inner)).split("\n") if inner else [line]


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
