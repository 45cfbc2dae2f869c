"""Measuring a commit against itself, to learn what the metric can prove."""

import time
from statistics import median

from msgspec.structs import replace

from automaton.judge.calibration import Calibration
from automaton.judge.metric import measure, run_once
from automaton.judge.pairing import CAN_RACE, Pairing, blaming_baseline, new_seed
from automaton.judge.quiet import keeping_quiet, making_noise
from automaton.judge.sequential import LOOKS, deviation
from automaton.judge.station import fresh
from automaton.judge.traits import load_traits, unit_of
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.definition import Metric
from automaton.loops.workspaces import BASELINE_SLOT

_MOST_PAIRS = 8
_LEAST_PAIRS = 2
_SECONDS = 20
_THREADED = 1.25
"""CPU time for each second, above which work is spread over cores and must not be pinned."""
_QUIET_RACE = 0.04


class _Stored(store.Stored):
    circumstances: str
    calibration: Calibration


def known_calibration(context: Context) -> Calibration | None:
    known = store.read_cache(context.loop.private / "calibration.json", _Stored)
    return known.calibration if known and known.circumstances == context.circumstances else None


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
    context.say_running("Calibrating", metric.command)
    with blaming_baseline():
        if metric.is_exact:
            calibration = _repeat(context, metric, commit, value)
        else:
            calibration = _in_pairs(context, metric, commit)
    store.write(
        context.loop.private / "calibration.json", _Stored(context.circumstances, calibration)
    )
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
    with keeping_quiet(context):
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
