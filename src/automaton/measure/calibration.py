"""Measuring a commit against itself, to learn a metric's noise and what it can prove."""

import math
import time
from statistics import median

from msgspec import Struct
from msgspec.structs import replace

from automaton.loops.definition import Metric
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.measuring_lock import keeping_quiet, making_noise
from automaton.measure.metric import measure, run_once
from automaton.measure.pairing import CAN_RACE, Pairing, blaming_baseline, new_seed
from automaton.measure.sequential import LOOKS, deviation, pairs_needed, provable
from automaton.measure.traits import load_traits, unit_of
from automaton.store.database import Cache
from automaton.system.text import counted, duration
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT

_SHORT_SECONDS = 0.2


class Calibration(Struct, frozen=True, kw_only=True):
    metric: Metric
    value: float | None = None
    unit: str | None = None
    noise: float = 0
    """The standard deviation of one pair, as a fraction."""
    pairs: int = 0
    pair_seconds: float = 0
    run_seconds: float = 0
    raced: bool = False
    why_in_turn: str | None = None
    needs_gates: bool = False

    @property
    def affordable_pairs(self) -> int:
        in_time = int(self.metric.max_seconds / max(self.pair_seconds, 1e-6))
        return min(self.metric.max_pairs, max(in_time, LOOKS[0]))

    @property
    def smallest_gain(self) -> float:
        """What a verdict proves nine times in ten."""
        return max(self.metric.least_gain, provable(self.noise, self.affordable_pairs))

    def findings(self) -> list[str]:
        if not self.pairs:
            return ["There is no metric to calibrate."]
        if self.metric.is_exact:
            return [f"The metric is exact, so a verdict takes one run, {_about(self.run_seconds)}."]
        how = "raced on one core" if self.raced else "in turn"
        why = f", as {self.why_in_turn}" if self.why_in_turn else ""
        lines = [f"Noise: {self.noise:.1%} for a pair ({counted(self.pairs, 'pair')} {how}{why})."]
        if self.smallest_gain < 1:
            gain = max(self.metric.resolution, self.smallest_gain)
            pairs = min(pairs_needed(self.noise, gain), self.affordable_pairs)
            lines += [
                f"The smallest gain that it can prove is about {self.smallest_gain:.1%}.",
                f"A verdict on a gain of {gain:.1%} takes about {pairs} pairs, "
                f"{_about((pairs + 1) * self.pair_seconds)}.",
            ]
        return lines

    def warnings(self) -> list[str]:
        """What keeps the loop from proving the gains that it is meant to find."""
        metric, found = self.metric, []
        if not self.pairs:
            return []
        if metric.is_exact and self.noise:
            found.append(
                f"The metric is set to be exact, but two runs differ by {self.noise:.2%}, so luck "
                "can land. Set metric.exact to false."
            )
        if not metric.is_exact and self.affordable_pairs <= LOOKS[0]:
            found.append(
                f"A pair takes {_about(self.pair_seconds)}, and a verdict may take only "
                f"{self.affordable_pairs}, which prove little. "
                "Raise metric.max_seconds and metric.max_pairs, or shorten the benchmark."
            )
        elif not metric.is_exact and self.smallest_gain > 2 * max(
            metric.resolution, metric.least_gain
        ):
            found.append(
                f"The metric is so noisy that gains below {min(self.smallest_gain, 1):.0%} will "
                "mostly be held as inconclusive."
            )
        return found

    def advice(self) -> list[str]:
        metric, found = self.metric, []
        if self.needs_gates:
            found.append(
                "The commands use files that the gates make, so whatever a gate leaves behind is "
                "measured too. A build in `setup` avoids that."
            )
        if metric.is_exact or not self.pairs:
            return found
        if not self.noise:
            found.append(
                "Every pair tied. If the number is free of noise, metric.exact saves the repeats. "
                "If it rests on random choices, draw them from $AUTOMATON_SEED."
            )
        if metric.read in ("cpu", "wall") and (self.value or 0) < _SHORT_SECONDS:
            found.append("A run is so short that starting it hides gains. Give it more work.")
        if self.smallest_gain > max(metric.resolution, metric.least_gain):
            found.append(self._against_noise())
        return found

    def _against_noise(self) -> str:
        needed = pairs_needed(self.noise, self.metric.resolution)
        more = (
            f"To prove {self.metric.resolution:.0%}, allow {needed:,} pairs (metric.max_pairs) and "
            f"{math.ceil(needed * self.pair_seconds):,} s (metric.max_seconds)"
        )
        if self.metric.read == "cpu":
            return f"{more}, or set metric.read to instructions."
        return f"{more}. For work that keeps a core busy, metric.read=cpu is far less noisy."


def _about(seconds: float) -> str:
    return duration(seconds) if seconds >= 10 else f"{seconds:.2g} s"


_MOST_PAIRS = 8
_LEAST_PAIRS = 2
_SECONDS = 20
_THREADED = 1.25
"""CPU time for each second, above which work is spread over cores and must not be pinned."""
_QUIET_RACE = 0.04


_CALIBRATION = Cache("calibration", Calibration)


def known_calibration(context: Context) -> Calibration | None:
    return context.loop.store.cached(_CALIBRATION, context.circumstances)


def calibrated(context: Context, commit: str, value: float | None = None) -> Calibration:
    """The definition's calibration, which is taken on `commit` if there is none yet."""
    return known_calibration(context) or calibrate(context, commit, value)


def calibrate(context: Context, commit: str, value: float | None = None) -> Calibration:
    """Measure `commit` against itself. Raises a `Failure` if the metric does not work on it.

    An exact metric's `value` on that commit, if it is known, saves a run.
    """
    metric = context.definition.metric
    if not metric.command:
        return Calibration(metric=metric)
    context.log.running("Calibrating", metric.command)
    with blaming_baseline():
        if metric.is_exact:
            calibration = _repeat(context, metric, commit, value)
        else:
            calibration = _in_pairs(context, metric, commit)
    context.loop.store.cache(_CALIBRATION, calibration, context.circumstances)
    return calibration


def _repeat(context: Context, metric: Metric, commit: str, value: float | None) -> Calibration:
    """With two seeds, since a number that moves with the seed is a draw, however repeatable."""
    with making_noise(context):
        if value is None:
            value = measure(context, fresh(context, BASELINE_SLOT, commit), metric)
        second = run_once(context, fresh(context, BASELINE_SLOT, commit), metric, new_seed())
    difference = abs(value - second.value)
    return Calibration(
        metric=metric,
        value=value,
        unit=unit_of(context, metric),
        noise=difference and difference / max(abs(value), abs(second.value)),
        pairs=1,
        run_seconds=second.wall,
        needs_gates=bool(load_traits(context).needs_gates),
    )


def _in_pairs(context: Context, metric: Metric, commit: str) -> Calibration:
    with keeping_quiet(context.log, context.scope):
        pairing = Pairing(context, metric, commit, commit)
        if metric.read != "cpu":
            return _sample(context, metric, pairing)
        if not CAN_RACE:
            return _sample(context, metric, pairing, "this system cannot pin a process")
        if any((run.cpu or 0) > _THREADED * run.wall for run in pairing.warm_up):
            return _sample(context, metric, pairing, "the work uses several cores")
        raced = _sample(context, metric, pairing, raced=True)
        if not pairing.raced:
            return replace(raced, raced=False, why_in_turn="two runs at once fail")
        if raced.noise <= _QUIET_RACE:
            return raced
        in_turn = _sample(context, metric, pairing, "a race is noisier")
        # So few pairs tell two deviations apart only when they are far apart.
        return in_turn if 2 * in_turn.noise < raced.noise else raced


def _sample(
    context: Context,
    metric: Metric,
    pairing: Pairing,
    why_in_turn: str | None = None,
    raced: bool = False,
) -> Calibration:
    pairing.restart(raced)
    began, values = time.monotonic(), list[tuple[float, float]]()
    while len(values) < _MOST_PAIRS:
        before, after = pairing.take()
        values.append((before.value, after.value))
        tied = len(values) >= LOOKS[0] and not deviation(values)
        if tied or (len(values) >= _LEAST_PAIRS and time.monotonic() - began > _SECONDS):
            break
    return Calibration(
        metric=metric,
        value=median(value for pair in values for value in pair),
        unit=unit_of(context, metric),
        noise=deviation(values),
        pairs=len(values),
        pair_seconds=(time.monotonic() - began) / len(values),
        run_seconds=min(run.wall for run in pairing.warm_up),
        raced=raced,
        why_in_turn=why_in_turn,
        needs_gates=bool(load_traits(context).needs_gates),
    )
