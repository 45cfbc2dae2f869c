"""The checks that hold for every loop on the machine."""

import csv
import platform
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from automaton import paths
from automaton.install.doctor.findings import Finding, advice, attempted, fine, problem, warning
from automaton.loops.config import load_config
from automaton.schedulers.schedule import native_schedulers
from automaton.system import process
from automaton.system.git.running import run_git
from automaton.system.sandbox import choose_sandbox
from automaton.system.sandbox.bubblewrap import Bubblewrap

_OLDEST_GIT = (2, 38)
_GIB = 2**30
_TOO_LITTLE, _LITTLE = 0.1 * _GIB, 1 * _GIB


def examine_machine(has_loops: bool) -> list[Finding]:
    """Each loop checks its own scheduler and sandbox, so these are only for a machine with none."""
    return [
        *attempted("git", git_version),
        *attempted("config", _config),
        *([] if has_loops else attempted("scheduler", _scheduler)),
        *([] if has_loops else attempted("sandbox", lambda: sandbox("auto"))),
        *attempted("disk", lambda: disk(paths.state_dir(), paths.cache_dir())),
        *attempted("gpu", lambda: [fine("gpu", describe_gpu())]),
    ]


def git_version() -> Iterator[Finding]:
    result = run_git(Path(Path.cwd().anchor), "--version", check=False)
    words = result.out.strip()
    if not result.ok:
        # A new Mac has a program of this name that only offers to install git.
        remedy = "Install git 2.38 or newer. On a Mac, run `xcode-select --install`."
        yield problem("git", f"git {result.explain()}", remedy)
    elif tuple(map(int, re.findall(r"\d+", words)[:2])) < _OLDEST_GIT:
        yield problem("git", f"{words} is too old to merge.", "Install git 2.38 or newer.")
    else:
        yield fine("git", f"{words}.")


def sandbox(mode: str) -> Iterator[Finding]:
    chosen, weakness = choose_sandbox(mode)
    if chosen.name == "Landlock":
        lacks = "Under it, tests that talk to a server of their own need sandbox.network."
        detail = f"Commands are confined by Landlock, as {Bubblewrap().problem()}. {lacks}"
        yield warning("sandbox", f"{detail} {weakness or ''}", Bubblewrap().remedy())
    elif not weakness:
        yield fine("sandbox", f"Commands are confined by {chosen.name}.")
    elif mode == "off":
        yield warning("sandbox", weakness, "Set sandbox.mode to auto.")
    else:
        is_linux = platform.system() == "Linux"
        remedy = Bubblewrap().remedy() if is_linux else "Give Automaton an account of its own."
        yield warning("sandbox", weakness, remedy)


def disk(*folders: Path) -> Iterator[Finding]:
    """The fullest of the disks that hold `folders`, which need not exist yet."""
    places = [next(p for p in (folder, *folder.parents) if p.exists()) for folder in folders]
    free, place = min((shutil.disk_usage(place).free, place) for place in places)
    detail = f"{free / _GIB:.1f} GiB are free for {place}."
    remedy = f"Free some space. {paths.cache_dir()} is safe to delete between ticks."
    if free < _LITTLE:
        yield (problem if free < _TOO_LITTLE else warning)("disk", detail, remedy)
    else:
        yield fine("disk", detail)


def _config() -> Iterator[Finding]:
    agent = load_config().agent.name
    yield fine("config", f"The default agent is {agent}." if agent else "No default agent is set.")


def _scheduler() -> Iterator[Finding]:
    reasons = {scheduler: scheduler.problem() for scheduler in native_schedulers()}
    caveats = {s.name: s.caveat() for s, reason in reasons.items() if not reason}
    if working := [name for name, caveat in caveats.items() if not caveat]:
        yield fine("scheduler", f"{working[0]} can fire ticks.")
    elif caveats:
        yield advice("scheduler", "warning", next(filter(None, caveats.values())))
    else:
        detail = f"No scheduler works: {'; '.join(filter(None, reasons.values()))}."
        yield warning("scheduler", detail, "Install one, or work with `automaton --run NAME`.")


# Weights of about 4.8 bits, as in Q4_K_M, and room for an agent's context of 32,000 tokens.
_GIB_FOR_A_BILLION = 0.56
_CONTEXT_GIB = 3.0
_USUAL_BILLIONS = (4, 8, 14, 24, 32, 70, 120)
# macOS keeps the rest of the unified memory from the GPU.
_APPLE_SHARE = 2 / 3


class Gpu(NamedTuple):
    name: str
    gib: float


def describe_gpu() -> str:
    """One line for the installer and for `--doctor`."""
    gpus = _apple() or _nvidia()
    if not gpus:
        return "No NVIDIA or Apple GPU was found: a local model would run slowly, on the CPU."
    names = ", ".join(f"{gpu.name} with {gpu.gib:.0f} GiB" for gpu in gpus)
    if billions := largest_model(sum(gpu.gib for gpu in gpus)):
        return f"{names}: a local model of up to about {billions}B parameters fits, at 4 bits."
    return f"{names}: too little for a local coding model."


def largest_model(gib: float) -> int | None:
    """The largest of the usual sizes that fits, in billions of parameters."""
    room = (gib - _CONTEXT_GIB) / _GIB_FOR_A_BILLION
    return max((size for size in _USUAL_BILLIONS if size <= room), default=None)


def _nvidia() -> list[Gpu]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader,nounits"]
    result = process.run(query, timeout=20)
    rows = csv.reader(result.out.splitlines() if result.ok else [], skipinitialspace=True)
    return [Gpu(row[0], int(row[1]) / 1024) for row in rows if row[1:] and row[1].isdecimal()]


def _apple() -> list[Gpu]:
    if (platform.system(), platform.machine()) != ("Darwin", "arm64"):
        return []
    import psutil

    total = psutil.virtual_memory().total / _GIB
    return [Gpu(f"Apple silicon ({total:.0f} GiB unified)", total * _APPLE_SHARE)]
