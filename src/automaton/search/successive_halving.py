"""Ranking candidates on a noisy metric with few measurements: successive halving.

Heats only choose who gets the final. The best of many looks better than it is, so none of their
numbers counts toward a landing: the final measures afresh, and only one candidate's luck is tried.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

_FEWEST_PAIRS, _MOST_PAIRS = 3, 9

Race = Callable[[Sequence[int], int], Sequence[float | None]]
"""Given candidates and a number of pairs, each one's gain, or None where it has dropped out."""


class Standing(NamedTuple):
    number: int
    gain: float = 0.0
    pairs: int = 0


def first_pairs(noise: float, resolution: float) -> int:
    """Enough for the first heat's error to be about the smallest gain that is worth finding."""
    return max(_FEWEST_PAIRS, math.ceil(min((noise / resolution) ** 2, _MOST_PAIRS)))


def run_heats(
    numbers: Sequence[int], race: Race, pairs: int, affordable: float = math.inf
) -> list[Standing]:
    """The candidates, best first. Each heat drops the worse half and doubles the pairs.

    The heats share the `affordable` pairs evenly, but no candidate is dropped unmeasured.
    """
    field = [Standing(number) for number in numbers]
    dropped: list[Standing] = []
    while len(field) > 1:
        share = affordable / math.ceil(math.log2(len(field))) / len(field)
        # Each candidate's warm-up costs one pair more.
        pairs = max(1, int(min(pairs, share - 1)))
        affordable -= (pairs + 1) * len(field)
        gains = race([standing.number for standing in field], pairs)
        field = [
            Standing(number, (old * done + gain * pairs) / (done + pairs), done + pairs)
            for (number, old, done), gain in zip(field, gains, strict=True)
            if gain is not None
        ]
        field.sort(key=lambda standing: -standing.gain)
        half = (len(field) + 1) // 2
        field, dropped = field[:half], field[half:] + dropped
        pairs *= 2
    return field + dropped
