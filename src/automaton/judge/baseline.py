"""The baseline: known to pass its gates before anything is paid for."""

import sys
from pathlib import Path

from msgspec import field

from automaton.judge.gates import GateReport, run_gates
from automaton.judge.metric import measure
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.records import Failure, Rejection
from automaton.loops.workspaces import BASELINE_SLOT, prepare
from automaton.system import dependencies, files


class Baseline(store.Stored):
    commit: str
    gates: GateReport = field(default_factory=GateReport)
    value: float | None = None
    broken: str | None = None
    """Why it fails its gates, which only a task may set out to repair."""


class _Cached(store.Stored):
    circumstances: str
    baseline: Baseline


def establish(context: Context, commit: str, may_be_broken: bool = False) -> Baseline:
    cached = store.read_cache(_file(context), _Cached)
    if cached and (cached.circumstances, cached.baseline.commit) == (_stamp(context), commit):
        return cached.baseline
    context.say(f"Checking the baseline, {commit[:12]}")
    files.remove(context.logs)
    shell = prepare(context, BASELINE_SLOT, commit)
    metric = context.definition.metric
    try:
        gates = run_gates(context, shell)
    except Rejection as rejection:
        if may_be_broken:
            return Baseline(commit, broken=str(rejection))
        raise _fails(context, rejection) from None
    try:
        value = measure(context, shell, metric) if metric.command else None
    except Rejection as rejection:
        raise _fails(context, rejection) from None
    baseline = Baseline(commit, gates, value)
    remember_baseline(context, baseline)
    return baseline


def remember_baseline(context: Context, baseline: Baseline) -> None:
    store.write(_file(context), _Cached(_stamp(context), baseline))


def _fails(context: Context, rejection: Rejection) -> Failure:
    remedy = "Mend that on the base branch, or change the loop's commands, `setup` or `copy`."
    if (context.repo.root / ".gitmodules").exists():
        remedy += " If it needs a submodule, run `git submodule update --init --recursive`."
    return Failure("baseline", f"The project fails before any change. {rejection}\n{remedy}")


def _file(context: Context) -> Path:
    return context.loop.private / "baseline.json"


def _stamp(context: Context) -> str:
    """What a result depends on beside the commit: the definition and the installed packages."""
    project = context.repo.root
    folders = [project / name for name in dependencies.installed(project)]
    packages = [site for folder in folders for site in folder.glob("lib/*/site-packages")]
    changed = [folder.stat().st_mtime_ns for folder in (*folders, *packages)]
    return f"{context.digest} {context.sandbox.name} {sys.prefix!a} {changed}"
