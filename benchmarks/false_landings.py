"""How often a tournament lands a change that does nothing, and how often it finds one that does.

A seeded simulation of the measurements, decided by the code that decides in a tick.
Usage: python -m benchmarks.false_landings [ITERATIONS]
"""

import math
import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from automaton.checks.check import Evidence
from automaton.checks.metric import rule_on
from automaton.loops.definition import Metric
from automaton.measure.comparing import Measured
from automaton.measure.sequential import Rule, estimate, settle
from automaton.search.ranking import ends_the_finals, merit
from automaton.search.successive_halving import first_pairs, run_heats

METRIC = Metric(command="simulated")


def iteration(
    gains: Sequence[float], noise: float, chance: random.Random
) -> tuple[int | None, int]:
    """The index of the candidate that lands, if one does, and the pairs that it took."""
    metric, taken = METRIC, 0

    def pairs(index: int) -> Iterator[tuple[float, float]]:
        nonlocal taken
        while True:
            taken += 1
            yield chance.gauss(1, noise), (1 - gains[index]) * chance.gauss(1, noise)

    def race(indexes: Sequence[int], count: int) -> list[float | None]:
        heats = (estimate(list(islice(pairs(index), count)), metric.sign) for index in indexes)
        return [merit(heat, metric.sign) for heat in heats]

    first = first_pairs(noise * math.sqrt(2), metric.resolution)
    for index, _, _ in run_heats(range(len(gains)), race, first):
        # What stays inconclusive is measured once more on a later tick, and may land then.
        for again in (False, True):
            found = settle(pairs(index), Rule.of(metric, again=again))
            if found.trend != "open":
                break
        objection = rule_on(Measured(found), "metric", Evidence("simulated")).objection
        if ends_the_finals(objection):
            return index if found.trend == "better" and not objection else None, taken
    return None, taken


def simulate(gains: Sequence[float], noise: float, count: int) -> tuple[Counter[int | None], float]:
    chance = random.Random(7)
    results = [iteration(gains, noise, chance) for _ in range(count)]
    return Counter(index for index, _ in results), sum(pairs for _, pairs in results) / count


def main(count: int) -> None:
    print(f"{count:,} iterations each, 5% noise in one run")
    for title, gains in {
        "1 no-op": [0.0],
        "8 no-ops": [0.0] * 8,
        "7 no-ops, and one 5% gain": [0.0] * 7 + [0.05],
        "7 no-ops, and one 10% gain": [0.0] * 7 + [0.1],
    }.items():
        winners, pairs = simulate(gains, 0.05, count)
        false = sum(
            times for index, times in winners.items() if index is not None and not gains[index]
        )
        true = count - false - winners[None]
        print(
            f"{title:<28} no-op lands {false / count:6.2%}  "
            f"gain lands {true / count:6.1%}  {pairs:.0f} pairs"
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
