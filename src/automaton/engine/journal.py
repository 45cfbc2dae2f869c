"""Writing ahead, so that a kill at any instant leaves enough to finish the record."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from automaton.engine.upkeep import prune
from automaton.errors import AutomatonError
from automaton.loops import log
from automaton.loops.audit import filed_commit, highest_filed
from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.records import Candidate, Iteration, Verdict
from automaton.loops.state import State, editing_state, load_state
from automaton.loops.tally import tally, tally_rollback
from automaton.loops.tasks import Task, settle_task
from automaton.system import files
from automaton.system.repo import Repo
from automaton.system.secrets import redact
from automaton.system.text import plain

_KEPT_STARTS = 100


def begin(loop: Loop, **facts: object) -> Iteration:
    """Take the next number, unless this tick has one, and add `facts` to the record.

    Until `finish` says otherwise, the iteration was interrupted.
    """
    with editing_state(loop) as state:
        if not state.in_flight:
            state.last_iteration = (state.last_iteration or _highest_used(loop)) + 1
            state.recent_starts = [*state.recent_starts[1 - _KEPT_STARTS :], time.time()]
            state.in_flight = Iteration(
                iteration=state.last_iteration, outcome="interrupted", started=datetime.now(UTC)
            )
        state.in_flight = replace(state.in_flight, **facts)
        return state.in_flight


def begin_work(context: Context, baseline: str, task: Task | None) -> Iteration:
    return begin(
        context.loop,
        baseline=baseline,
        purpose=task.source if task else "metric",
        task=task.id if task else None,
        run=context.run,
        definition=context.digest[:12],
        warnings=context.warnings,
    )


def _highest_used(loop: Loop) -> int:
    """A loop whose state is new or was lost may still have a log, or refs from an earlier life."""
    logged = (entry.iteration or 0 for entry in log.history(loop, last=1))
    return max((highest_filed(loop), *logged))


def note(loop: Loop, candidate: Candidate) -> None:
    """Keep what is known of a candidate so far, in place of what was known before."""
    with editing_state(loop) as state:
        if draft := state.in_flight:
            by_number = {known.number: known for known in (*draft.candidates, candidate)}
            state.in_flight = replace(draft, candidates=[by_number[n] for n in sorted(by_number)])


def conclusion(loop: Loop, verdict: Verdict, best: Candidate | None = None) -> Iteration:
    """The record that the iteration in flight would have with this verdict."""
    draft = load_state(loop).in_flight or Iteration(outcome="interrupted")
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
        seconds=elapsed and round(elapsed, 2),
    )


def finish(loop: Loop, definition: Definition, record: Iteration) -> Iteration:
    """Log the record and count it. A kill in between repeats the line, which reads as one."""
    if record.outcome == "skipped":
        return _give_back(loop, record)
    with editing_state(loop) as state:
        is_new = state.in_flight is not None and state.in_flight.iteration == record.iteration
        if is_new:
            state.in_flight = record
    log.record(loop, record)
    settle_task(loop, record)
    with editing_state(loop) as state:
        _count(state, definition, record, is_new)
    prune(loop, definition, record.iteration or 0)
    return record


def turn_away(loop: Loop, definition: Definition, verdict: Verdict, **facts: object) -> Iteration:
    """Record a tick that ended early, whether or not it had come as far as taking a number."""
    if landed := _completed_landing(loop):
        return finish(loop, definition, landed)
    if verdict.outcome != "skipped":
        draft = begin(loop, **facts)
        # Whatever ended the tick may be in git's way too, and the record matters more.
        with suppress(AutomatonError):
            _note_refs(loop, draft)
    return finish(loop, definition, conclusion(loop, verdict))


def _count(state: State, definition: Definition, record: Iteration, is_new: bool) -> None:
    if is_new or record.outcome == "landed":
        tally(state, definition, record)
    if record.outcome == "rolled-back":
        tally_rollback(state, definition, record)
    state.landing = None
    if is_new:
        state.in_flight = None


def _give_back(loop: Loop, record: Iteration) -> Iteration:
    """A skipped tick takes no number, unless a commit is already filed under it."""
    with editing_state(loop) as state:
        if state.in_flight and not record.commit:
            state.last_iteration -= 1
            files.remove(loop.logs(state.last_iteration + 1))
        state.in_flight = None
    return replace(record, iteration=None)


def _completed_landing(loop: Loop) -> Iteration | None:
    """The record of a landing that was cut short after the branch had moved. Git says if it had."""
    if not (landing := load_state(loop).landing):
        return None
    repo = Repo.containing(loop.project)
    tip = repo.tip(loop.branch)
    return landing.record if tip and repo.contains(tip, landing.commit) else None


def _note_refs(loop: Loop, draft: Iteration) -> None:
    """The end may have come between moving a candidate's audit ref and noting its new commit."""
    if not (filed := [known for known in draft.candidates if known.commit]):
        return
    repo = Repo.containing(loop.project)
    for candidate in filed:
        if commit := filed_commit(repo, loop, draft.iteration or 0, candidate.number):
            note(loop, replace(candidate, commit=commit))


def recover(loop: Loop, definition: Definition) -> None:
    """Finish the record of a tick that was killed."""
    if landed := _completed_landing(loop):
        finish(loop, definition, landed)
    state = load_state(loop)
    if state.landing:
        with editing_state(loop) as state:
            state.landing = None
    if draft := state.in_flight:
        if draft.outcome == "interrupted":
            _note_refs(loop, draft)
            killed = conclusion(loop, Verdict("interrupted", detail="The tick was killed."))
            draft = replace(killed, seconds=None)
        finish(loop, definition, draft)
