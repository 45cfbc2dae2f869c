"""What a failure means, and when two failures are the same. Pure."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from automaton.languages.protocol import Trace
from automaton.loops.definition import FailureRule
from automaton.store.records import FailureKind
from automaton.system.text import fingerprint

# No program means to raise one of these.
_MISTAKES = frozenset(
    """TypeError AttributeError NameError UnboundLocalError KeyError IndexError ZeroDivisionError
    AssertionError RecursionError ImportError ModuleNotFoundError SyntaxError IndentationError
    TabError OverflowError UnicodeDecodeError UnicodeEncodeError StopIteration ReferenceError
    RangeError NullPointerException ArrayIndexOutOfBoundsException ClassCastException""".split()
)
_MISTAKE_WORDS = re.compile(
    r"cannot (read|set) propert|is not (a function|defined|iterable)\b|object has no attribute"
    r"|object is not (subscriptable|callable)|nil pointer dereference|index out of (range|bounds)"
    r"|segmentation fault|\bSIG(SEGV|ABRT|BUS|FPE|ILL)\b|overflowed its stack|cannot find module",
    re.IGNORECASE,
)
_TIMEOUT = re.compile(r"time[d ]? ?out|deadline (has )?(exceeded|elapsed)", re.IGNORECASE)
_GAP = re.compile(
    r"not ?(yet )?(implemented|supported)|unimplemented|unsupported|no handler for"
    r"|unknown (command|action|tool|skill)",
    re.IGNORECASE,
)
# The world around the program is at fault, and no change to the code would help.
_SURROUNDINGS = re.compile(
    r"Connection\w*Error|BrokenPipeError|PermissionError|MemoryError|KeyboardInterrupt|gaierror"
    r"|\bE(CONN[A-Z]+|NOTFOUND|NOSPC|ACCES|ADDRINUSE|PIPE|AI_AGAIN)\b|\bSIG(KILL|TERM|INT|HUP)\b"
    r"|(?i:connection (refused|reset)|no space left|address already in use|out of memory"
    r"|network is unreachable)"
)
_CHANGING = re.compile(
    r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{6,}\b"
    r"|(?<!\w)([0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}|(/tmp|/var/folders)/\S+"
    r"|(?<=id[=:]) ?\S+|(?<!\w)(?=\w*\d)\w+"
    r"|\b(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|am|pm)\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_ID_IN_PATH = re.compile(r"(?<=/)(\d+|[0-9a-f-]{12,})(?=[/\s]|$)|\?\S*", re.IGNORECASE)
_PLACES = 3


def classify(
    text: str, trace: Trace, rules: Sequence[FailureRule] = (), fatal: bool = False
) -> FailureKind:
    """`fatal` says that the failure ended a program that should have gone on."""
    for rule in rules:
        if re.search(rule.pattern, text, re.MULTILINE):
            return rule.kind
    words = f"{trace.type}: {trace.message}"
    if trace.type.rpartition(".")[2] in _MISTAKES and trace.message != "fetch failed":
        return "bug"
    if _MISTAKE_WORDS.search(words):
        return "bug"
    if _TIMEOUT.search(words):
        return "timeout"
    if _GAP.search(words) and not fatal:
        return "feature-gap"
    if _SURROUNDINGS.search(words):
        return "other"
    # An error that the project raises on purpose is how it says no, as with "No food in inventory".
    surprising = trace.language in ("Python", "Go", "Rust") and not trace.deliberate
    return "bug" if fatal or surprising else "other"


def signature(kind: FailureKind, trace: Trace, operation: str) -> str:
    """Equal for failures that differ only in addresses, ids, times and line numbers."""
    if kind == "timeout" and operation:
        parts = [operation]
    else:
        own = [frame for frame in trace.frames if not frame.in_library] or trace.frames
        # A Windows path is split at both kinds of slash.
        places = [f"{PureWindowsPath(f.file).name} {f.function}" for f in own[:_PLACES]]
        message = trace.message
        if places and trace.type in ("KeyError", "ValueError"):
            # These quote the input that the code could not handle.
            message = _QUOTED.sub("#", message)
        general = re.sub(r"#(\W*#)*", "#", _CHANGING.sub("#", message[:500]))
        parts = [trace.type, " ".join(general.split()), *places]
    return fingerprint("\0".join([kind, *parts]).encode(errors="replace"))


def general_operation(operation: str) -> str:
    """`GET /orders/17?page=2` is the same operation as `GET /orders/18`."""
    return _ID_IN_PATH.sub(lambda found: ":id" if found[1] else "", operation)
