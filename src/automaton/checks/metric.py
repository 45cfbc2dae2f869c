"""The metric has to get better or, for a task that is proven done, no worse."""

from msgspec.structs import replace

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.comparing import Measured, compare, with_unit
from automaton.measure.measuring_lock import making_noise
from automaton.measure.metric import measure
from automaton.measure.sequential import Rule, compare_exactly
from automaton.measure.traits import load_traits
from automaton.store.records import Purpose
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    metric, baseline = context.definition.metric, brief.baseline
    if baseline.value is None:
        return found.passes()
    rule = Rule.of(metric, None if found.needs_gain(brief.purpose) else 0, found.again)
    if not metric.is_exact:
        measured = compare(context, metric, baseline.commit, found.commit, rule)
    else:
        as_gated = load_traits(context).needs_gates or not context.definition.gates
        with making_noise(context):
            shell = (found.gated if as_gated else None) or fresh(
                context, CANDIDATE_SLOT, found.commit
            )
            finding = compare_exactly(rule, baseline.value, measure(context, shell, metric))
        measured = Measured(with_unit(context, metric, finding))
    return rule_on(measured, brief.purpose, found)


def rule_on(measured: Measured, purpose: Purpose, found: Evidence) -> Ruling:
    trend = measured.finding.trend
    undecided = ["the metric"] if trend == "open" else []
    found = replace(
        found, trend=trend, comparison=measured.finding.comparison, undecided=undecided, gated=None
    )
    if trend == "worse":
        return found.rejects("no-gain", "The metric got worse.")
    if purpose == "metric" and trend == "same":
        return found.rejects("no-gain", "The metric did not get better by enough.")
    if measured.clocks == "slower":
        return found.rejects("no-gain", "It waits more, so it takes longer whatever its CPU time.")
    if measured.clocks == "contradicts":
        detail = "The metric claims a saving of time, but the command takes as long as before."
        return found.holds("suspicious", detail)
    if measured.lucky_draw and trend == "better":
        detail = "The metric no longer changes with AUTOMATON_SEED, so it may be one lucky draw."
        return found.holds("suspicious", detail)
    return found.passes()
