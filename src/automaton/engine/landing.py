"""Putting a judged commit on the loop's branch."""

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.base_branch import advance_base
from automaton.engine.brief import Brief
from automaton.engine.hooks import run_message_hooks
from automaton.engine.message import with_evidence
from automaton.engine.snapshot import draft_message, keep
from automaton.judge.baseline import Baseline, remember_baseline
from automaton.judge.gates import GateReport
from automaton.loops.context import Context
from automaton.loops.records import Candidate, Iteration, Rejection
from automaton.loops.state import Landing, editing_state
from automaton.system.repo import Commit


def seal_evidence(context: Context, brief: Brief, candidate: Candidate) -> Iteration:
    """The record of a candidate that passed, with the judged tree under its final message."""
    assert candidate.commit
    loop, repo, baseline = context.loop, context.repo, brief.baseline.commit
    record = journal.conclusion(loop, candidate.verdict, candidate)
    message = with_evidence(draft_message(context, brief, candidate), loop.name, record)
    message = run_message_hooks(context, baseline, candidate.commit, message)
    repo.await_gc()
    commit = repo.commit(repo.tree(candidate.commit), [baseline], message)
    candidate = keep(context, brief.iteration, replace(candidate, commit=commit.id))
    return heed_signer(context, journal.conclusion(loop, candidate.verdict, candidate), commit)


def heed_signer(context: Context, record: Iteration, commit: Commit) -> Iteration:
    """A commit that should have been signed says so, and never reaches the base by itself."""
    if not commit.unsigned:
        return record
    words = f"The commit is not signed, though commit.gpgsign is set: {commit.unsigned}"
    detail = f"{record.detail or ''} {words}".strip()
    if record.outcome == "landed" and context.definition.land.mode == "merge":
        record = replace(record, outcome="held", reason="review")
    return replace(record, detail=detail)


def land_if_earned(
    context: Context, record: Iteration, baseline: Baseline, gates: GateReport
) -> Iteration:
    """What the judge found on a commit that lands holds for it as the next baseline."""
    if record.outcome == "landed":
        record = land(context, record)
    if record.outcome == "landed" and record.commit and not baseline.broken:
        value = record.metric.after if record.metric else None
        remember_baseline(context, Baseline(record.commit, gates, value))
    return record


def land(context: Context, record: Iteration) -> Iteration:
    """Land the record's commit on its baseline, unless the branch was taken meanwhile."""
    assert record.commit and record.baseline
    branch = context.loop.branch
    if worktree := context.repo.checkout_of(branch):
        detail = f"It passed, but by then {branch} was checked out in {worktree}."
        return replace(record, outcome="held", reason="review", detail=detail)
    if not move_branch(context, record.baseline, record.commit, record):
        raise Rejection("conflict", f"{branch} was moved while this was judged.", record.metric)
    if objection := merge_if_asked(context, record.commit):
        return replace(
            record, detail=f"It waits on {branch}, as git will not merge it: {objection}"
        )
    return record


def move_branch(context: Context, old: str, new: str, record: Iteration) -> bool:
    """Compare and swap. If a kill follows, recovery logs `record` exactly if the branch moved."""
    with editing_state(context.loop) as state:
        state.landing = Landing(new, record)
    why = f"iteration {record.iteration} {record.outcome}"
    return context.repo.swap(context.loop.branch, old, new, why)


def merge_if_asked(context: Context, commit: str) -> str | None:
    """Under `land.mode: merge`, advance the base branch. Returns git's objection, if any."""
    if context.definition.land.mode != "merge":
        return None
    objection = advance_base(context, commit)
    if not objection and context.repo.tip(context.base) == commit:
        with editing_state(context.loop) as state:
            state.followed = commit
    return objection
