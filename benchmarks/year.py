"""A year of three loops beside a simulated maintainer. It stops at the first broken promise.

    python benchmarks/year.py [--ticks 2000] [--seed 1] [--keep FOLDER]

`tests/queue/year.py` has the simulation and what it checks after each step.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from automaton.store.log import history
from automaton.store.loop import Loop
from tests.queue.year import DAY, LOOPS, Year


def show(title: str, counts: Counter[str]) -> None:
    print(f"{title}: {', '.join(f'{count} {name}' for name, count in counts.most_common())}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ticks", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the project")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, path = (options.keep or Path(scratch)).resolve(), os.environ["PATH"]
        (folder / "home").mkdir(parents=True)
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(folder / "home"), GIT_CONFIG_NOSYSTEM="1")
        year = Year(folder, options.seed, lambda step: print(step, flush=True))
        began = time.monotonic()
        year.live(options.ticks)
        seconds, days = time.monotonic() - began, year.elapsed / DAY
        print(f"\n{year.endings.total()} ticks and {days:.0f} days in {seconds:.0f} s, and no halt")
        show("Ticks", year.endings)
        show("The maintainer", year.owner.deeds)
        log = [entry for name in LOOPS for entry in history(Loop(name, year.project.path))]
        show("The logs", Counter(f"{e.outcome} {e.reason or ''}".strip() for e in log))
        print(f"Sound changes that a gate rejected: {year.unjust}")


if __name__ == "__main__":
    main()
