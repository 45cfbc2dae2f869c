"""From evidence to a verdict. Pure."""

from typing import Literal

from msgspec import Struct

from automaton.loops.definition import Definition, Metric
from automaton.loops.records import Comparison, Purpose, Tests, Verdict

Trend = Literal["better", "same", "worse"]


class Evidence(Struct, frozen=True, kw_only=True):
    """What is known of a candidate that has passed the gates."""

    purpose: Purpose
    trend: Trend | None = None
    comparison: Comparison | None = None
    proven: bool | None = None
    """Whether a check or an added test fails before and passes after; None if none can be asked."""
    tests: Tests | None = None


def compare_exactly(metric: Metric, before: float, after: float) -> tuple[Trend, Comparison]:
    change = (after - before) * metric.sign
    gain = change / abs(before) if before else None
    comparison = Comparison(before, after, gain)
    if change < 0:
        return "worse", comparison
    enough = change > 0 and (gain is None or gain >= metric.least_gain)
    return "better" if enough else "same", comparison


def decide(definition: Definition, evidence: Evidence) -> Verdict:
    def verdict(outcome: Literal["landed", "held", "rejected"], *why: str) -> Verdict:
        reason, detail = why or (None, None)
        return Verdict(outcome, reason, detail, evidence.comparison, evidence.tests)

    better = evidence.trend == "better"
    if evidence.trend == "worse":
        return verdict("rejected", "no-gain", "The metric got worse.")
    if evidence.purpose == "metric" and not better:
        return verdict("rejected", "no-gain", "The metric did not get better by enough.")
    if evidence.purpose in ("user", "failure") and evidence.proven is False:
        return verdict("rejected", "gate", "No check or added test fails before and passes after.")
    if evidence.purpose in ("healer", "planner") and not (better or evidence.proven):
        return verdict("held", "review", "It passes the gates, but nothing shows that it helps.")
    if definition.land.mode == "review":
        return verdict("held", "review", "It passed, and land.mode is review.")
    return verdict("landed")
