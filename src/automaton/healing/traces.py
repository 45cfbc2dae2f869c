"""Reading the traces of Python, Node, Go and Rust out of whatever surrounds them. Pure."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from automaton.system.text import plain

LINE_LIMIT = 2000
PYTHON_START = "Traceback (most recent call last):"

_PYTHON_FRAME = re.compile(r'  File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in (?P<name>.+))?')
_PYTHON_ERROR = re.compile(r"(?P<type>[A-Za-z_][\w.<>]*)(?::\s*(?P<message>.*))?")
_NODE_FRAME = re.compile(
    r"(?:^|\s)\s{2}at (?:async )?(?:(?P<name>[^()]+) \()?(?P<file>[^()]+?):(?P<line>\d+):\d+\)?"
    r"(?: \{)?$"
)
_NAMED_ERROR = re.compile(
    r"(?<![\w.])(?P<type>(?:[a-z_][\w]*\.)*(?:[A-Z]\w*)?(?:Error|Exception))"
    r"(?: \[\w+\])?(?::\s*(?P<message>.*)|$)"
)
_GO_START = re.compile(r"\b(?P<type>panic|fatal error)(?: serving \S+)?: (?P<message>.*)")
_GO_PLACE = re.compile(r"\s(?P<file>\S+\.go):(?P<line>\d+)(?: \+0x.*)?$")
_RUST_START = re.compile(
    r"thread '.*?'(?: \(\d+\))? panicked at "
    r"(?:'(?P<message>.*)', )?(?P<file>\S+?):(?P<line>\d+):\d+"
)
_RUST_PLACE = re.compile(r"\sat (?P<file>\S+\.rs):(?P<line>\d+)")
_LIBRARY = re.compile(
    r"(site|dist)-packages|node_modules|[/\\][Ll]ib[/\\]python|^<|^node:|^internal/"
    r"|/(go[^/]*|libexec)/src/(runtime|net|reflect|sync|testing)/|/pkg/mod/|^/rustc/|\.cargo/registry"
)


class Frame(Struct, frozen=True):
    file: str
    line: int
    function: str = ""

    @property
    def in_library(self) -> bool:
        return _LIBRARY.search(self.file) is not None


class Trace(Struct, frozen=True):
    """What a failure's text says. Text that holds no trace has only a message, and maybe a type."""

    message: str
    type: str = ""
    language: Literal["Python", "Node", "Go", "Rust"] | None = None
    frames: tuple[Frame, ...] = ()
    """The innermost first."""
    deliberate: bool = False
    """Whether the project's own code raised it with a `raise` statement."""


def read_trace(text: str) -> Trace:
    lines = [line[:LINE_LIMIT].rstrip() for line in _unwrapped(text)]
    for reader in (_python, _rust, _go, _node):
        if trace := reader(lines):
            return trace
    if named := next(filter(None, map(_NAMED_ERROR.search, reversed(lines))), None):
        return Trace(named["message"] or "", named["type"])
    return Trace("\n".join([line.strip() for line in lines if line][-5:]))


def starts_trace(line: str) -> bool:
    """Whether a trace may begin at this line of a program's output."""
    line = line[:LINE_LIMIT]
    starts = (_GO_START, _RUST_START, _NAMED_ERROR)
    return PYTHON_START in line or any(start.search(line) for start in starts)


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


def _python(lines: list[str]) -> Trace | None:
    """The last of a chain of exceptions. A log's prefix is as wide on each line as on a frame's."""
    found = [(i, match) for i, line in enumerate(lines) if (match := _PYTHON_FRAME.search(line))]
    if not found:
        return None
    last, margin = found[-1][0], found[-1][1].start()
    start = max((i for i in range(last) if PYTHON_START in lines[i]), default=0)
    frames = [_frame(match) for i, match in reversed(found) if i >= start]
    rest = [line[margin:] for line in lines[last + 1 :]]
    error = next(filter(None, map(_PYTHON_ERROR.fullmatch, rest)), None)
    kind, message = (error["type"], error["message"] or "") if error else ("", "")
    raised = bool(rest) and rest[0].lstrip().startswith("raise ") and not frames[0].in_library
    return Trace(message, kind, "Python", tuple(frames), raised)


def _node(lines: list[str]) -> Trace | None:
    """The first error. Those that follow are its causes."""
    first = next((i for i, line in enumerate(lines) if _NODE_FRAME.search(line)), None)
    if first is None:
        return None
    frames = []
    for line in lines[first:]:
        if match := _NODE_FRAME.search(line):
            frames.append(_frame(match))
        elif " at " not in line:
            break
    head = [line for line in reversed(lines[:first]) if line]
    if error := next(filter(None, map(_NAMED_ERROR.search, head)), None):
        return Trace(error["message"] or "", error["type"], "Node", tuple(frames))
    return Trace(head[0] if head else "", "", "Node", tuple(frames))


def _go(lines: list[str]) -> Trace | None:
    """The first goroutine, which is the one that panicked."""
    start = next((i for i, line in enumerate(lines) if _GO_START.search(line)), None)
    if start is None or not (head := _GO_START.search(lines[start])):
        return None
    frames: list[Frame] = []
    for call, line in pairwise(lines[start:]):
        if frames and re.search(r"\bgoroutine \d+ \[", line):
            break
        if place := _GO_PLACE.search(line):
            name = re.sub(r"\([^()]*\)$| in goroutine \d+$", "", call).split()[-1:]
            frames.append(Frame(place["file"], _number(place["line"]), "".join(name)))
    if not frames and "runtime error" not in head["message"]:
        return None
    return Trace(head["message"], head["type"], "Go", tuple(frames))


def _rust(lines: list[str]) -> Trace | None:
    for start, line in enumerate(lines):
        if head := _RUST_START.search(line):
            rest = lines[start + 1 :]
            frames = [Frame(head["file"], _number(head["line"]))]
            for call, below in pairwise(rest):
                if place := _RUST_PLACE.search(below):
                    name = call.partition(": ")[2].strip()
                    frames.append(Frame(place["file"], _number(place["line"]), name))
            return Trace(head["message"] or "".join(rest[:1]), "panic", "Rust", tuple(frames))
    return None


def _frame(match: re.Match[str]) -> Frame:
    return Frame(match["file"].removeprefix("file://"), _number(match["line"]), match["name"] or "")


def _number(digits: str) -> int:
    return int(digits[:9])
