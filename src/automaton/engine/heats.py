"""Ranking candidates on a noisy metric with few measurements: successive halving.

Heats only choose who gets the final. The best of many looks better than it is, so none of their
numbers counts toward a landing: the final measures afresh, and only one candidate's luck is tried.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

FIRST_PAIRS = 3

Race = Callable[[Sequence[int], int], Sequence[float | None]]
"""Given candidates and a number of pairs, each one's gain, or None where it has dropped out."""


class Standing(NamedTuple):
    number: int
    gain: float = 0.0
    pairs: int = 0


def run_heats(numbers: Sequence[int], race: Race, most_pairs: int) -> list[Standing]:
    """The candidates, best first. Each heat drops the worse half and doubles the pairs."""
    field = [Standing(number) for number in numbers]
    dropped: list[Standing] = []
    pairs = min(FIRST_PAIRS, most_pairs)
    while len(field) > 1:
        gains = race([standing.number for standing in field], pairs)
        field = [
            Standing(number, (old * done + gain * pairs) / (done + pairs), done + pairs)
            for (number, old, done), gain in zip(field, gains, strict=True)
            if gain is not None
        ]
        field.sort(key=lambda standing: -standing.gain)
        half = (len(field) + 1) // 2
        field, dropped = field[:half], field[half:] + dropped
        pairs = min(2 * pairs, most_pairs)
    return field + dropped
