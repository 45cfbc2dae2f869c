"""Putting judged candidates in order. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from automaton.loops.records import Candidate, Comparison, Verdict

_IN_THE_HEATS = "It was dropped in the heats"
_OUTRANKED = "It passed, but"
_OUTCOMES = ("landed", "held", "rejected", "no-change", "failed", "skipped", "interrupted")


def has_passed(candidate: Candidate) -> bool:
    return candidate.verdict.outcome in ("landed", "held")


def merit(comparison: Comparison | None, sign: int) -> float:
    """The gain. From a baseline of zero there is no fraction, and the difference has to do."""
    if comparison is None or comparison.after is None:
        return 0.0
    if comparison.gain is None:
        return (comparison.after - comparison.before) * sign
    return comparison.gain


def rank(field: Sequence[Candidate], sign: int) -> list[Candidate]:
    """Best first. Among those that did not pass, that is the one whose verdict says the most."""

    def place(candidate: Candidate) -> tuple[object, ...]:
        verdict = candidate.verdict
        return (
            _OUTCOMES.index(verdict.outcome),
            verdict.outcome == "held" and verdict.reason != "review",
            verdict.reason == "duplicate" or not candidate.commit or lost_to_another(verdict),
            verdict.reason != "no-gain",
            -merit(verdict.metric, sign),
            len(candidate.files),
            candidate.number,
        )

    return sorted(field, key=place)


def ends_the_finals(verdict: Verdict) -> bool:
    """Whether the next best gets no final of its own.

    It gets one only if the leader fell to something other than the metric, such as the holdout.
    After `no-gain`, each further final would be another chance for mere noise to land.
    """
    return verdict.outcome != "rejected" or verdict.reason == "no-gain"


def dropped(candidate: Candidate, heat: Comparison, finalist: int) -> Candidate:
    detail = f"{_IN_THE_HEATS}, behind candidate {finalist}."
    return replace(candidate, verdict=Verdict("rejected", "no-gain", detail, heat))


def outranked(candidate: Candidate, best: Candidate) -> Candidate:
    detail = f"{_OUTRANKED} candidate {best.number} came first."
    verdict = replace(candidate.verdict, outcome="rejected", reason="no-gain", detail=detail)
    return replace(candidate, verdict=verdict)


def lost_to_another(verdict: Verdict) -> bool:
    """Whether nothing is known against the change itself."""
    return (verdict.detail or "").startswith((_IN_THE_HEATS, _OUTRANKED))
