"""When pairs of noisy measurements are enough, and what they show. Pure."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean, median, stdev
from typing import Literal

from msgspec import Struct

from automaton.loops.definition import Metric
from automaton.measure.t_test import Centre, centre, critical, trimmed
from automaton.store.records import Comparison

Pair = tuple[float, float]
"""The metric before and after, measured together."""
Trend = Literal["better", "same", "worse", "open"]

# Each look is another chance for luck. These and the p-values are chosen together, so that all the
# looks of both measurements accept fewer than 1 no-op in 100 (benchmarks/noise.py).
LOOKS = (4, 5, 6, 7, 9, 12, 14, 17, 20, 25, 30, 37, 45, 55, 70, 85, 100, 125, 150, 175, 200)
_PROOF = 0.00055
"""The p-value below which a look takes a difference as real."""
_EARLY_PROOF = 0.0002
_LAST_PROOF = 0.0015
_SECOND_CHANCE = 1 / 6
_DOUBT = 0.015
"""The p-value below which a look stops searching."""
# A coarse clock can repeat one difference a few times by chance, which looks like no noise at all.
_PAIRS_WITHOUT_SPREAD = 6
_LUCKIEST = 4
"""In standard deviations."""


class Rule(Struct, frozen=True, kw_only=True):
    """What is asked of a metric. All sizes are fractions of the value before."""

    sign: int = -1
    least_gain: float = 0.01
    resolution: float = 0.03
    max_pairs: int = 200
    tolerance: float | None = None
    """None asks whether it got better. A number asks whether it lost no more than that."""
    again: bool = False
    """A change that is measured again has had one chance to be lucky, so it needs more."""

    @classmethod
    def of(cls, metric: Metric, tolerance: float | None = None, again: bool = False) -> "Rule":
        return cls(
            sign=metric.sign,
            least_gain=metric.least_gain,
            resolution=metric.resolution,
            max_pairs=metric.max_pairs,
            tolerance=tolerance,
            again=again,
        )


class Finding(Struct, frozen=True):
    trend: Trend
    comparison: Comparison


class _Effect:
    """The pairs as log ratios, or as differences where a value is zero or negative."""

    def __init__(self, pairs: Sequence[Pair], sign: int) -> None:
        self.sign = sign
        self.ratios = all(before > 0 and after > 0 for before, after in pairs)
        self.size = fmean(abs(before) for before, _ in pairs)
        if self.ratios:
            self.each = [sign * (math.log(after) - math.log(before)) for before, after in pairs]
        else:
            self.each = [sign * (after - before) / (self.size or 1) for before, after in pairs]
        self.centre: Centre = centre(self.each)

    def gain(self, margin: float = 0) -> float:
        effect = self.centre.mean + margin
        if self.ratios:
            effect = self.sign * math.expm1(min(self.sign * effect, 700))
        return round(effect, 12)

    def at_least(self, chance: float) -> float:
        return self.gain(-self.centre.margin(chance))

    def at_most(self, chance: float) -> float:
        return self.gain(self.centre.margin(chance))


def is_look(count: int) -> bool:
    return count in LOOKS or (count > LOOKS[-1] and count % LOOKS[-1] == 0)


def settle(pairs: Iterable[Pair], rule: Rule) -> Finding:
    """Take pairs until they decide, or run out. There has to be at least one."""
    taken: list[Pair] = []
    for pair in islice(pairs, rule.max_pairs):
        taken.append(pair)
        if is_look(len(taken)) and (trend := look(taken, rule)) != "open":
            return Finding(trend, estimate(taken, rule.sign))
    return Finding(look(taken, rule, last=True), estimate(taken, rule.sign))


def look(pairs: Sequence[Pair], rule: Rule, last: bool = False) -> Trend:
    """What the pairs so far show. Every test is written so that a NaN leaves the question open."""
    effect = _Effect(pairs, rule.sign)
    gain, floor = effect.gain(), -(rule.tolerance or 0)
    # While the error dwarfs the gains in question, a look can find little but luck.
    usual = _PROOF if effect.centre.error < rule.resolution else _EARLY_PROOF
    proof = (_LAST_PROOF if last else usual) * (_SECOND_CHANCE if rule.again else 1)
    if gain and not effect.centre.error and len(pairs) < _PAIRS_WITHOUT_SPREAD and not last:
        return "open"
    if effect.at_most(proof) < floor:
        return "worse"
    # The trimmed mean is blind to a change that is a little faster mostly, and far slower at times.
    if effect.at_least(proof) > 0 and gain >= rule.least_gain and sum(effect.each) > 0:
        return "better"
    if rule.tolerance is None:
        futile = effect.at_most(_DOUBT) < max(rule.resolution, rule.least_gain)
        return "same" if futile and (last or gain < rule.least_gain or gain <= 0) else "open"
    harmless = effect.at_least(_DOUBT) > floor - rule.resolution
    return "same" if harmless and (last or gain >= floor - rule.least_gain) else "open"


def estimate(pairs: Sequence[Pair], sign: int) -> Comparison:
    """The gain with its 95% interval. `after` is the median before, moved by the paired gain."""
    effect = _Effect(pairs, sign)
    before, gain = median(before for before, _ in pairs), effect.gain()
    if effect.ratios:
        after = before * math.exp(min(sign * effect.centre.mean, 700))
    else:
        after = before + sign * effect.centre.mean * (effect.size or 1)
    after = float(f"{after:.12g}")
    if not effect.size:
        return Comparison(before, after, pairs=len(pairs))
    interval = (effect.at_least(0.025), effect.at_most(0.025)) if len(pairs) > 1 else None
    return Comparison(before, after, gain, interval, len(pairs))


def has_frozen(pairs: Sequence[Pair]) -> bool:
    """Whether a value that was different in every pair is now the same in all."""
    before, after = zip(*pairs, strict=True)
    return len(pairs) >= LOOKS[0] and len(set(after)) == 1 and len(set(before)) == len(before)


def is_one_lucky_draw(pairs: Sequence[Pair]) -> bool:
    """Whether it has frozen at a value that the best of many seeds could give. Zero is earned."""
    if not has_frozen(pairs) or not (fixed := pairs[0][1]):
        return False
    before = [before for before, _ in pairs]
    return abs(fixed - fmean(before)) < _LUCKIEST * stdev(before)


def deviation(pairs: Sequence[Pair]) -> float:
    """The standard deviation of one pair, as a fraction, as the test sees it."""
    effect = _Effect(pairs, 1)
    return (effect.centre.error or trimmed(effect.each).error) * math.sqrt(len(pairs))


def provable(noise: float, pairs: int) -> float:
    """The gain that this many pairs prove nine times in ten, where one deviates by `noise`."""
    if pairs < 2:
        return math.inf
    return (critical(pairs - 1, _PROOF) + critical(pairs - 1, 0.1)) * noise / math.sqrt(pairs)


def pairs_needed(noise: float, gain: float) -> int:
    """The first look at which `gain` is provable."""
    early = (count for count in LOOKS if provable(noise, count) <= gain)
    return next(early, 0) or math.ceil(LOOKS[-1] * (provable(noise, LOOKS[-1]) / gain) ** 2)


def compare_exactly(rule: Rule, before: float, after: float) -> Finding:
    """For a metric without noise, of which one pair says all."""
    change = (after - before) * rule.sign
    gain = change / abs(before) if before else None
    comparison = Comparison(before, after, gain)
    if change < -(rule.tolerance or 0) * abs(before) * (1 + 1e-12):
        return Finding("worse", comparison)
    enough = change > 0 and (gain is None or round(gain, 12) >= rule.least_gain)
    return Finding("better" if enough else "same", comparison)
