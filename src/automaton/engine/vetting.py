"""Taking a candidate through the seals, the hooks and the judge."""

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED, mend
from automaton.engine.hooks import run_message_hooks, run_pre_commit
from automaton.engine.snapshot import commit_tree, draft_message, snapshot
from automaton.judge import duplicates
from automaton.judge.judging import Qualified, qualify, weigh
from automaton.judge.screening import check_size
from automaton.loops.context import Context
from automaton.loops.records import Candidate, Rejection, Verdict
from automaton.system.secrets import redact
from automaton.system.text import plain

# Finding these out again costs nothing, and says more than `duplicate`.
_PLAIN_TO_SEE = ("sealed", "out-of-scope", "too-large", "secret", "duplicate")


def admit(
    context: Context, brief: Brief, candidate: Candidate, repair: bool = True
) -> tuple[Candidate, Qualified | None]:
    """Every check but the measurements. Without a `Qualified`, the candidate has its verdict.

    A paid agent gets a failed gate back once, unless `repair` is off.
    """
    candidate, qualified = _vet(context, brief, candidate)
    if not repair or candidate.verdict.reason != "gate" or context.definition.agent.is_free:
        return candidate, qualified
    candidate = mend(context, brief, candidate)
    if candidate.verdict != UNJUDGED:
        return settle(context, brief, candidate, candidate.verdict), None
    return _vet(context, brief, candidate)


def _vet(
    context: Context, brief: Brief, candidate: Candidate
) -> tuple[Candidate, Qualified | None]:
    assert candidate.commit
    baseline = brief.baseline.commit
    try:
        _inspect(context, brief, candidate.commit)
        if shell := run_pre_commit(context, baseline, candidate.commit):
            tree, objection = snapshot(context, brief, shell, tracked_only=True)
            if objection:
                raise objection
            candidate = commit_tree(context, brief, candidate, tree)
            if not candidate.commit:
                return settle(context, brief, candidate, candidate.verdict), None
            _inspect(context, brief, candidate.commit)
        assert candidate.commit
        message = draft_message(context, brief, candidate)
        run_message_hooks(context, baseline, candidate.commit, message)
        return candidate, qualify(context, brief.baseline, brief.task, candidate.commit)
    except Rejection as rejection:
        return settle(context, brief, candidate, rejection.verdict), None


def measure(
    context: Context, brief: Brief, candidate: Candidate, qualified: Qualified
) -> Candidate:
    """The candidate with its final verdict."""
    try:
        verdict = weigh(context, brief.baseline, brief.task, qualified)
    except Rejection as rejection:
        verdict = rejection.verdict
    return settle(context, brief, candidate, verdict)


def _inspect(context: Context, brief: Brief, commit: str) -> None:
    brief.seals.check(context.repo.changes(brief.baseline.commit, commit))
    patch = context.repo.patch(brief.baseline.commit, commit)
    check_size(context, patch)
    duplicates.check_duplicate(context, patch, brief.task_id)


def settle(context: Context, brief: Brief, candidate: Candidate, verdict: Verdict) -> Candidate:
    """Give a candidate its verdict, and see that the same change is not judged again."""
    verdict = replace(verdict, detail=verdict.detail and redact(plain(verdict.detail)))
    judged = verdict.outcome in ("rejected", "held") and verdict.reason not in _PLAIN_TO_SEE
    if candidate.commit and judged:
        patch = context.repo.patch(brief.baseline.commit, candidate.commit)
        story = f"was {verdict.outcome} in iteration {brief.iteration} ({verdict.reason})"
        duplicates.remember(context, patch, brief.task_id, story)
    candidate = replace(candidate, verdict=verdict)
    journal.note(context.loop, candidate)
    return candidate
