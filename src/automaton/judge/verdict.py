"""From evidence to a verdict. Pure."""

from typing import Literal

from msgspec import Struct

from automaton.judge.clocks import Agreement
from automaton.judge.sequential import Trend
from automaton.loops.definition import Definition
from automaton.loops.records import Comparison, Purpose, Tests, Verdict

_TOO_GOOD = 0.3
Ruling = tuple[Literal["held", "rejected"], str, str]


class Evidence(Struct, frozen=True, kw_only=True):
    """What is known of a candidate that has passed the gates."""

    purpose: Purpose
    trend: Trend | None = None
    comparison: Comparison | None = None
    clocks: Agreement = "agrees"
    lucky_draw: bool = False
    """Whether the metric no longer moves with the seed, and rests where luck could put it."""
    proven: bool | None = None
    """Whether a check or an added test fails before and passes after; None if none can be asked."""
    tests: Tests | None = None
    holdout: Trend | None = None
    undecided: list[str] = []
    """The guards whose measurement came to no answer."""


def rests_on_gain(purpose: Purpose, proven: bool | None) -> bool:
    """Whether only a better metric can land it. Otherwise the metric has to be no worse."""
    return purpose == "metric" or (purpose in ("healer", "planner") and not proven)


def decide(definition: Definition, evidence: Evidence) -> Verdict:
    ruling = _rejection(evidence) or _hold(definition, evidence)
    outcome, reason, detail = ruling or ("landed", None, None)
    return Verdict(outcome, reason, detail, evidence.comparison, evidence.tests)


def _rejection(evidence: Evidence) -> Ruling | None:
    needs_gain = rests_on_gain(evidence.purpose, evidence.proven)
    if evidence.trend == "worse":
        return "rejected", "no-gain", "The metric got worse."
    if evidence.purpose == "metric" and evidence.trend not in ("better", "open"):
        return "rejected", "no-gain", "The metric did not get better by enough."
    if evidence.clocks == "slower":
        return "rejected", "no-gain", "It waits more, so it takes longer whatever its CPU time."
    if evidence.purpose in ("user", "failure") and evidence.proven is False:
        return "rejected", "gate", "No check or added test fails before and passes after."
    if needs_gain and evidence.trend == "better" and evidence.holdout in ("same", "worse"):
        return "rejected", "holdout", "The gain does not carry over to cases that it has not seen."
    if evidence.holdout == "worse":
        return "rejected", "holdout", "It does worse on cases that it has not seen."
    return None


def _hold(definition: Definition, evidence: Evidence) -> Ruling | None:
    if evidence.clocks == "contradicts":
        detail = "The metric claims a saving of time, but the command takes as long as before."
        return "held", "suspicious", detail
    if evidence.lucky_draw and evidence.trend == "better":
        detail = "The metric no longer changes with AUTOMATON_SEED, so it may be one lucky draw."
        return "held", "suspicious", detail
    trends = {"the metric": evidence.trend, "the holdout": evidence.holdout}
    if unclear := [name for name in trends if trends[name] == "open"] + evidence.undecided:
        return "held", "inconclusive", f"Noise left the result of {' and '.join(unclear)} open."
    if _is_too_good(definition, evidence):
        detail = "With land.mode merge, a noisy gain above 30% needs a holdout or your review."
        return "held", "suspicious", detail
    if rests_on_gain(evidence.purpose, evidence.proven) and evidence.trend != "better":
        return "held", "review", "It passes the gates, but nothing shows that it helps."
    if definition.land.mode == "review":
        return "held", "review", "It passed, and land.mode is review."
    return None


def _is_too_good(definition: Definition, evidence: Evidence) -> bool:
    unwatched = definition.land.mode == "merge" and not definition.holdout.command
    gain = evidence.comparison.gain if evidence.comparison else None
    noisy_gain = evidence.trend == "better" and not definition.metric.is_exact
    return unwatched and noisy_gain and (gain or 0) > _TOO_GOOD
