"""Automaton's own cost, as ratios within one run. Name the parts to run, or none for all.

    python benchmarks/overhead.py [start] [tick] [large] [history] [disk] [memory]

Each ratio is of medians, with the two commands run in turn.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.state import STATE

AUTOMATON = str(Path(sys.executable).with_name("automaton"))
BARE = (sys.executable, "-c", "pass")
TICK = (AUTOMATON, "--tick", "bench")
Timed = Callable[[], float]
# The least that reuses two checkouts: no sandbox, no prompt, no check and no record.
PLUMBING = """
set -e
"$0" -c 'import click, filelock, msgspec, platformdirs, psutil, rich.console'
export GIT_DIR="$PWD/.git"
reset() {
    mkdir -p "$1" && cd "$1" && export GIT_WORK_TREE="$1" GIT_INDEX_FILE="$1.index"
    git read-tree --reset -u plumbing && git clean -qxdff
}
place=$PWD
reset "$place.agent"
echo $$ >value && git add -A
commit=$(git -c user.name=B -c user.email=b@example.com commit-tree -m x "$(git write-tree)")
git update-ref refs/heads/plumbing "$commit"
reset "$place.judge"
"""


def run(folder: Path, *argv: object, stdin: bytes = b"") -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, argv)), cwd=folder, input=stdin, check=True, capture_output=True)
    return time.perf_counter() - started


def compare(label: str, target: str, work: Timed, yardstick: Timed, rounds: int) -> None:
    times: dict[Timed, list[float]] = {work: [], yardstick: []}
    for turn in range(rounds + 1):
        for side in (work, yardstick) if turn % 2 else (yardstick, work):
            times[side].append(side())
    ours, theirs = (statistics.median(side[1:]) for side in times.values())
    print(f"{label}: {ours / theirs:.2f} (target {target}; {ours:.4f} s against {theirs:.4f} s)")


def project(
    files: int, agent: str = "echo $(($(cat value) - 1)) > value", size: int = 4000
) -> Path:
    """A repository with a warm loop. Each file is a piece of real source, and a folder has 20."""
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    run(folder, "git", "init", "-b", "main")
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    source = "".join(module.read_text("ascii", errors="ignore") for module in modules)
    contents = {
        f"src/{n // 1000}/{n // 20}/{n}.txt": f"{n}\n{source[start : start + size]}"
        for n, start in enumerate(n * 4001 % (len(source) - 4000) for n in range(files))
    }
    stream = ["commit refs/heads/main\ncommitter B <b@example.com> 1 +0000\ndata 5\nStart"]
    for name, text in (contents | {"value": "1000000\n"}).items():
        stream.append(f"M 644 inline {name}\ndata {len(text)}\n{text}")
    run(folder, "git", "fast-import", stdin="\n".join(stream).encode())
    # fast-import leaves long chains of deltas, which no clone has and which slow a checkout.
    run(folder, "git", "repack", "-adf")
    run(folder, "git", "reset", "--hard")
    settings = [
        f"agent.command={agent}",
        "gates=true",
        "metric.command=cat value",
        "metric.exact=true",
    ]
    run(folder, AUTOMATON, "--create-loop", "bench", "--trust", *(f"--set={s}" for s in settings))
    for _ in range(3):
        run(folder, *TICK)
    return folder


def start() -> None:
    folder = project(10)
    run(folder, AUTOMATON, "--install-schedule", "bench", "--scheduler", "cron")
    stub = Loop("bench", folder).stub(".sh")
    run(folder, "sh", stub)
    for label, target, argv in (
        ("--status / bare Python", "10", (AUTOMATON, "--status", "bench")),
        ("scheduled tick, not due / bare Python", "4", ("sh", stub)),
    ):
        compare(label, target, lambda argv=argv: run(folder, *argv), lambda: run(folder, *BARE), 60)


def tick() -> None:
    for size in (4000, 100):
        against_worktree(size)


def against_worktree(size: int) -> None:
    folder = project(20_000, size=size)

    def worktree() -> float:
        seconds = run(folder, "git", "worktree", "add", "--detach", folder.with_name("worktree"))
        run(folder, "git", "worktree", "remove", "--force", folder.with_name("worktree"))
        return seconds

    run(folder, "git", "branch", "plumbing")
    shape = f"20,000 files of {size:,} bytes / git worktree add"
    compare(f"warm tick, {shape}", "1", lambda: run(folder, *TICK), worktree, 14)
    plumbing = ("sh", "-c", PLUMBING, sys.executable)
    compare(f"bare plumbing, {shape}", "none", lambda: run(folder, *plumbing), worktree, 9)


def large() -> None:
    small, big = project(20_000), project(200_000)
    label = "warm tick, 200,000 files / 20,000 files"
    compare(label, "10", lambda: run(big, *TICK), lambda: run(small, *TICK), 5)


def aged(iterations: int) -> Path:
    """A loop whose log holds that many copies of a real record, in segments of the real size."""
    loop = Loop("bench", project(10))
    record = msgspec.to_builtins(log.history(loop)[-1]) | {"version": 1}
    lines = [msgspec.json.encode(record | {"iteration": n + 1}) + b"\n" for n in range(iterations)]
    each = log.SEGMENT_BYTES // len(lines[-1])
    for number, first in enumerate(range(0, iterations, each), 1):
        suffix = f".{number}" if first + each < iterations else ""
        Path(f"{loop.log_file}{suffix}").write_bytes(b"".join(lines[first : first + each]))
    with loop.store.editing(STATE) as state:
        state.last_iteration = iterations
    return loop.project


def history() -> None:
    young, old = aged(100), aged(100_000)
    for argv in ((AUTOMATON, "--status", "bench"), TICK):
        label = f"{argv[1]} after 100,000 iterations / after 100"
        compare(label, "1.5", lambda a=argv: run(old, *a), lambda a=argv: run(young, *a), 20)


def disk() -> None:
    # Every other candidate is rejected, and so is reachable only from its audit ref.
    agent = "echo $(($(cat value) + AUTOMATON_ITERATION % 2 * 2 - 1)) > value"
    young, older, old = (project(200, agent) for _ in range(3))
    loop = Loop("bench", old)
    # Both end between two packings.
    run(older, AUTOMATON, "--run", "bench", "--iterations", 99)
    for total, more in ((500, 497), (1002, 502)):
        run(old, AUTOMATON, "--run", "bench", "--iterations", more)
        places = {
            "logs": loop.folder / "iterations",
            "workspaces": loop.workspaces,
            "log": loop.folder,
        }
        sizes = {name: kilobytes(path) for name, path in places.items()}
        sizes["log"] -= sizes["logs"]
        print(f"kB after {total} iterations: {sizes}")
    for folder in (young, older, old):
        # The remotes have to be alike, so they get none of the loop's tags and objects.
        only_main = ("--single-branch", "--no-tags", "--no-local")
        run(folder, "git", "clone", "--bare", *only_main, ".", f"{folder}.git")
        run(folder, "git", "remote", "add", "origin", f"{folder}.git")
        run(folder, "git", "status")
    for verb in ("status", "branch", "fetch"):
        for age, other in ((3, young), (102, older)):
            label = f"git {verb} after 1,002 iterations / after {age}"
            compare(label, "1", *(partial(run, side, "git", verb) for side in (old, other)), 600)


def kilobytes(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) // 1000


def memory() -> None:
    """The peak of the tick's own process, without git's and the agent's."""
    measured = (
        "import atexit, resource, sys; from automaton.__main__ import main; "
        "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)); main()"
    )
    flood = "test $AUTOMATON_ITERATION -lt 4 || yes a line of output | head -c 5G"
    for label, target, shape in (
        ("tick whose agent prints 5 GB", 150, (10, flood)),
        ("tick, 20,000 files", 80, (20_000,)),
        ("tick, 200,000 files", 80, (200_000,)),
    ):
        folder = project(*shape)
        # A fresh shell's child, as the peak is inherited through exec.
        argv = ["sh", "-c", '"$@"; :', "-", sys.executable, "-c", measured, *TICK[1:]]
        output = subprocess.run(argv, cwd=folder, capture_output=True, check=True).stdout
        print(
            f"peak memory of a {label}: {int(output.split()[-1]) / 1000:.0f} MB (target {target})"
        )


def main() -> None:
    parts = {part.__name__: part for part in (start, tick, large, history, disk, memory)}
    for name in sys.argv[1:] or parts:
        home = Path(tempfile.mkdtemp()).resolve()
        # A crontab that keeps nothing, so that the real table is out of reach.
        (home / "crontab").write_text("#!/bin/sh\n")
        (home / "crontab").chmod(0o755)
        path = f"{home}{os.pathsep}{os.environ['PATH']}"
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=path)
        try:
            parts[name]()
        finally:
            shutil.rmtree(home)


if __name__ == "__main__":
    main()
