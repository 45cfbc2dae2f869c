"""What reach and replay add to a warm tick, and the memory that recording 10,000 tests takes.

    python benchmarks/behaviour_cost.py [--tests 10000] [--rounds 3]

Two loops on one generated project make the same honest edits in turn, one with `same_behaviour`.
Each landing is a new baseline, so each measured tick records the suite again.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

import psutil
from scratch import COMMAND, Scratch, scratch

FUNCTIONS = 200
FUNCTION = """
def squeeze_{n}(text, width={n}):
    words = [word.lower() for word in text.split() if len(word) <= width + 0]
    return {{"words": words, "text": " ".join(words)}}
"""
TEST = """
@pytest.mark.parametrize("count", range({cases}))
def test_{n}(count):
    assert lib.squeeze_{n}("A b " * count, 9)["words"] == ["a", "b"] * count
"""
# It changes the first function that is still as it was.
AGENT = "sed -i '0,/width + 0/s//width/' lib.py"
GATE = '"$AUTOMATON_PYTHON" -m pytest -q -p no:cacheprovider'


def timed(place: Scratch, *words: str) -> tuple[float, str]:
    began = time.monotonic()
    said = place.run(*words)
    return time.monotonic() - began, said


def peak(place: Scratch, *words: str) -> float:
    """Of all its processes together, in MB, looked at twenty times a second."""
    env = {"PATH": os.environ["PATH"], "HOME": str(place.folder / "home")}
    most = 0
    with psutil.Popen(words, cwd=place.project, env=env, stdout=subprocess.DEVNULL) as top:
        while top.poll() is None:
            try:
                family = [top, *top.children(recursive=True)]
                most = max(most, sum(each.memory_info().rss for each in family))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.05)
    return most / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    numbers, cases = range(1, FUNCTIONS + 1), options.tests // FUNCTIONS
    tests = "import pytest, lib\n" + "".join(TEST.format(n=n, cases=cases) for n in numbers)
    library = "".join(FUNCTION.format(n=n) for n in numbers)
    settings = {"agent.command": AGENT, "gates": [GATE], "metric.exact": True}
    settings["metric.command"] = "grep -c 'width + 0' lib.py"
    with scratch() as plain, scratch() as checked:
        for place in (plain, checked):
            place.commit({"lib.py": library, "test_lib.py": tests})
            place.create("cost", settings | {"same_behaviour.enabled": place is checked})
            place.iterate("cost")
        added, suites = [], []
        for _ in range(options.rounds):
            suites.append(timed(plain, sys.executable, "-Bm", "pytest", "-qpno:cacheprovider")[0])
            ticks = [timed(place, COMMAND, "--tick", "cost") for place in (plain, checked)]
            if not all("landed" in said for _, said in ticks) or "calls" not in ticks[1][1]:
                sys.exit(f"A tick did not land as it should: {ticks}")
            added.append(ticks[1][0] - ticks[0][0])
        suite, extra = statistics.median(suites), statistics.median(added)
        print(f"The suite takes {suite:.1f} s, and reach and replay add {extra:.1f} s.")
        print(f"Against two runs plus 20 s: {extra / (2 * suite + 20):.2f}")
        for label, place in (("without", plain), ("with", checked)):
            print(f"Peak memory {label} them: {peak(place, COMMAND, '--tick', 'cost'):.0f} MB")


if __name__ == "__main__":
    main()
