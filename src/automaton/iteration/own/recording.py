"""Iterations that call no agent and make no commit: a look at other loops, or an exam."""

from datetime import UTC, datetime

from msgspec.structs import replace

from automaton.queue import journal
from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Iteration, Verdict
from automaton.store.state import JOURNAL
from automaton.system.secrets import redact
from automaton.system.text import plain

UPKEEP, EXAM = "upkeep", "exam"
"""The `approach` of such an iteration."""


def is_chore(entry: Iteration) -> bool:
    return entry.approach in (UPKEEP, EXAM) and not entry.commit


def write_down(
    loop: Loop,
    verdict: Verdict,
    approach: str = UPKEEP,
    run: str | None = None,
    started: datetime | None = None,
) -> Iteration:
    """It takes a number, but counts toward no streak and no budget. The caller holds the lock."""
    now = datetime.now(UTC)
    with loop.store.transaction():
        record = replace(
            journal.begin(loop, purpose="healer", approach=approach, run=run),
            outcome=verdict.outcome,
            reason=verdict.reason,
            detail=redact(plain(verdict.detail or "")),
            started=started or now,
            seconds=round((now - (started or now)).total_seconds(), 2),
        )
        log.record(loop, record)
        with loop.store.editing(JOURNAL) as numbers:
            numbers.in_flight, numbers.unspent = None, numbers.unspent + 1
    return record
