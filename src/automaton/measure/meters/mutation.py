"""The share of the statements in Python functions whose breakage a test notices.

`probes/mutating.py` breaks each in turn. The work is bounded by counts, which are the same in every
run, so the number is exact. Running out of time is an error, and never a lower number.
"""

import os
import time
from collections.abc import Iterator

from automaton.errors import AutomatonError
from automaton.measure.meters.coverage import coverage
from automaton.measure.meters.suite import share, watch

SECONDS = 1000


def mutation(command: str, most: str = "2000") -> Iterator[str]:
    """`most` is how many statements count. A larger project is judged on a fixed sample."""
    if not most.isdecimal() or not int(most):
        raise AutomatonError(f"{most!r} is no number of statements.", "Give one, such as 2000.")
    if not hasattr(os, "fork"):
        return coverage(command)
    notes = watch(command, "mutating", most=int(most), deadline=time.time() + SECONDS)
    if left := [note["stopped"] for note in notes if "stopped" in note]:
        raise AutomatonError(
            f"The tests died, or took more than {SECONDS} s, with {left[0]} statements to go.",
            f"Lower the last word of metric.command, now {most}, or leave slow tests out of it.",
        )
    statements = next(note["statements"] for note in notes if "statements" in note)
    noticed = {(name, line) for note in notes for name, line in note.get("noticed", ())}
    return share(statements, noticed, (test for note in notes for test in note.get("idle", ())))
