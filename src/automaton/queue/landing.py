"""Putting a judged commit on the loop's branch, or holding it."""

from msgspec import structs
from msgspec.structs import replace

from automaton.checks.baseline.establishing import remember_baseline
from automaton.checks.baseline.surveying import remember_survey
from automaton.checks.check import Baseline, Evidence
from automaton.checks.hooks import run_message_hooks
from automaton.errors import CommandFailed
from automaton.queue.branch import Branch
from automaton.queue.candidate_refs import showable
from automaton.queue.gating import merge_if_asked
from automaton.queue.message import with_evidence
from automaton.store.records import Candidate, Iteration, Verdict
from automaton.store.state import JOURNAL
from automaton.workspaces.context import Context


def with_verdict(record: Iteration, verdict: Verdict) -> Iteration:
    """The record, and the candidate for which it speaks, with this verdict."""
    verdict = replace(
        verdict,
        metric=verdict.metric or record.metric,
        tests=verdict.tests or record.tests,
        behaviour=verdict.behaviour or record.behaviour,
    )
    return replace(record, candidates=_amended(record, verdict=verdict), **structs.asdict(verdict))


def _amended(record: Iteration, **facts: object) -> list[Candidate]:
    """A twin that is out can have the very same commit, and stays as it is."""
    return [
        replace(c, **facts)
        if c.commit == record.commit and c.verdict.outcome not in ("rejected", "failed")
        else c
        for c in record.candidates
    ]


def conclude(
    context: Context, record: Iteration, baseline: Baseline, found: Evidence, hold: Verdict | None
) -> Iteration:
    """Give a tree that was not rejected its final message, and land it unless it is held."""
    loop, repo, remarks = context.loop, context.repo, [record.detail, hold.detail if hold else None]
    record = replace(
        record,
        baseline=baseline.commit,
        metric=found.comparison,
        tests=found.gates.tests,
        behaviour=found.behaviour,
    )
    try:
        message = with_evidence(found.message, loop.name, record)
        message = run_message_hooks(context, baseline.commit, found.commit, message)
    except CommandFailed as failure:
        return with_verdict(record, found.verdict("rejected", "gate", str(failure)))
    commit = repo.commit(repo.tree(found.commit), [baseline.commit], message)
    if commit.unsigned:
        remarks.append(f"The commit is not signed, though commit.gpgsign is set: {commit.unsigned}")
        if context.definition.land.mode == "merge":
            hold = hold or Verdict("held", "review")
    own = _amended(record, commit=commit.id)
    detail = " ".join(filter(None, remarks)) or None
    record = replace(record, commit=commit.id, candidates=own, detail=detail)
    if hold:
        return with_verdict(record, replace(hold, detail=detail))
    remember_survey(context, commit.id, found.gates)
    record = land(context, record)
    if record.outcome == "landed" and not baseline.broken:
        # What the judge found on a commit that lands holds for it as the next baseline.
        value = found.comparison.after if found.comparison else None
        remember_baseline(context, Baseline(commit.id, found.gates, value))
    return record


def land(context: Context, record: Iteration) -> Iteration:
    """Land the record's commit on its baseline, unless the branch was taken meanwhile."""
    assert record.commit and record.baseline
    loop, repo, branch = context.loop, context.repo, Branch.of(context)
    if worktree := repo.project.checkout_of(branch.name):
        detail = f"It passed, but by then {branch.name} was checked out in {worktree}."
        return with_verdict(record, Verdict("held", "review", detail))
    landed = with_verdict(record, Verdict("landed", detail=record.detail))
    is_new = loop.store.read(JOURNAL).in_flight is not None
    refs = showable(loop, repo, branch.definition.limits, landed) if is_new else {}
    if not branch.move(record.baseline, record.commit, landed, refs):
        detail = f"{branch.name} was moved while this was judged."
        return with_verdict(record, Verdict("rejected", "conflict", detail))
    if objection := merge_if_asked(context, record.commit):
        detail = f"It waits on {branch.name}, as it cannot be merged: {objection}"
        return replace(landed, detail=detail)
    return landed
