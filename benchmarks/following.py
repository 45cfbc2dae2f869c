"""What it costs to follow a base that has moved, with 20 changes waiting.

Real ticks land the changes, and real git rebuilds them. The gate notes when it starts and ends.
Usage: python -m benchmarks.following [REPEATS [CULPRITS]]
"""

import os
import shutil
import statistics
import sys
import time
from unittest import mock

from automaton.iteration.admission import open_context
from automaton.loops.loop_json import load_definition
from automaton.queue.gating import keep_up
from automaton.store.loop import Loop
from automaton.tick import holding
from benchmarks.scratch import COMMAND, Scratch, scratch

WAITING = 20
AGENT = "n=$(ls change-* 2>/dev/null | wc -l); echo $n > change-$((n + 1))"
GATE = """date +%s.%N >> "$1"
echo ok 1 - steady
if [ -e "change-$(cat culprit)" ]; then echo not ok 2 - fits; code=1; else echo ok 2 - fits; fi
date +%s.%N >> "$1"
exit ${code:-0}
"""


def fill(place: Scratch) -> None:
    place.commit({"gate.sh": GATE, "culprit": "none\n"})
    clock = place.folder / "clock"
    clock.mkdir()
    settings = {
        "agent.command": AGENT,
        "gates": [f"sh gate.sh {clock}/times"],
        "metric.command": "echo $((100 - $(ls | wc -l)))",
        "metric.exact": True,
        "sandbox.writable": [str(clock)],
    }
    place.create("demo", settings)
    for _ in range(WAITING):
        place.run(COMMAND, "--tick", "demo")


def follow(place: Scratch, culprit: int | None) -> tuple[int, float, float]:
    """The gate's runs, the seconds beyond them, and all the CPU time that following takes."""
    place.commit({"culprit": f"{culprit or 'nobody'}\n"})
    (times := place.folder / "clock/times").write_text("")
    loop = Loop("demo", place.project)
    env = {"PATH": os.environ["PATH"], "HOME": str(place.folder / "home")}
    with mock.patch.dict(os.environ, env, clear=True), holding(loop) as scope:
        context = open_context(loop, load_definition(loop), scope, lambda _: None)
        start, used = time.perf_counter(), sum(os.times()[:4])
        tip, fault = keep_up(context)
        seconds, cpu = time.perf_counter() - start, sum(os.times()[:4]) - used
    left = {name for name in context.repo.files(tip) if name.startswith("change-")}
    if fault or left != {f"change-{n}" for n in range(1, WAITING + 1) if n != culprit}:
        sys.exit(f"With the culprit {culprit}, these stayed: {sorted(left)}. {fault}")
    stamps = [float(word) for word in times.read_text().split()]
    return len(stamps) // 2, seconds - sum(stamps[1::2]) + sum(stamps[::2]), cpu


def main(repeats: int = 5, places: int = WAITING) -> None:
    with scratch() as place, scratch() as spare:
        fill(place)
        saved = shutil.copytree(place.folder, spare.folder / "saved", symlinks=True)

        def afresh(culprit: int | None) -> tuple[int, float, float]:
            shutil.rmtree(place.folder)
            shutil.copytree(saved, place.folder, symlinks=True)
            return follow(place, culprit)

        cases = {"No conflict": [None] * repeats, "One culprit": [*range(1, places + 1)]}
        for title, culprits in cases.items():
            runs, seconds, cpu = zip(*map(afresh, culprits), strict=True)
            print(
                f"{title}: runs {' '.join(map(str, runs))}; beyond them "
                f"{statistics.median(seconds):.2f} s in the median, {max(seconds):.2f} s at most; "
                f"CPU {statistics.median(cpu):.2f} s in the median "
                f"(load {os.getloadavg()[0]:.1f})"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
