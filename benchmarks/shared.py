"""What sharing costs: the fetches and pushes of a tick, and the size of a long record.

    python benchmarks/shared.py

Both loops push their branch and have a paid agent. The long record has 10,000 iterations, each with
its own commits, numbers and words.
"""

import os
import random
import re
import shutil
import string
from collections import Counter
from datetime import UTC, datetime

from scratch import COMMAND, Scratch, scratch

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Candidate, Comparison, Cost, Iteration, Tests, Verdict
from automaton.store.state import JOURNAL

ITERATIONS = 10_000
SETTINGS = {
    "agent.command": "echo $(($(cat value) - 1)) >value; echo USAGE usd=0.1",
    "metric": {"command": "cat value", "exact": True},
    "land.push": True,
}


def transfers(place: Scratch, name: str) -> Counter[str]:
    """Those of a loop's second tick, as a `git` in front of the real one counts them."""
    calls, path = place.folder / "calls", os.environ["PATH"]
    spy = place.folder / "git"
    spy.write_text(f'#!/bin/sh\necho "$1" >>{calls}\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    place.iterate(name)
    calls.write_text("")
    place.run("env", f"PATH={place.folder}:{path}", COMMAND, "--tick", name)
    return Counter(re.findall(r"(?m)^(fetch|push|ls-remote)$", calls.read_text()))


def age(loop: Loop) -> None:
    dice = random.Random(1)
    words = [
        "".join(dice.choices(string.ascii_lowercase, k=dice.randint(3, 9))) for _ in range(3000)
    ]

    def text(count: int) -> str:
        return " ".join(dice.choices(words, k=count))

    with loop.store.editing(JOURNAL) as journal:
        for number in range(journal.last_iteration + 1, ITERATIONS + 1):
            verdict = Verdict("rejected", "gate", f"{text(20)}\n{text(200)}")
            entry = Iteration(
                iteration=number,
                outcome="rejected",
                reason="gate",
                detail=verdict.detail,
                commit=dice.randbytes(20).hex(),
                baseline=dice.randbytes(20).hex(),
                metric=Comparison(
                    dice.random(), dice.random(), dice.random(), (0.0, dice.random())
                ),
                cost=Cost(round(dice.random(), 6), dice.randrange(10**6)),
                tests=Tests(dice.randrange(1000), 0),
                summary=f"{text(9)}\n\n{text(80)}",
                files=[f"src/{text(1)}/{text(1)}.py" for _ in range(3)],
                started=datetime.fromtimestamp(1.7e9 + 3600 * (number + dice.random()), UTC),
                seconds=round(600 * dice.random(), 2),
                candidates=[Candidate(number=1, verdict=verdict)],
            )
            log.record(loop, entry)
        journal.last_iteration = ITERATIONS


def main() -> None:
    with scratch() as place:
        place.commit({"value": "100\n"})
        place.run("git", "clone", "-q", "--bare", ".", "../remote.git")
        place.run("git", "remote", "add", "origin", "../remote.git")
        place.run("git", "fetch", "-q")
        for name, is_shared in (("local", False), ("shared", True)):
            place.create(name, SETTINGS | {"shared": is_shared, "allow": ["value"]})
            print(f"A {name} tick: {dict(transfers(place, name))}")
            if not is_shared:
                place.run(COMMAND, "--delete-loop", name)
        os.environ["HOME"] = str(place.folder / "home")
        age(Loop("shared", place.project))
        place.iterate("shared")
        place.run("git", "init", "-q", "--bare", "../fresh.git")
        refs = "+refs/automaton/*:refs/automaton/*"
        place.run("git", "-C", "../fresh.git", "fetch", "-qk", "../remote.git", refs)
        size = sum(
            pack.stat().st_size for pack in place.folder.glob("fresh.git/objects/pack/*.pack")
        )
        print(f"The record after {ITERATIONS:,} iterations: {size / 1e6:.2f} MB to fetch")


if __name__ == "__main__":
    main()
