"""How long the dashboard's pages take with a long log and with a large diff.

    python benchmarks/pages.py [--iterations 10000] [--lines 5000] [--runs 5]

Each visit lasts from the start of a navigation in Chromium until the page is laid out. `first` is
the first visit to a dashboard that has just started, with nothing cached, and `again` is the median
of the later ones. `server` and `browser` are CPU time, which a busy machine changes less.
`ratio` sets the wall time against that of a loop with 10 iterations and a diff of 10 lines.
"""

import argparse
import inspect
import json
import os
import shutil
import statistics
import subprocess
import tarfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import psutil
from msgspec.structs import replace
from playwright.sync_api import Page, sync_playwright
from scratch import COMMAND, Scratch, scratch

from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Comparison, Cost, Iteration, Tests
from automaton.store.state import JOURNAL

LANDS_EVERY = 10
PAGES = {"home": None, "loop": "", "report": "/report", "diff": "/{last}"}


class Visit(NamedTuple):
    wall: float
    server: float
    browser: float


def commits(place: Scratch, count: int, lines: int) -> list[str]:
    """The base, and `count` landings on it. The last adds `lines` lines of real Python."""
    source = (inspect.getsource(argparse) + inspect.getsource(tarfile)).splitlines(keepends=True)
    script, base = [], place.run("git", "rev-parse", "main").strip()
    for index in range(1, count + 1):
        files = {"value": f"{10**6 - index}\n"}
        if index == count:
            files["large.py"] = "".join((source * (lines // len(source) + 1))[:lines])
        message = f"Lower it\n\nAutomaton-Loop: big\nAutomaton-Iteration: {index * LANDS_EVERY}\n"
        script += ["commit refs/heads/automaton/big", "committer Owner <o@example.com> now"]
        script += [f"data {len(message)}\n{message}", *[f"from {base}"] * (index == 1)]
        script += [f"M 644 inline {n}\ndata {len(t.encode())}\n{t}" for n, t in files.items()]
    importer = ["git", "fast-import", "--quiet", "--date-format=now"]
    subprocess.run(importer, cwd=place.project, input="\n".join(script).encode(), check=True)
    return place.run("git", "rev-list", "--reverse", "automaton/big").split()


def write_log(loop: Loop, landed: list[str]) -> None:
    """All within a day, so that the report covers them all."""
    count, now = (len(landed) - 1) * LANDS_EVERY, datetime.now(UTC)
    with loop.store.editing(JOURNAL) as journal:
        for number in range(1, count + 1):
            index, lands = (number - 1) // LANDS_EVERY, number % LANDS_EVERY == 0
            value = 10**6 - index
            entry = Iteration(
                iteration=number,
                outcome="rejected",
                reason="no-gain",
                detail="The metric did not get better by enough.",
                summary="Lower it",
                metric=Comparison(value, value - lands, lands / value),
                tests=Tests(12, 0),
                cost=Cost(0.1, 20_000),
                baseline=landed[index],
                started=now - timedelta(seconds=count - number),
                seconds=1,
            )
            facts = {"outcome": "landed", "reason": None, "detail": None}
            log.record(loop, replace(entry, commit=landed[index + 1], **facts) if lands else entry)
        journal.last_iteration = count


def timings(page: Page, iterations: int, lines: int, runs: int) -> dict[str, list[Visit]]:
    with scratch() as place:
        os.environ["AUTOMATON_STATE_DIR"] = str(place.folder / "home/.local/state/automaton")
        place.commit({"value": f"{10**6}\n"})
        settings = {"agent.command": "true", "metric.command": "cat value", "metric.exact": True}
        place.create("big", settings)
        landed = commits(place, iterations // LANDS_EVERY, lines)
        write_log(loop := Loop("big", place.project.resolve()), landed)
        # The user has merged all but the latest twenty.
        place.run("git", "merge", "-q", landed[max(len(landed) - 21, 0)])
        place.run(COMMAND, "--status")
        loop.store.forget()
        env = {"PATH": os.environ["PATH"], "HOME": str(place.folder / "home")}
        argv, found = [COMMAND, "--dashboard", "--json"], {}
        with subprocess.Popen(
            argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as server:
            try:
                assert server.stdout
                url = json.loads(b"".join(server.stdout.readline() for _ in "123"))["url"]
                for name, path in PAGES.items():
                    there = "/" if path is None else f"/loops/{loop.key}{path}"
                    address = url.replace("/?", f"{there.format(last=iterations)}?")
                    found[name] = [visit(page, address, server.pid) for _ in range(runs + 1)]
            finally:
                server.terminate()
    return found


def clocks(server: int) -> Visit:
    browser = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            browser += sum(process.cpu_times()[:2]) if "chrom" in process.name() else 0
    return Visit(time.perf_counter(), sum(psutil.Process(server).cpu_times()[:4]), browser)


def visit(page: Page, address: str, server: int) -> Visit:
    """A diff's time includes unfolding all of it."""
    page.goto("about:blank")
    started = clocks(server)
    answer = page.goto(address)
    assert answer and answer.ok, address
    if address.rpartition("/")[2][:1].isdigit():
        page.evaluate("() => document.querySelectorAll('details').forEach((d) => (d.open = true))")
    page.evaluate("() => document.body.offsetHeight")
    return Visit(*(end - start for start, end in zip(started, clocks(server), strict=True)))


def typical(visits: list[Visit]) -> Visit:
    return Visit(*map(statistics.median, zip(*visits, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--iterations", type=int, default=10_000)
    parser.add_argument("--lines", type=int, default=5000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    iterations = max(options.iterations // LANDS_EVERY, 1) * LANDS_EVERY
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        ).new_page()
        small = timings(page, LANDS_EVERY, 10, options.runs)
        large = timings(page, iterations, options.lines, options.runs)
    print(f"{'':<14}{'wall':>8}{'server':>8}{'browser':>8}{'ratio':>7}")
    for name, (first, *later) in large.items():
        usual = {"first": small[name][0], "again": typical(small[name][1:])}
        for when, took in {"first": first, "again": typical(later)}.items():
            seconds = "".join(f"{each:>7.2f}s" for each in took)
            print(f"{name:<8}{when:<6}{seconds}{took.wall / usual[when].wall:>7.1f}")


if __name__ == "__main__":
    main()
