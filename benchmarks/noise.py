"""How often each way of deciding accepts a change, in a seeded simulation.

    python benchmarks/noise.py [--trials 4000] [--no-op-trials 12000]

Automaton's rows come from `measure.sequential.settle`, the code that decides in a tick. Beside them
stand a plain group-sequential t-test, and keeping whatever beats the best value so far.
"""

import argparse
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from automaton.measure.sequential import Finding, Pair, Rule, settle
from automaton.measure.t_test import trimmed

GAINS = (0, 0.03, 0.05, 0.10)
NIGHT = 10
"""How many candidates one stored best value has to face."""


@dataclass(frozen=True)
class Machine:
    name: str
    noise: float
    """The standard deviation of one run's logarithm."""
    spikes: float = 0
    """The share of runs that take 10 to 50% longer."""
    drift: float = 0
    """How far the machine's speed wanders from one run to the next, on top of a steady slowing."""


MACHINES = (
    Machine("0.7% (raced)", 0.007),
    Machine("5%", 0.05),
    Machine("5%, spikes in 1 run of 10", 0.05, spikes=0.1),
    Machine("5%, drift", 0.05, drift=0.01),
    Machine("18%", 0.18),
)
Outcome = tuple[bool, float]
"""Whether the change was accepted, and after how many pairs."""


def runs(machine: Machine, dice: random.Random) -> Iterator[float]:
    """The times of unchanged code, one run after another."""
    level = 0.0
    while True:
        level += machine.drift and dice.gauss(machine.drift / 5, machine.drift)
        spike = dice.uniform(1.1, 1.5) if dice.random() < machine.spikes else 1
        yield math.exp(level + dice.gauss(0, machine.noise)) * spike


def pairs(machine: Machine, gain: float, dice: random.Random) -> Iterator[Pair]:
    times = runs(machine, dice)
    for first, second in zip(times, times, strict=True):
        before, after = (first, second) if dice.random() < 0.5 else (second, first)
        yield before, after * (1 - gain)


@cache
def first_measurement(machine: Machine, gain: float, seed: str) -> Finding:
    return settle(pairs(machine, gain, random.Random(seed)), Rule())


def automaton(machine: Machine, gain: float, seed: str) -> Outcome:
    finding = first_measurement(machine, gain, seed)
    return finding.trend == "better", finding.comparison.pairs or 0


def automaton_twice(machine: Machine, gain: float, seed: str) -> Outcome:
    won, taken = automaton(machine, gain, seed)
    if first_measurement(machine, gain, seed).trend != "open":
        return won, taken
    finding = settle(pairs(machine, gain, random.Random(f"{seed} again")), Rule(again=True))
    return finding.trend == "better", taken + (finding.comparison.pairs or 0)


def plain_test(machine: Machine, gain: float, seed: str) -> Outcome:
    """Accept at p < .001, and give up once the gain is below 3% at p < .025."""
    dice = random.Random(seed)
    ratios = (math.log(before / after) for before, after in pairs(machine, gain, dice))
    taken: list[float] = []
    for count in (4, 6, 9, 14, 20, 30, 45, 70, 100, 150, 200):
        taken += islice(ratios, count - len(taken))
        found = trimmed(taken, 0.2 if count >= 9 else 0)
        if found.mean - found.margin(0.001) > 0 and found.mean >= -math.log(0.99):
            return True, count
        if found.mean + found.margin(0.025) < -math.log(0.97):
            break
    return False, len(taken)


def best_so_far(machine: Machine, gain: float, seed: str) -> Outcome:
    """One run of the change, against the best of the baseline's run and of earlier no-ops'."""
    dice = random.Random(seed)
    times = runs(machine, dice)
    best = min(islice(times, dice.randint(1, NIGHT)))
    return next(times) * (1 - gain) < best, 0.5


RULES: dict[str, Callable[[Machine, float, str], Outcome]] = {
    "Automaton": automaton,
    "Automaton, with the second measurement": automaton_twice,
    "Plain sequential t-test": plain_test,
    "Keep what beats the best so far": best_so_far,
}


def cell(rule: str, machine: Machine, gain: float, trials: int) -> tuple[float, float]:
    """The share accepted and the mean number of pairs. Each rule meets the same runs."""
    seeds = (f"{machine.name} {gain} {trial}" for trial in range(trials))
    outcomes = [RULES[rule](machine, gain, seed) for seed in seeds]
    return sum(won for won, _ in outcomes) / trials, sum(n for _, n in outcomes) / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--no-op-trials", type=int, default=12_000)
    parser.add_argument("--rule", choices=RULES, action="append")
    options = parser.parse_args()
    for rule in options.rule or RULES:
        print(f"\n{rule}\n\n| Noise of one run | No-op | 3% gain | 5% gain | 10% gain |")
        print("|---|---|---|---|---|")
        for machine in MACHINES:
            trials = {0: options.no_op_trials}
            cells = [cell(rule, machine, gain, trials.get(gain, options.trials)) for gain in GAINS]
            shown = [f"{share:.1%}" + (f" ({n:.0f})" if n > 1 else "") for share, n in cells]
            print(f"| {machine.name} | {' | '.join(shown)} |", flush=True)


if __name__ == "__main__":
    main()
