"""Six candidates that take 3 s each: side by side in one tick, against one after another.

Usage: python -m benchmarks.tournament
"""

import os
import tempfile
import time
from pathlib import Path

from tests.support import Project

VALUES = (9, 12, 4, 7, 17, 11)
SECONDS = 3


def timed(folder: Path, direction: str, candidates: int) -> tuple[float, str]:
    """The time for all six, and the value that the loop's branch ends with."""
    project = Project(folder / f"{direction}-{candidates}", {"value": "10\n"})
    which = "AUTOMATON_CANDIDATE" if candidates > 1 else "AUTOMATON_ITERATION"
    agent = f"sleep {SECONDS}; echo {' '.join(map(str, VALUES))} | cut -d' ' -f${which} > value"
    project.loop(agent, candidates=candidates, metric__direction=direction, healer__every=0)
    started = time.monotonic()
    for _ in range(len(VALUES) // candidates):
        project.tick()
    return time.monotonic() - started, project.landed("value")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for part in ("CONFIG", "STATE", "CACHE"):
            os.environ[f"AUTOMATON_{part}_DIR"] = str(folder / part.lower())
        for direction, best in (("lower", min(VALUES)), ("higher", max(VALUES))):
            together, winner = timed(folder, direction, len(VALUES))
            in_turn, _ = timed(folder, direction, 1)
            print(
                f"{direction}: {together:.1f} s side by side, {in_turn:.1f} s in turn; ratio "
                f"{together / in_turn:.2f}, and {together / SECONDS / len(VALUES):.2f} of the "
                f"agents' time alone. {winner} won, and the best is {best}."
            )


if __name__ == "__main__":
    main()
