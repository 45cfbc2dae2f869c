import math
import random
from itertools import cycle, repeat

import pytest

from automaton.loops.definition import Metric
from automaton.measure import clocks
from automaton.measure.calibration import Calibration
from automaton.measure.metric import Run
from automaton.measure.pairing import Vigil
from automaton.measure.sequential import (
    Rule,
    compare_exactly,
    deviation,
    estimate,
    is_one_lucky_draw,
    settle,
)
from automaton.measure.t_test import critical

pytestmark = pytest.mark.quick


def noisy(factor, noise=0.05, seed=0):
    dice = random.Random(seed)
    while True:
        yield dice.lognormvariate(0, noise), factor * dice.lognormvariate(0, noise)


def share(trend, factor, rule, trials=100, noise=0.05):
    found = [settle(noisy(factor, noise, seed), rule).trend for seed in range(trials)]
    return found.count(trend) / trials


@pytest.mark.parametrize(
    ("freedom", "chance", "published"),
    [(1, 0.025, 12.706), (2, 0.001, 22.327), (3, 0.001, 10.215), (30, 0.025, 2.042)],
)
def test_critical_values_match_the_tables(freedom, chance, published):
    assert critical(freedom, chance) == pytest.approx(published, abs=0.001)


def test_no_ops_are_refused_and_gains_proven_in_both_directions():
    assert share("better", 1, Rule(), trials=600) <= 0.01
    assert share("better", 0.95, Rule()) >= 0.96
    assert share("better", 1.05, Rule(sign=1)) >= 0.96
    assert share("better", 1.05, Rule()) == 0


def test_no_worse_passes_a_tie_and_stops_a_loss():
    assert share("same", 1, Rule(tolerance=0)) >= 0.95
    assert share("worse", 1.06, Rule(tolerance=0)) >= 0.95
    assert share("same", 1.06, Rule(tolerance=0.1)) >= 0.95


def test_the_interval_covers_the_truth():
    def covers(seed):
        pairs = noisy(0.9, seed=seed)
        low, high = estimate([next(pairs) for _ in range(20)], -1).interval
        return low < 0.1 < high

    assert 0.92 <= sum(map(covers, range(400))) / 400 <= 0.98


@pytest.mark.parametrize(
    ("pair", "rule", "trend", "gain", "pairs"),
    [
        ((10, 10), Rule(), "same", 0, 4),
        ((0, 0), Rule(), "same", None, 4),
        ((10, 9), Rule(), "better", 0.1, 6),
        ((100, 99), Rule(), "better", 0.01, 6),
        ((10, 9.95), Rule(), "same", 0.005, 6),
        ((10, 9), Rule(least_gain=0.2), "same", 0.1, 6),
        ((10, 10), Rule(least_gain=0), "same", 0, 4),
        ((1e9, 1e-9), Rule(), "better", 1, 6),
        ((10, 0), Rule(), "better", 1, 6),
        ((-3, -2), Rule(sign=1), "better", 1 / 3, 6),
        ((0, 1), Rule(tolerance=0), "worse", None, 6),
        ((100, 100.5), Rule(tolerance=0), "worse", -0.005, 6),
        ((100, 110), Rule(tolerance=0.1), "same", -0.1, 6),
        ((10, 9), Rule(max_pairs=1), "open", 0.1, 1),
    ],
)
def test_values_that_never_vary(pair, rule, trend, gain, pairs):
    finding = settle(repeat(pair), rule)
    assert (finding.trend, finding.comparison.pairs) == (trend, pairs)
    assert (finding.comparison.gain, finding.comparison.after) == pytest.approx((gain, pair[1]))


def test_an_unclear_result_or_an_error_is_never_a_win():
    assert settle(noisy(0.99, 0.5), Rule(max_pairs=20)).trend == "open"
    assert settle(repeat((1, math.nan)), Rule()).trend == "open"


def test_a_small_gain_does_not_pay_for_rare_large_losses():
    pairs = [(1, 5), *((1, 0.95 + n / 1000) for n in range(7))]
    assert settle(cycle(pairs), Rule()).trend != "better"


def test_a_frozen_value_is_luck_only_within_reach_of_the_seeds():
    before = [100 + n for n in range(-8, 9)]
    assert is_one_lucky_draw([(value, 88) for value in before])
    assert not is_one_lucky_draw([(value, 60) for value in before])
    assert not is_one_lucky_draw([(value, value - 12) for value in before])


def test_the_deviation_of_a_pair():
    pairs = noisy(1)
    assert deviation([next(pairs) for _ in range(2000)]) == pytest.approx(0.05 * 2**0.5, rel=0.06)


@pytest.mark.parametrize(
    ("before", "after", "tolerance", "trend"),
    [(0, 1, 0.5, "worse"), (100, 110, 0.1, "same"), (100, 111, 0.1, "worse"), (5, 5, None, "same")],
)
def test_exact_values(before, after, tolerance, trend):
    assert compare_exactly(Rule(least_gain=0, tolerance=tolerance), before, after).trend == trend


def runs(before, after):
    """Twelve pairs of (value, wall), with a wall clock that wobbles."""
    wobble = random.Random(1)
    return [
        tuple(Run(value, wall + wobble.gauss(0, 0.01)) for value, wall in (before, after))
        for _ in range(12)
    ]


@pytest.mark.parametrize(
    ("before", "after", "agreement"),
    [
        ((1, 1.2), (0.5, 1.2), "contradicts"),
        ((1, 1.2), (0.5, 0.7), "agrees"),
        ((8, 1.1), (4, 0.6), "agrees"),  # eight threads
        ((1e-4, 1.2), (1e-5, 1.2), "agrees"),  # one of many rounds in a fixed time
    ],
)
def test_the_wall_clock_has_to_show_a_saving(before, after, agreement):
    assert clocks.check(runs(before, after), 1, raced=False, last=False) == agreement


def test_cpu_time_must_not_be_traded_for_waiting():
    assert clocks.check_waiting(runs((1, 1), (0.5, 1.2)), False, 0.01, False) == "slower"
    assert clocks.check_waiting(runs((1, 1), (0.5, 0.9)), False, 0.01, False) == "agrees"


def test_a_gap_in_time_is_a_sleep():
    vigil = Vigil(iter([0, 0.1, 0.2, 900, 900.1]).__next__)
    assert [vigil.slept() for _ in range(4)] == [False, False, True, True]


def test_calibration_promises_what_the_test_delivers():
    calibration = Calibration(metric=Metric(), noise=0.18 * 2**0.5, pairs=8, pair_seconds=1)
    proven = share("better", math.exp(-calibration.smallest_gain), Rule(), noise=0.18)
    assert 0.8 <= proven <= 0.97
    said = " ".join([*calibration.findings(), *calibration.warnings(), *calibration.advice()])
    assert "inconclusive" in said and "metric.read=cpu" in said


def test_calibration_warns_of_a_benchmark_too_slow_for_a_proof():
    calibration = Calibration(metric=Metric(), noise=0.01, pairs=2, pair_seconds=200)
    assert "Raise metric.max_seconds" in " ".join(calibration.warnings())
