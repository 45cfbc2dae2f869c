"""Putting judged candidates in order. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from automaton.iteration.candidate import Proposal
from automaton.store.records import IN_THE_HEATS, OUTRANKED, Comparison, Verdict
from automaton.store.records import lost_to_another as lost_to_another

_OUTCOMES = ("held", "rejected", "no-change", "failed", "skipped", "interrupted")


def comparison_of(candidate: Proposal) -> Comparison | None:
    if candidate.verdict:
        return candidate.verdict.metric
    return candidate.evidence.comparison if candidate.evidence else None


def merit(comparison: Comparison | None, sign: int) -> float:
    """The gain. From a baseline of zero there is no fraction, and the difference has to do."""
    if comparison is None or comparison.after is None:
        return 0.0
    if comparison.gain is None:
        return (comparison.after - comparison.before) * sign
    return comparison.gain


def rank(field: Sequence[Proposal], sign: int) -> list[Proposal]:
    """Best first. Among those that did not pass, that is the one whose verdict says the most."""

    def place(candidate: Proposal) -> tuple[object, ...]:
        rest = (-merit(comparison_of(candidate), sign), len(candidate.files), candidate.number)
        if not (verdict := candidate.verdict):
            return (-1, *rest)
        return (
            _OUTCOMES.index(verdict.outcome),
            verdict.outcome == "held" and verdict.reason != "review",
            verdict.reason == "duplicate" or not candidate.commit or lost_to_another(verdict),
            verdict.reason != "no-gain",
            *rest,
        )

    return sorted(field, key=place)


def ends_the_finals(verdict: Verdict | None) -> bool:
    """Whether the next best gets no final of its own.

    It gets one only if the leader fell to something other than the metric, such as the holdout.
    After `no-gain`, each further final would be another chance for mere noise to land.
    """
    return not verdict or verdict.outcome != "rejected" or verdict.reason == "no-gain"


def dropped(candidate: Proposal, heat: Comparison, finalist: int) -> Proposal:
    detail = f"{IN_THE_HEATS}, behind candidate {finalist}."
    return replace(candidate, verdict=Verdict("rejected", "no-gain", detail, heat))


def outranked(candidate: Proposal, best: Proposal) -> Proposal:
    detail = f"{OUTRANKED} candidate {best.number} came first."
    assert candidate.evidence
    return replace(candidate, verdict=candidate.evidence.verdict("rejected", "no-gain", detail))
