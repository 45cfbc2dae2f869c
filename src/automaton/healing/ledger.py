"""`failures.json`: the count of what was reported, of bounded size."""

from pathlib import Path

from msgspec import Struct

from automaton.loops import store
from automaton.loops.definition import FailureKind
from automaton.loops.loop import Loop

MOST_SIGNATURES = 100


class Seen(Struct, kw_only=True):
    """The failures that share a signature."""

    signature: str
    kind: FailureKind
    error: str
    operation: str = ""
    """That of its latest report."""
    total: int = 0
    in_a_row: int = 0
    last: float = 0
    task: int | None = None
    tasks_made: int = 0
    relapse: bool = False
    """Whether things have gone well since its task was done, so that it would be news again."""


class Ledger(store.Stored):
    totals: dict[FailureKind, int] = {}
    failures: list[Seen] = []
    """The one reported last comes last."""
    last_counted: float = 0
    last_trigger: float = 0

    def count(self, report: Seen, counts: bool, now: float) -> Seen:
        """Another failure of the same operation ends a row, unless it is one that never counts."""
        self.totals[report.kind] = self.totals.get(report.kind, 0) + 1
        seen = next((old for old in self.failures if old.signature == report.signature), report)
        others = [old for old in self.failures if old is not seen]
        seen.total, seen.last, seen.operation = seen.total + 1, now, report.operation
        if counts:
            seen.in_a_row, self.last_counted = seen.in_a_row + 1, now
            for other in others:
                if other.operation == seen.operation:
                    other.in_a_row = 0
        if len(others) >= MOST_SIGNATURES:
            # A flood of noise must not push out a row under way, or the memory of a task.
            others.remove(min(others, key=lambda old: (bool(old.task or old.in_a_row), old.last)))
        self.failures = [*others, seen]
        return seen


def ledger_file(loop: Loop) -> Path:
    return loop.folder / "failures.json"


def load_ledger(loop: Loop) -> Ledger:
    return store.read(ledger_file(loop), Ledger) or Ledger()
