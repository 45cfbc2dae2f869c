"""What the self-improvement loop's look at other loops costs.

    python benchmarks/upkeep.py [LOOPS]

Each loop is scheduled and healthy, and has 200 iterations, so every rule reads all that it can.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from automaton import paths
from automaton.iteration.own.offering import note_template
from automaton.loops import lifecycle, trust
from automaton.loops.loop_json import load_definition
from automaton.schedulers.schedule import SCHEDULERS, install_schedule
from automaton.store import log
from automaton.store.loop import Loop
from automaton.tick import tick

COMMAND = str(Path(sys.executable).with_name("automaton"))
CRONTAB = '#!/bin/sh\n[ "$1" = -l ] && exec cat "$HOME/crontab"\ncat >"$HOME/crontab"\n'
HEALTHY = ("agent.command=echo 1 > value", "metric.command=cat value", "metric.exact=true")
IDLE = ("agent.name=ruff", "metric.command=true", "metric.read=count", "evaluation.every=0")
ROUNDS = 7


def make_loop(name: str, folder: Path, settings: tuple[str, ...]) -> Loop:
    folder.mkdir()
    (folder / "value").write_text("2\n")
    identity = "-c user.name=Owner -c user.email=o@example.com"
    start = f"git init -qb main && git add . && git {identity} commit -qm Start"
    subprocess.run(start, shell=True, cwd=folder, check=True)
    loop = lifecycle.create_loop(name, folder, None, settings)
    trust.approve(loop, load_definition(loop))
    return loop


def timed_tick() -> float:
    """A tick that found anything would have stopped looking there."""
    started = time.perf_counter()
    done = subprocess.run([COMMAND, "--tick", "self-improvement", "--json"], capture_output=True)
    if b"nothing-to-do" not in done.stdout:
        sys.exit(f"The tick was not idle:\n{(done.stdout + done.stderr).decode()}")
    return time.perf_counter() - started


def main(home: Path, count: int) -> None:
    (home / "bin").mkdir()
    (home / "crontab").touch()
    (home / "bin/crontab").write_text(CRONTAB)
    (home / "bin/crontab").chmod(0o755)
    search_path = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=search_path)
    note_template(make_loop("self-improvement", paths.installation(), IDLE))
    loops = [make_loop("tidy", home / f"project-{n}", HEALTHY) for n in range(count)]
    landing = tick(loops[0])
    for loop in loops:
        install_schedule(loop, SCHEDULERS["cron"], 3600)
        loop.heartbeat.touch()
        with loop.store.transaction():
            for number in range(1, 201):
                log.record(loop, replace(landing, iteration=number))
    timed_tick()
    times: dict[bool, list[float]] = {True: [], False: []}
    for _ in range(ROUNDS):
        times[True].append(timed_tick())
        for loop in loops:
            shutil.move(loop.private, home / loop.key)
        times[False].append(timed_tick())
        for loop in loops:
            shutil.move(home / loop.key, loop.private)
    among, alone = (statistics.median(times[side]) for side in (True, False))
    print(f"An idle tick that looks at {count} loops: {among / alone:.2f} times one with none")
    print(f"({among:.2f} s against {alone:.2f} s; the target is under 2 s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch).resolve(), int(sys.argv[1]) if sys.argv[1:] else 50)
