"""The record of a loop's runs: iterations back to back under one budget."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Cost

KEPT = 200
Reason = Literal[
    "time",
    "iterations",
    "money",
    "target",
    "landed",
    "failures",
    "nothing-to-do",
    "blocked",
    "paused",
    "interrupted",
]


class Budget(Struct, frozen=True, kw_only=True):
    """What ends a run. None sets no limit."""

    seconds: float | None = None
    iterations: int | None = None
    usd: float | None = None
    until_landed: bool = False


class Run(Struct, kw_only=True):
    id: str
    """The same as `run` in the record of each of its iterations."""
    started: datetime
    first_commit: str
    last_commit: str
    budget: Budget = field(default_factory=Budget)
    ended: datetime | None = None
    """None while it goes on, and after a kill: `is_going` tells which."""
    reason: Reason | None = None
    detail: str | None = None
    """Why it stopped, as a sentence."""
    seconds: float = 0
    """The time at work, without the pre-flight and the time until it was resumed."""
    iterations: int = 0
    landed: int = 0
    cost: Cost | None = None
    tags: list[str] = []
    process: tuple[int, float] | None = None
    """The id and the starting time of the process that does the work."""


class _Runs(Struct):
    runs: list[Run] = []


RUNS = Document("record/runs", _Runs)


def runs(loop: Loop) -> list[Run]:
    """The latest runs, oldest first."""
    return loop.store.read(RUNS).runs


def last_run(loop: Loop) -> Run | None:
    return next(reversed(runs(loop)), None)


def save_run(loop: Loop, run: Run) -> None:
    """The caller holds the tick's lock."""
    others = [known for known in runs(loop) if known.id != run.id]
    loop.store.write(RUNS, _Runs(runs=[*others, run][-KEPT:]))


def is_going(run: Run) -> bool:
    """Whether its process still lives. It imports psutil only for a run that has not ended."""
    if run.ended or not run.process:
        return False
    import psutil

    pid, started = run.process
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 3 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
