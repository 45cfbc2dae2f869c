"""What healing remembers: failures, the healer's looks, harm, the watch and the service."""

from datetime import datetime

from msgspec import Struct

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Cost, FailureKind
from automaton.system.files import is_held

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


class Ledger(Struct):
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


FAILURES = Document("record/failures", Ledger)


KEPT_LOOKS = 200
PROJECT_VARIABLE = "AUTOMATON_PROJECT"
"""Tells a supervised service, which runs outside its project, where that is."""


class Score(Struct, frozen=True):
    dimension: str
    value: int | None
    """From 0 to 100. None where nothing happened that the dimension could judge."""
    evidence: str


class HealerNote(Struct, kw_only=True):
    time: datetime
    iteration: int
    """The latest iteration that the look covered."""
    by: str
    """The agent's name, or `rules`."""
    summary: str
    findings: list[str] = []
    tasks: list[int] = []
    """The ids of the tasks that it filed."""
    scores: list[Score] = []
    cost: Cost | None = None
    version: int = 1


class Looks(Struct):
    notes: list[HealerNote] = []


class Harm(Struct):
    why: dict[int, str] = {}
    """Why each rollback that waits is wanted, by the number of its iteration."""


class Watching(Struct):
    cleared: str = ""
    """Nothing up to this commit needs watching."""
    commit: str | None = None
    """The landing that is being watched, or was when its tick was killed."""
    until: float = 0
    failures: int = 0
    """How many of its runs have failed."""


class Serving(Struct):
    tree: str = ""
    since: float = 0
    """When the service was first started from that tree."""


class Copied(Struct):
    paths: list[str] = []
    """The ignored files that the service's checkout was given."""


LOOKS = Document("record/healer", Looks)
HARM = Document("record/harm", Harm)
WATCH = Document("local/watch", Watching)
SERVING = Document("local/serving", Serving)
COPIED = Document("local/copied", Copied)


def write_note(loop: Loop, note: HealerNote) -> None:
    with loop.store.editing(LOOKS) as looks:
        looks.notes = [*looks.notes[1 - KEPT_LOOKS :], note]


def healer_notes(loop: Loop, last: int | None = None) -> list[HealerNote]:
    """The looks that are still kept, or the `last` of them, oldest first."""
    return loop.store.read(LOOKS).notes[-(last or 0) :]


def now_serving(loop: Loop) -> Serving | None:
    """None unless a supervisor is running."""
    serving = loop.store.read(SERVING)
    return serving if serving.tree and is_held(loop.service / "lock") else None
