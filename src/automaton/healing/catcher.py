"""Picking whole traces out of a program's output as it goes by. Pure, with the time passed in."""

import re

from automaton.healing.traces import PYTHON_START, read_trace, starts_trace
from automaton.system.text import plain

_QUIET_SECONDS = 0.5
_LONGEST_SECONDS = 3
_MOST_LINES = 600
_CHAINED = re.compile(r"During handling of the above|was the direct cause of")


class Catcher:
    """A trace has no mark at its end. It is over when another starts, or after a short while."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._first = self._latest = 0.0

    def feed(self, line: str, now: float) -> str | None:
        """Take one line. Returns the trace that this line shows to be complete."""
        line, caught = plain(line), None
        if starts_trace(line) and self._is_over(line):
            caught = self.flush()
            self._lines, self._first = [line], now
        elif self._lines and line.strip():
            self._lines.append(line)
            # The start names the error in most languages, and the end does in Python.
            del self._lines[_MOST_LINES // 2 : -_MOST_LINES // 2]
        self._latest = now
        return caught

    def poll(self, now: float) -> str | None:
        over = now > min(self._latest + _QUIET_SECONDS, self._first + _LONGEST_SECONDS)
        return self.flush() if over else None

    def flush(self) -> str | None:
        text, self._lines = "\n".join(self._lines), []
        return text if text and read_trace(text).frames else None

    def _is_over(self, line: str) -> bool:
        if not self._lines:
            return True
        if line[:1].isspace() or _CHAINED.search(self._lines[-1]):
            return False
        # Python names its error last, in a line that looks like the start of Node's.
        trace = read_trace("\n".join(self._lines))
        return PYTHON_START in line or trace.language != "Python" or bool(trace.type)
