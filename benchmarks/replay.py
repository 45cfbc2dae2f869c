"""A published project's history, replayed under a `style` loop whose work is never merged.

    python benchmarks/replay.py [--copies FOLDER] [--commits 200]

The base moves one commit along the first parents, and the loop gets one tick. FOLDER may hold a
clone called `cachetools`. Without one, the repository is cloned from its public address.
"""

import argparse
import json
import os
import sys
import time
from collections import Counter
from pathlib import Path

from scratch import COMMAND, Scratch, scratch

from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import load_state
from automaton.tick import tick

NAME = "cachetools"
ADDRESS = "https://github.com/tkem/cachetools"
LAST = "28d4506f2a49d781ffbcecb095fa7aba5bb80aff"
# The tests of threading sleep for longer than all others run.
GATE = (
    'PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "$AUTOMATON_PYTHON" -m pytest -q -o pythonpath=src '
    "--ignore tests/test_threading.py"
)


def set_up(place: Scratch, source: str, count: int) -> list[str]:
    """Make the loop, and return the commits that are still to come."""
    place.run("git", "init", "-qb", "main")
    place.run("git", "config", "user.name", "Owner")
    place.run("git", "config", "user.email", "owner@example.com")
    place.run("git", "fetch", "-q", "--no-tags", source, LAST)
    listed = place.run("git", "rev-list", "--first-parent", "--reverse", f"-{count + 1}", LAST)
    first, *rest = listed.split()
    place.run("git", "reset", "-q", "--hard", first)
    gates = f"gates={json.dumps([GATE])}"
    place.run(
        COMMAND, "--create-loop", "lint", "--from-template", "style", "--trust", "--set", gates
    )
    return rest


def ending(record: Iteration) -> str:
    return f"{record.outcome} ({record.reason})" if record.reason else record.outcome


def summarise(log: list[Iteration]) -> str:
    """A change counts as redone if a later one for the same rule has landed."""
    lost = [index for index, entry in enumerate(log) if entry.reason == "conflict"]
    landings = {*lost, *(index for index, entry in enumerate(log) if entry.outcome == "landed")}
    redone = sum(
        any(later > index and log[later].approach == log[index].approach for later in landings)
        for index in lost
    )
    return (
        f"{len(landings)} landed, {len(lost)} lost to a conflict, {redone} of those redone, "
        f"{len(landings) - len(lost)} waiting"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=Path)
    parser.add_argument("--commits", type=int, default=200)
    options = parser.parse_args()
    copy = options.copies and options.copies.resolve() / NAME
    with scratch() as place:
        commits = set_up(place, str(copy) if copy and copy.exists() else ADDRESS, options.commits)
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, HOME=str(place.folder / "home"))
        loop, endings, began = Loop("lint", place.project), Counter[str](), time.monotonic()
        for number, commit in enumerate(commits, 1):
            place.run("git", "merge", "-q", "--ff-only", commit)
            endings[ending(record := tick(loop))] += 1
            print(number, commit[:12], ending(record), record.approach or "", flush=True)
            if (state := load_state(loop)).status != "running":
                sys.exit(f"The loop is {state.status}: {state.reason}")
            ahead = ("--merges", f"main..{loop.branch}")
            if any(place.run("git", "rev-list", *s) for s in (ahead, (f"{loop.branch}..main",))):
                sys.exit("The branch is not the base and then a line.")
        print(f"\n{len(commits)} commits in {time.monotonic() - began:.0f} s, and no halt")
        for name, count in endings.most_common():
            print(f"{count:5} {name}")
        print(f"Changes: {summarise(history(loop))}")


if __name__ == "__main__":
    main()
