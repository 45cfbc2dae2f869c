"""Telling a failure that a change has caused from one that comes by chance.

A change must not be banned for a flaky test, and must not land by being run until it passes.
"""

import math
import time
from collections import Counter
from dataclasses import dataclass

from msgspec.structs import replace

from automaton.checks.check import Baseline, Brief
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.gates.running import ANY_TEST, GateRun, Leeway, family, run_gates
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS, note_flaky, note_renamed
from automaton.store.records import Failure
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell

RERUNS = 8
"""A steady test that has failed once has to pass this many times in a row."""
BASELINE_RUNS = 20
"""One that fails again after a pass has to fail on the baseline within this many."""
FLAKY_RUNS = 6
"""One that is known to be flaky has to pass within this many."""
_SHARE_OF_TIME = 0.5
"""Of what is left of the iteration. The later checks need the rest."""
_SUSPECTS = Cache("suspects", list[str])
"""What came and went on a rejected candidate. One lucky run must not clear its repair."""


@dataclass(frozen=True)
class Finding:
    run: GateRun
    shell: Shell
    unproven: tuple[str, ...] = ()
    """Tests that failed once, and for whose reruns there was no time."""


def judge_steadily(context: Context, brief: Brief, commit: str, may_lose: bool = False) -> Finding:
    """The gates' last run on `commit`. It has a failure only if chance does not explain that.

    With `may_lose`, tests may be gone or skipped.
    """
    loop, failures, runs, passes = context.loop, Counter[str](), 0, 0
    baseline, suspects = brief.baseline, _suspects(context, brief)
    flaky, now = {*loop.store.read(DOUBTS).flaky}, time.monotonic()
    until = now + (context.scope.deadline - now) * _SHARE_OF_TIME
    while True:
        run, shell = _on_candidate(context, baseline, commit, may_lose, {*failures})
        runs += 1
        if run.failure and not run.blamed:
            return Finding(run, shell)
        # A second failure counts under any name: a race can hit another test each time.
        has_failed_before = bool(failures.keys() - flaky)
        failures.update(run.blamed)
        doubtful = failures.keys() - flaky
        if not run.failure:
            passes += 1
            if not (doubtful or suspects) or passes >= RERUNS:
                note_flaky(loop, failures)
                return Finding(run, shell)
            if time.monotonic() > until:
                return Finding(run, shell, tuple(sorted(doubtful | suspects)))
        elif doubtful.intersection(run.blamed):
            passes = 0
            if has_failed_before:
                always = any(failures[name] == runs for name in doubtful)
                if not _excused(context, brief, doubtful, always, until):
                    return Finding(run, shell)
                flaky |= doubtful
        if stuck := {name for name in run.blamed if failures[name] >= FLAKY_RUNS}:
            _require_passing(context, baseline, stuck, run)
            return Finding(run, shell)


def _suspects(context: Context, brief: Brief) -> set[str]:
    return {*(context.loop.store.cached(_SUSPECTS, *_occasion(brief)) or ())}


def _occasion(brief: Brief) -> tuple[str, str]:
    return brief.baseline.commit, str(brief.iteration)


def _excused(context: Context, brief: Brief, names: set[str], always: bool, until: float) -> bool:
    """Whether they are flaky without the change. `always` says that one has not passed with it."""
    if _fail_on(context, brief.baseline, names, 1 if always else BASELINE_RUNS, until):
        return True
    if not always:
        suspects = sorted(names | _suspects(context, brief))
        context.loop.store.cache(_SUSPECTS, suspects, *_occasion(brief))
    return False


def _require_passing(context: Context, baseline: Baseline, names: set[str], run: GateRun) -> None:
    """A change is not to blame for a baseline that no longer is as it was found."""
    if _fail_on(context, baseline, names, tries=1):
        context.loop.store.forget("baseline", "gates")
        raise Failure("baseline", f"The project has begun to fail unchanged. {run.failure}")


def _on_candidate(
    context: Context, baseline: Baseline, commit: str, may_lose: bool, earlier: set[str]
) -> tuple[GateRun, Shell]:
    shell = checkout(context, commit)
    doubts = context.loop.store.read(DOUBTS)
    # A flaky test would hide the failures behind it.
    may_stop = not (doubts.flaky or baseline.broken)
    leeway = Leeway(renamed=doubts.renamed, may_lose=may_lose, may_stop=may_stop)
    run = run_gates(context.definition, context.log, shell, baseline.gates, leeway=leeway)
    if run.renamed and _learn_renamed(context, baseline, {*run.renamed}):
        return _on_candidate(context, baseline, commit, may_lose, earlier)
    if may_stop and run.blamed and earlier and not earlier & {*run.blamed, *run.report.passed}:
        # Where tests run side by side, another broken one can end the run before those that failed.
        leeway, shell = replace(leeway, may_stop=False), checkout(context, commit)
        whole = run_gates(context.definition, context.log, shell, baseline.gates, leeway=leeway)
        run = replace(run, blamed=[*dict.fromkeys(run.blamed + whole.blamed)])
    return run, shell


def _on_baseline(context: Context, baseline: Baseline) -> GateRun:
    context = context.logging_to(context.log.folder / "baseline")
    shell = prepare(context, BASELINE_SLOT, baseline.commit)
    return run_gates(context.definition, context.log, shell, leeway=ANY_TEST)


def _fail_on(
    context: Context, baseline: Baseline, names: set[str], tries: int, until: float = math.inf
) -> bool:
    """Whether each of them also fails without the change. What a repair has to mend always does."""
    unseen = {*names}
    for _ in range(0 if baseline.broken else tries):
        run = _on_baseline(context, baseline)
        unseen -= {*run.blamed, *run.report.failing, *run.report.failed}
        if not unseen or time.monotonic() > until:
            break
    return not unseen


def _learn_renamed(context: Context, baseline: Baseline, families: set[str]) -> bool:
    """Whether their parameters vary without the change too. Else it may have chosen easier ones."""
    unseen = {*families}
    for _ in range(RERUNS):
        now = _on_baseline(context, baseline).report.passed
        unseen -= {family(name) for name in now.keys() - baseline.gates.passed.keys()}
        if not unseen:
            return note_renamed(context.loop, families)
    return False
