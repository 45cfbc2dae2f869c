"""Comparing two commits by a metric, afresh."""

import os
import platform
import time
from collections.abc import Iterator
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from automaton.loops.definition import Metric
from automaton.measure import clocks
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.calibration import calibrated
from automaton.measure.clocks import Agreement
from automaton.measure.measuring_lock import keeping_quiet, making_noise
from automaton.measure.metric import HAS_METER, measure
from automaton.measure.numbers import seconds_in
from automaton.measure.pairing import CAN_RACE, Pairing, blaming_baseline
from automaton.measure.sequential import (
    LOOKS,
    Finding,
    Pair,
    Rule,
    compare_exactly,
    estimate,
    has_frozen,
    is_look,
    is_one_lucky_draw,
    look,
    settle,
)
from automaton.measure.traits import editing_traits, load_traits, unit_of
from automaton.store.database import write_file
from automaton.store.records import Comparison
from automaton.system.text import counted
from automaton.workspaces.context import Context, Log
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT

_MOST_PAIRS_FOR_CLOCKS = 45
_PAIRS_FOR_SPREAD = 17
_SECONDS_PER_INSTRUCTION = 5e-10
"""Under valgrind an instruction takes longer than this."""
_GROWTH_OF_A_TIME = 1.3
_SILENT_SECONDS = 20


class Measured(Struct, frozen=True):
    finding: Finding
    clocks: Agreement = "agrees"
    lucky_draw: bool = False


class Samples(Struct):
    """The raw runs of one comparison. Lists hold one entry for each pair."""

    before: list[float]
    after: list[float]
    unit: str | None
    seeds: list[int]
    wall_before: list[float]
    wall_after: list[float]
    asleep_before: list[float | None]
    asleep_after: list[float | None]
    raced: bool
    discarded: int
    commits: tuple[str, str]
    machine: str
    version: int = 1


def compare_commits(
    context: Context, before: str, after: str, pairs: int | None = None
) -> Comparison:
    """Measure the loop's metric on both. `pairs` fixes their number, which else the data decide.

    Raises `CommandFailed` if `after` gives no good number, and a `Failure` if `before` gives none.
    """
    metric = context.definition.metric
    if metric.is_exact or pairs is None:
        return compare(context, metric, before, after, Rule.of(metric)).finding.comparison
    raced = _races(context, metric, before)
    with keeping_quiet(context.log, context.scope):
        pairing = _start(context, metric, before, after, raced)
        values = list(
            _values(context.log, pairing, max(pairs, 1), time.monotonic() + metric.max_seconds)
        )
    _keep_samples(context, metric, pairing, (before, after))
    return replace(estimate(values, metric.sign), unit=unit_of(context, metric))


def compare(context: Context, metric: Metric, before: str, after: str, rule: Rule) -> Measured:
    """Answer the rule's question for any metric: the loop's, a guard or the holdout."""
    if metric.is_exact:
        with making_noise(context):
            with blaming_baseline():
                old = measure(context, fresh(context, BASELINE_SLOT, before), metric)
            new = measure(context, fresh(context, CANDIDATE_SLOT, after), metric)
        return Measured(with_unit(context, metric, compare_exactly(rule, old, new)))
    raced = _races(context, metric, before)
    with keeping_quiet(context.log, context.scope):
        deadline = time.monotonic() + metric.max_seconds
        pairing = _start(context, metric, before, after, raced)
        finding = settle(_values(context.log, pairing, rule.max_pairs, deadline), rule)
        settled = len(pairing.pairs)
        if finding.trend == "better" and has_frozen(pairing.values):
            # Telling luck from merit needs the spread before, which a few pairs understate.
            list(_values(context.log, pairing, min(_PAIRS_FOR_SPREAD, rule.max_pairs), deadline))
        agreement = _ask_clocks(context, metric, pairing, finding, rule, deadline)
    values = pairing.values
    if len(values) > settled:
        trend = finding.trend if agreement != "agrees" else look(values, rule, last=True)
        finding = Finding(trend, estimate(values, rule.sign))
    _keep_samples(context, metric, pairing, (before, after))
    return Measured(with_unit(context, metric, finding), agreement, is_one_lucky_draw(values))


def with_unit(context: Context, metric: Metric, finding: Finding) -> Finding:
    return replace(finding, comparison=replace(finding.comparison, unit=unit_of(context, metric)))


def _races(context: Context, metric: Metric, commit: str) -> bool:
    if metric.read != "cpu" or not CAN_RACE:
        return False
    return metric != context.definition.metric or calibrated(context, commit).raced


def _start(context: Context, metric: Metric, before: str, after: str, raced: bool) -> Pairing:
    context.log.running("Measuring in pairs", metric.command)
    pairing = Pairing(context, metric, before, after)
    pairing.restart(raced)
    return pairing


def _values(log: Log, pairing: Pairing, most: int, deadline: float) -> Iterator[Pair]:
    """The pairs already taken, and then new ones: enough for one look, more while there is time."""
    said = time.monotonic()
    yield from pairing.values
    while (count := len(pairing.pairs)) < most and (
        count < LOOKS[0] or time.monotonic() < deadline
    ):
        if time.monotonic() - said > _SILENT_SECONDS:
            said = time.monotonic()
            log.say(f"Still measuring: {counted(count, 'pair')} of at most {most}")
        old, new = pairing.take()
        yield old.value, new.value


def _ask_clocks(
    context: Context,
    metric: Metric,
    pairing: Pairing,
    finding: Finding,
    rule: Rule,
    deadline: float,
) -> Agreement:
    """A forged gain is large and settled at once, so the wall clock may need more pairs."""
    passes = finding.trend == "better" or (finding.trend == "same" and rule.tolerance is not None)
    if not passes or metric.direction != "lower" or metric.read == "wall":
        return "agrees"
    most = min(_MOST_PAIRS_FOR_CLOCKS, rule.max_pairs)
    while True:
        last = len(pairing.pairs) >= most or time.monotonic() >= deadline
        if last or is_look(len(pairing.pairs)):
            agreement = _agreement(context, metric, pairing, rule, last)
            if agreement != "open":
                return agreement
        pairing.take()


def _agreement(
    context: Context, metric: Metric, pairing: Pairing, rule: Rule, last: bool
) -> Agreement:
    pairs, raced = pairing.pairs, pairing.raced
    if metric.read == "cpu":
        allowed = (rule.tolerance or 0) + rule.least_gain
        if (waiting := clocks.check_waiting(pairs, raced, allowed, last)) != "agrees":
            return waiting
    if rule.tolerance is not None:
        return "agrees"
    unit = unit_of(context, metric)
    if unit or metric.read != "output":
        scale = _SECONDS_PER_INSTRUCTION if unit == "instructions" else seconds_in(unit or "")
        return clocks.check(pairs, scale or 0, raced, last)
    agreement = clocks.check(pairs, clocks.guess_scale(pairs), raced, last)
    return agreement if agreement == "agrees" or _is_time(context, metric, pairing) else "agrees"


def _is_time(context: Context, metric: Metric, pairing: Pairing) -> bool:
    """A number without a unit may be a score. It is a time if it grows when the run is frozen."""
    if not HAS_METER or metric != context.definition.metric:
        return False
    if (known := load_traits(context).is_time) is not None:
        return known
    runs = [run for run, _ in pairing.pairs]
    values = [run.value for run in runs]
    threshold = max(_GROWTH_OF_A_TIME * median(values), 2 * max(values) - min(values))
    usual = median(run.wall for run in runs)
    # A pause can miss the part that is timed, and a score can have a spike: two of three decide.
    grew = [pairing.frozen(usual) > threshold for _ in range(2)]
    is_time = grew[0] if grew[0] == grew[1] else pairing.frozen(usual) > threshold
    with editing_traits(context) as traits:
        traits.is_time = is_time
    return is_time


def _keep_samples(
    context: Context, metric: Metric, pairing: Pairing, commits: tuple[str, str]
) -> None:
    before, after = zip(*pairing.pairs, strict=True)
    samples = Samples(
        before=[run.value for run in before],
        after=[run.value for run in after],
        unit=unit_of(context, metric),
        seeds=pairing.seeds,
        wall_before=[round(run.wall, 6) for run in before],
        wall_after=[round(run.wall, 6) for run in after],
        asleep_before=[run.asleep for run in before],
        asleep_after=[run.asleep for run in after],
        raced=pairing.raced,
        discarded=pairing.discarded,
        commits=commits,
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
    )
    write_file(context.log.folder / "samples.json", samples)
