"""Loaded by a project's Python during the proof of sight: lists the checkout's files that it ran.

That Python may be old, and has none of Automaton's packages.
"""

import os
import sys
from pathlib import Path

_PROJECT = os.environ.get("AUTOMATON_TRACE_PROJECT")


def _note(event: str, arguments: "tuple[object, ...]") -> None:
    if event != "exec" or not _PROJECT:
        return
    name = getattr(getattr(arguments[0], "__code__", arguments[0]), "co_filename", "")
    if (path := os.path.realpath(name)).startswith(_PROJECT):
        with Path(os.environ["AUTOMATON_TRACE_FILE"]).open("ab") as trace:
            trace.write(os.fsencode(path[len(_PROJECT) :]) + b"\n")


sys.addaudithook(_note)
