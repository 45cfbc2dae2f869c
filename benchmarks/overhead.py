"""Automaton's own cost, as ratios within one run. Name the parts to run, or none for all.

    python benchmarks/overhead.py [PART ...] [--against COMMAND] [--scale 0.01] [--rounds N]

Each ratio is of medians, with the two commands run in turn.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.state import JOURNAL

AUTOMATON = str(Path(sys.executable).with_name("automaton"))
BARE = (sys.executable, "-c", "pass")
TICK = ("--tick", "bench")
STATUS = ("--status", "bench")
COUNT_DOWN = "echo $(($(cat value) - 1)) > value"
Timed = Callable[[], float]


@dataclass(frozen=True)
class Options:
    against: Path | None
    scale: float
    rounds: int | None

    def scaled(self, size: int) -> int:
        return max(round(size * self.scale), 10)

    def compare(self, label: str, target: str, work: Timed, yardstick: Timed, rounds: int) -> None:
        """The first round is a warm-up."""
        times: dict[Timed, list[float]] = {work: [], yardstick: []}
        for turn in range((self.rounds or rounds) + 1):
            for side in (work, yardstick) if turn % 2 else (yardstick, work):
                times[side].append(side())
        show(label, target, *(side[1:] for side in times.values()))


def show(label: str, target: str, work: list[float], yardstick: list[float]) -> None:
    ours, theirs = statistics.median(work), statistics.median(yardstick)
    seconds = f"{ours:.4f} s against {theirs:.4f} s"
    print(f"{label}: {ours / theirs:.2f} (target {target}; {seconds})", flush=True)


def run(folder: Path, *argv: object, stdin: bytes = b"") -> float:
    started = time.perf_counter()
    subprocess.run(list(map(str, argv)), cwd=folder, input=stdin, check=True, capture_output=True)
    return time.perf_counter() - started


def landing(folder: Path, command: object = AUTOMATON) -> float:
    """The time of a tick. One that did less than land a change would flatter the figure."""
    started = time.perf_counter()
    done = subprocess.run([str(command), *TICK, "--json"], cwd=folder, capture_output=True)
    if b'"outcome": "landed"' not in done.stdout:
        sys.exit(f"The tick did not land:\n{(done.stdout + done.stderr).decode()}")
    return time.perf_counter() - started


def commits(files: int, count: int) -> Iterator[str]:
    """For `git fast-import`. Each file is 4 kB of real source, and a folder has 20.

    Each commit after the first rewrites one line of one file.
    """
    modules = sorted(Path(os.__file__).parent.glob("*.py"))
    source = "".join(module.read_text("ascii", errors="ignore") for module in modules)
    for commit in range(count):
        yield f"commit refs/heads/main\ncommitter B <b@example.com> {commit + 1} +0000"
        yield "data 4\nEdit"
        for n in [commit % files] if commit else range(files):
            start = n * 4001 % (len(source) - 4000)
            text = f"{n} {commit}\n{source[start : start + 4000]}"
            yield f"M 644 inline src/{n // 1000}/{n // 20}/{n}.txt\ndata {len(text)}\n{text}"
        if not commit:
            yield "M 644 inline value\ndata 8\n1000000\n"


def repository(files: int, count: int = 1) -> Path:
    folder = Path(tempfile.mkdtemp(dir=Path.home()))
    run(folder, "git", "init", "-b", "main")
    run(folder, "git", "fast-import", stdin="\n".join(commits(files, count)).encode())
    # fast-import leaves long chains of deltas, which no clone has and which slow a checkout.
    run(folder, "git", "repack", "-adf")
    run(folder, "git", "reset", "--hard")
    return folder


def create(
    folder: Path, *options: str, agent: str = COUNT_DOWN, command: object = AUTOMATON
) -> float:
    settings = (
        f"agent.command={agent}",
        "gates=true",
        "metric.command=cat value",
        "metric.exact=true",
    )
    words = (f"--set={setting}" for setting in settings)
    return run(folder, command, "--create-loop", "bench", "--trust", *options, *words)


def project(files: int, agent: str = COUNT_DOWN, command: object = AUTOMATON) -> Path:
    """A repository with a warm loop."""
    create(folder := repository(files), agent=agent, command=command)
    for _ in range(3):
        run(folder, command, *TICK)
    return folder


def idle_tick(folder: Path) -> Timed:
    """What the scheduler starts, once the loop has had its turn and is not due."""
    run(folder, AUTOMATON, "--install-schedule", "bench", "--scheduler", "cron")
    firing = partial(run, folder, "sh", Loop("bench", folder).stub(".sh"))
    firing()
    return firing


def start(options: Options) -> None:
    folder = project(10)
    bare = partial(run, folder, *BARE)
    options.compare("idle tick / bare Python", "4", idle_tick(folder), bare, 60)
    status = partial(run, folder, AUTOMATON, *STATUS)
    options.compare("--status / bare Python", "10", status, bare, 60)


def tick(options: Options) -> None:
    if not options.against:
        print("warm tick: name another checkout's command with --against")
        return
    files = options.scaled(20_000)
    ours, theirs = (
        partial(landing, project(files, command=command), command)
        for command in (AUTOMATON, options.against)
    )
    options.compare(f"warm tick, {files:,} files / {options.against}", "1.5", ours, theirs, 14)


def large(options: Options) -> None:
    many, few = options.scaled(200_000), options.scaled(20_000)
    sides = (partial(landing, project(files)) for files in (many, few))
    options.compare(f"warm tick, {many:,} files / {few:,} files", "10", *sides, 5)


def history(options: Options) -> None:
    count = options.scaled(50_000)
    origin = repository(200, count)

    def clone(*how: str) -> tuple[Path, float]:
        folder = Path(tempfile.mkdtemp(dir=Path.home()))
        return folder, run(origin, "git", "clone", *how, ".", folder)

    first, sent, linked = [], [], []
    for _ in range(options.rounds or 3):
        sent.append(clone("--no-local")[1] + clone("--no-local")[1])
        (_, one), (long, other) = clone(), clone()
        linked.append(one + other)
        # Creating the loop counts too, since it may be what copies the history.
        first.append((create(long, "--skip-checks"), landing(long)))
    for what, times in (
        ("first tick", [seconds for _, seconds in first]),
        ("--create-loop and first tick", list(map(sum, first))),
    ):
        show(f"{what}, {count:,} commits / two of git clone --no-local", "1", times, sent)
        show(f"{what}, {count:,} commits / two local clones", "none", times, linked)
    sides = (partial(landing, folder) for folder in (long, project(200)))
    options.compare(f"later tick, {count:,} commits / 1 commit", "about 1", *sides, 20)


def with_log(iterations: int) -> Path:
    """A loop whose log is filled up to that many iterations with copies of a real record."""
    loop = Loop("bench", project(10))
    record = log.history(loop)[-1]
    with loop.store.editing(JOURNAL) as journal:
        for number in range(journal.last_iteration + 1, iterations + 1):
            log.record(loop, replace(record, iteration=number))
        journal.last_iteration = iterations
    return loop.project


def aged(options: Options) -> None:
    many = options.scaled(100_000)
    old, young = with_log(many), with_log(100)
    for what, timed, target in (
        ("tick", lambda folder: partial(landing, folder), None),
        ("idle tick", idle_tick, "4"),
        ("--status", lambda folder: partial(run, folder, AUTOMATON, *STATUS), "10"),
    ):
        label, work = f"{what} after {many:,} iterations", timed(old)
        options.compare(f"{label} / after 100", "1.5", work, timed(young), 20)
        if target:
            options.compare(f"{label} / bare Python", target, work, partial(run, old, *BARE), 20)


def disk(options: Options) -> None:
    # Every other candidate is rejected.
    agent = "echo $(($(cat value) + AUTOMATON_ITERATION % 2 * 2 - 1)) > value"
    young, old = project(200, agent), project(200, agent)
    loop, half = Loop("bench", old), options.scaled(500)
    places = {
        "logs": loop.logs(0).parent,
        "workspaces": loop.workspaces,
        "store": loop.store_file,
        "views": loop.folder,
        "private repository": loop.repository,
        "project's .git": old / ".git",
    }
    for total, more in ((half, half - 3), (2 * half, half)):
        run(old, AUTOMATON, "--run", "bench", "--iterations", more)
        sizes = {name: kilobytes(path) for name, path in places.items()}
        print(f"kB after {total:,} iterations: {sizes}")
    for folder in (young, old):
        # The remotes have to be alike, so they get none of the loop's tags and objects.
        only_main = ("--single-branch", "--no-tags", "--no-local")
        run(folder, "git", "clone", "--bare", *only_main, ".", f"{folder}.git")
        run(folder, "git", "remote", "add", "origin", f"{folder}.git")
        run(folder, "git", "status")
    for verb in ("status", "branch", "fetch"):
        sides = (partial(run, side, "git", verb) for side in (old, young))
        options.compare(f"git {verb} after {2 * half:,} iterations / after 3", "1", *sides, 600)


def kilobytes(place: Path) -> int:
    return (
        sum(path.lstat().st_size for path in (place, *place.rglob("*")) if path.is_file()) // 1000
    )


def peak(label: str, target: int, folder: Path, arguments: tuple[str, ...] = TICK) -> None:
    """That of Automaton's own process, without git's and the agent's."""
    measured = (
        "import atexit, resource, sys; from automaton.__main__ import main; "
        "atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)); main()"
    )
    # A fresh shell's child, as the peak is inherited through exec.
    argv = ["sh", "-c", '"$@"; :', "-", sys.executable, "-c", measured, *arguments]
    output = subprocess.run(argv, cwd=folder, capture_output=True, check=True).stdout
    print(f"peak memory of {label}: {int(output.split()[-1]) / 1000:.0f} MB (target {target})")


def memory(options: Options) -> None:
    old = with_log(iterations := options.scaled(100_000))
    peak(f"--status after {iterations:,} iterations", 80, old, STATUS)
    peak(f"a tick after {iterations:,} iterations", 80, old)
    files = options.scaled(20_000)
    peak(f"a tick on {files:,} files", 80, project(files))
    megabytes = options.scaled(5000)
    flood = f"test $AUTOMATON_ITERATION -lt 4 || yes a line of output | head -c {megabytes}MB"
    peak(f"a tick whose agent prints {megabytes:,} MB", 150, project(10, flood))


def main() -> None:
    parts = {part.__name__: part for part in (start, aged, history, tick, large, memory, disk)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument(
        "--against",
        type=lambda name: Path(name).absolute(),
        metavar="COMMAND",
        help="the `automaton` of another checkout, for the part `tick`",
    )
    parser.add_argument("--scale", type=float, default=1, help="a factor for every size")
    parser.add_argument("--rounds", type=int, help="how often each side is timed")
    given = parser.parse_args()
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    search_path = os.environ["PATH"]
    for name in given.parts or parts:
        home = Path(tempfile.mkdtemp()).resolve()
        # A crontab that keeps nothing, so that the real table is out of reach.
        (home / "crontab").write_text("#!/bin/sh\n")
        (home / "crontab").chmod(0o755)
        os.environ.clear()
        os.environ.update(HOME=str(home), PATH=f"{home}{os.pathsep}{search_path}")
        try:
            parts[name](Options(given.against, given.scale, given.rounds))
        finally:
            shutil.rmtree(home)


if __name__ == "__main__":
    main()
