"""What becomes of a change when a test fails now and then.

The code that decides in a tick decides here. A seeded coin stands in for each run of the gates.
Usage: python -m benchmarks.flaky [CANDIDATES]
"""

import math
import random
import sys
from collections import Counter
from types import SimpleNamespace
from unittest import mock

from automaton.checks import steadiness
from automaton.checks.check import Baseline
from automaton.measure.gates.running import GateRun
from automaton.store.doubts import Doubts
from automaton.store.records import Failure

TEST = "0 test"
OUTCOMES = ("lands at once", "lands by reruns", "rejected", "base blamed")
CASES = {
    "Flaky at 5% anyway, not yet known": (0.05, 0.05, False),
    "Flaky at 5% anyway, known": (0.05, 0.05, True),
    "Steady, and the change makes it fail at 10%": (0, 0.1, False),
    "Steady, and the change makes it fail at 30%": (0, 0.3, False),
    "Steady, and the change makes it fail at 50%": (0, 0.5, False),
    "Steady, and the change breaks it": (0, 1, False),
    "Known flaky at 5%, and the change breaks it": (0.05, 1, True),
}


def simulate(before: float, after: float, known: bool, count: int) -> tuple[Counter[str], float]:
    """The outcomes and the mean number of runs, for a test that fails with these chances."""
    chance, outcomes, runs = random.Random(7), Counter[str](), 0

    def run(rate: float) -> GateRun:
        nonlocal runs
        runs += 1
        return GateRun(failure="It fails.", blamed=[TEST]) if chance.random() < rate else GateRun()

    def nothing(*_: object) -> None:
        """Each candidate is judged by a loop that remembers no other."""

    doubts = Doubts(flaky={TEST: math.inf} if known else {})
    store = SimpleNamespace(read=lambda _: doubts, cached=nothing, cache=nothing, forget=nothing)
    context = mock.Mock(loop=SimpleNamespace(store=store), scope=SimpleNamespace(deadline=math.inf))
    brief = mock.Mock(baseline=Baseline("baseline"))
    with mock.patch.multiple(
        steadiness,
        _on_candidate=lambda *_: (run(after), None),
        _on_baseline=lambda *_: run(before),
        note_flaky=nothing,
    ):
        for _ in range(count):
            earlier = runs
            try:
                failure = steadiness.judge_steadily(context, brief, "candidate").run.failure
            except Failure:
                outcomes["base blamed"] += 1
                continue
            outcomes["rejected" if failure else OUTCOMES[runs > earlier + 1]] += 1
    return outcomes, runs / count


def main(count: int) -> None:
    print(f"| The test | {' | '.join(OUTCOMES)} | mean runs |\n{'|---' * (len(OUTCOMES) + 2)}|")
    for title, case in CASES.items():
        outcomes, runs = simulate(*case, count)
        shares = " | ".join(f"{outcomes[outcome] / count:.1%}" for outcome in OUTCOMES)
        print(f"| {title} | {shares} | {runs:.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
