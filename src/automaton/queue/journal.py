"""Recording an iteration: written ahead, so that a kill loses nothing, and then counted."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.stopping import went_wrong
from automaton.queue.candidate_refs import highest_shown, show, showable
from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Candidate, Iteration, Verdict
from automaton.store.register import last_of_deleted
from automaton.store.repository import open_repository
from automaton.store.state import JOURNAL, STATE, TIMING, State
from automaton.store.tasks import settle_task
from automaton.system import files
from automaton.system.git.private import PrivateRepo
from automaton.system.secrets import redact
from automaton.system.text import counted, one_line, plain
from automaton.workspaces.preparing import prune

_KEPT_STARTS = 100


def begin(loop: Loop, **facts: object) -> Iteration:
    """Take the next number, unless this tick has one, and add `facts` to the record.

    Until `finish` says otherwise, the iteration was interrupted.
    """
    store = loop.store
    used = store.read(JOURNAL).last_iteration or _highest_used(loop)
    with store.editing(JOURNAL) as journal, store.editing(TIMING) as timing:
        if not journal.in_flight:
            journal.last_iteration = used + 1
            timing.recent_starts = [*timing.recent_starts[1 - _KEPT_STARTS :], time.time()]
            journal.in_flight = Iteration(
                iteration=used + 1, outcome="interrupted", started=datetime.now(UTC)
            )
        journal.in_flight = replace(journal.in_flight, **facts)
        return journal.in_flight


def _highest_used(loop: Loop) -> int:
    """A loop whose state is new or was lost may still have a log, or refs from an earlier life."""
    logged = (entry.iteration or 0 for entry in log.history(loop, last=1))
    return max((highest_shown(loop), last_of_deleted(loop), *logged))


def note(loop: Loop, candidate: Candidate) -> None:
    """Keep what is known of a candidate so far, in place of what was known before."""
    with loop.store.editing(JOURNAL) as journal:
        if draft := journal.in_flight:
            by_number = {known.number: known for known in (*draft.candidates, candidate)}
            journal.in_flight = replace(draft, candidates=[by_number[n] for n in sorted(by_number)])


def conclusion(loop: Loop, verdict: Verdict, best: Candidate | None = None) -> Iteration:
    """The record that the iteration in flight would have with this verdict."""
    draft = loop.store.read(JOURNAL).in_flight or Iteration(outcome="interrupted")
    best = best or next((known for known in draft.candidates if known.commit), None)
    if best:
        facts = {name: getattr(best, name) for name in ("commit", "summary", "approach", "files")}
        draft = replace(draft, **facts)
    elapsed = (datetime.now(UTC) - draft.started).total_seconds() if draft.started else None
    return replace(
        draft,
        outcome=verdict.outcome,
        reason=verdict.reason,
        detail=verdict.detail and redact(plain(verdict.detail)),
        metric=verdict.metric,
        tests=verdict.tests,
        behaviour=verdict.behaviour,
        seconds=elapsed and round(elapsed, 2),
    )


def finish(
    loop: Loop,
    definition: Definition,
    record: Iteration,
    repo: PrivateRepo | None = None,
    is_harm: bool = True,
) -> Iteration:
    """Log the record, settle its task and count it, all in one transaction."""
    if record.outcome == "skipped":
        return _give_back(loop, record)
    store = loop.store
    draft = store.read(JOURNAL).in_flight
    is_new = draft is not None and draft.iteration == record.iteration
    if is_new and any(candidate.commit for candidate in record.candidates):
        # Whatever ended the tick may be in git's way too, and the record matters more.
        with suppress(AutomatonError, OSError):
            repo = repo or open_repository(loop)
            show(loop, repo, showable(loop, repo, definition.limits, record))
    with store.editing(JOURNAL) as journal, store.editing(STATE) as state:
        log.record(loop, record)
        settle_task(loop, record)
        if is_new or record.outcome == "landed":
            tally(state, definition, record)
            _count_bad_try(loop, record)
        journal.unspent += is_new and record.reason == "baseline" and not record.cost
        if record.outcome == "rolled-back":
            tally_rollback(state, definition, record, is_harm)
        journal.landing, journal.in_flight = None, None if is_new else draft
    prune(loop, definition, record.iteration or 0)
    return record


def turn_away(loop: Loop, definition: Definition, verdict: Verdict, **facts: object) -> Iteration:
    """Record a tick that ended early, whether or not it had come as far as taking a number."""
    if landed := _completed_landing(loop):
        return finish(loop, definition, landed)
    if verdict.outcome != "skipped":
        begin(loop, **facts)
    return finish(loop, definition, conclusion(loop, verdict))


def _give_back(loop: Loop, record: Iteration) -> Iteration:
    """A skipped tick takes no number, unless a commit is already filed under it."""
    with loop.store.editing(JOURNAL) as journal:
        if journal.in_flight and not record.commit:
            files.remove(loop.logs(journal.last_iteration))
            journal.last_iteration -= 1
        journal.in_flight = None
    return replace(record, iteration=None)


def _completed_landing(loop: Loop) -> Iteration | None:
    """The record of a landing that was cut short after the branch had moved. Git says if it had."""
    if not (landing := loop.store.read(JOURNAL).landing):
        return None
    tip = (repo := open_repository(loop)).tip(loop.branch)
    return landing.record if tip and repo.contains(tip, landing.commit) else None


def recover(loop: Loop, definition: Definition) -> None:
    """Finish the record of a tick that was killed."""
    if landed := _completed_landing(loop):
        finish(loop, definition, landed)
    with loop.store.editing(JOURNAL) as journal:
        journal.landing = None
    if draft := journal.in_flight:
        if draft.outcome == "interrupted":
            killed = conclusion(loop, Verdict("interrupted", detail="The tick was killed."))
            draft = replace(killed, seconds=None)
        finish(loop, definition, draft)


BREAKAGES = ("gate", "sealed", "out-of-scope")


def is_failure(iteration: Iteration) -> bool:
    """Whether it went wrong. Waiting for approval has not: approval ends it."""
    if iteration.outcome == "failed":
        return iteration.reason != "untrusted"
    return iteration.outcome == "rejected" and iteration.reason in BREAKAGES


def tally(state: State, definition: Definition, iteration: Iteration) -> None:
    if iteration.outcome in ("interrupted", "skipped") or iteration.reason == "untrusted":
        return
    # Sending the same broken change again neither mends the streak nor hides it.
    if is_failure(iteration) or (iteration.reason == "duplicate" and state.failures):
        state.failures += 1
    else:
        state.failures = 0
    if iteration.outcome != "failed":
        state.stall = 0 if iteration.outcome == "landed" else state.stall + 1
    if (most := definition.limits.consecutive_failures) and state.failures >= most:
        state.halt(went_wrong(state.failures, iteration))
    after = iteration.metric.after if iteration.metric else None
    if (
        iteration.outcome == "landed"
        and state.status == "running"
        and definition.metric.has_reached(after)
    ):
        state.status = "done"


def _count_bad_try(loop: Loop, iteration: Iteration) -> None:
    """A red base or a provider's error says nothing of the agent's work, and costs no money."""
    is_try = iteration.outcome not in ("interrupted", "failed") or iteration.reason == "timeout"
    if is_try:
        with loop.store.editing(TIMING) as timing:
            is_bad = is_failure(iteration) or (iteration.reason == "duplicate" and timing.bad_tries)
            timing.bad_tries = timing.bad_tries + 1 if is_bad else 0


def tally_rollback(
    state: State, definition: Definition, iteration: Iteration, is_harm: bool
) -> None:
    state.rollbacks += is_harm
    if state.status == "done":
        # The target may have gone with it. If not, the next tick finds that out.
        state.status = "running"
    if is_harm and state.rollbacks >= definition.limits.rollbacks:
        state.halt(
            f"It has had {counted(state.rollbacks, 'rollback')} (limits.rollbacks), the last of "
            f"iteration {iteration.iteration}: {one_line(iteration.detail or '', 300)}"
        )
