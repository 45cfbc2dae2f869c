"""Student's t distribution, and the trimmed mean that is tested with it. Pure."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

_TRIM_FROM = 9
_TRIMMED_SHARE = 0.2
_CLEARLY = 1.05
_ROUNDING = 1e-12


class Centre(NamedTuple):
    mean: float
    error: float
    """The mean's standard error."""
    freedom: int

    def margin(self, chance: float) -> float:
        """How far the truth lies to one side of `mean` with no more than this chance."""
        return critical(self.freedom, chance) * self.error if self.freedom else math.inf


def centre(values: Sequence[float]) -> Centre:
    """The mean, without the outer fifths if spikes there make it clearly less certain."""
    whole = trimmed(values)
    if len(values) < _TRIM_FROM:
        return whole
    inner = trimmed(values, _TRIMMED_SHARE)
    # Borrowing the smaller number of degrees of freedom pays for having had the choice.
    return inner if inner.error * _CLEARLY < whole.error else whole._replace(freedom=inner.freedom)


def trimmed(values: Sequence[float], share: float = 0) -> Centre:
    """The mean without `share` of the values at each end, with Tukey and McLaughlin's error."""
    count, cut = len(values), int(share * len(values))
    kept = sorted(values)[cut : count - cut]
    mean = math.fsum(kept) / len(kept)
    if len(kept) < 2:
        return Centre(mean, 0, 0)
    clamped = [*[kept[0]] * cut, *kept, *[kept[-1]] * cut]
    middle = math.fsum(clamped) / count
    squares = math.fsum((value - middle) ** 2 for value in clamped)
    error = math.sqrt(squares / (len(kept) * (len(kept) - 1)))
    return Centre(mean, error if error > _ROUNDING * abs(mean) else 0, len(kept) - 1)


def tail(freedom: int, t: float) -> float:
    """The chance of a value above `t`. For whole degrees of freedom the series is finite."""
    angle = math.atan(t / math.sqrt(freedom))
    odd = freedom % 2
    term, series = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, freedom - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return (1 - ((angle + inside) * 2 / math.pi if odd else inside)) / 2


@cache
def critical(freedom: int, chance: float) -> float:
    """The value that is exceeded with this chance."""
    low, high = 0.0, 1e6
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if tail(freedom, middle) > chance else (low, middle)
    return high
