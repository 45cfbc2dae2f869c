"""Telling a failure that a change has caused from one that comes by chance.

A change must not be banned for a flaky test, and must not land by being run until it passes.
"""

import time
from collections import Counter
from dataclasses import dataclass

from automaton.checks.check import Baseline
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.gates.running import ANY_TEST, GateRun, Leeway, family, run_gates
from automaton.store.doubts import DOUBTS, note_flaky
from automaton.store.records import Failure
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell

RERUNS = 8
"""A steady test that has failed once has to pass this many times in a row."""
BASELINE_RUNS = 20
"""One that comes and goes on the candidate has to fail on the baseline within this many."""
FLAKY_RUNS = 6
"""One that is known to be flaky has to pass within this many."""
_SHARE_OF_TIME = 0.5


@dataclass(frozen=True)
class Finding:
    run: GateRun
    shell: Shell
    unproven: tuple[str, ...] = ()
    """Tests that failed once, and for whose reruns there was no time."""


def judge_steadily(context: Context, baseline: Baseline, commit: str) -> Finding:
    loop, failures, runs = context.loop, Counter[str](), 0
    flaky, seconds = {*loop.store.read(DOUBTS).flaky}, context.definition.limits.iteration_seconds
    until = time.monotonic() + seconds * _SHARE_OF_TIME
    while True:
        run, shell = _on_candidate(context, baseline, commit)
        runs += 1
        if run.failure and not run.blamed:
            return Finding(run, shell)
        failures.update(run.blamed)
        if repeated := {name for name in run.blamed if failures[name] > 1} - flaky:
            tries = 1 if all(failures[name] == runs for name in repeated) else BASELINE_RUNS
            if not _fail_on(context, baseline, repeated, tries, until):
                return Finding(run, shell)
            flaky |= repeated
        doubtful = failures.keys() - flaky
        if not run.failure and (not doubtful or runs > RERUNS):
            note_flaky(loop, failures)
            return Finding(run, shell)
        if not run.failure and time.monotonic() > until:
            return Finding(run, shell, tuple(sorted(doubtful)))
        if stuck := {name for name in run.blamed if failures[name] >= FLAKY_RUNS}:
            if _fail_on(context, baseline, stuck, 1, until):
                loop.store.forget("baseline", "gates")
                raise Failure("baseline", f"The project has begun to fail unchanged. {run.failure}")
            return Finding(run, shell)


def _on_candidate(context: Context, baseline: Baseline, commit: str) -> tuple[GateRun, Shell]:
    shell, leeway = (
        checkout(context, commit),
        Leeway(renamed=context.loop.store.read(DOUBTS).renamed),
    )
    run = run_gates(context.definition, context.log, shell, baseline.gates, leeway=leeway)
    if run.renamed and _learn_renamed(context, baseline, {*run.renamed}):
        return _on_candidate(context, baseline, commit)
    return run, shell


def _on_baseline(context: Context, baseline: Baseline) -> GateRun:
    context = context.logging_to(context.log.folder / "baseline")
    shell = prepare(context, BASELINE_SLOT, baseline.commit)
    return run_gates(context.definition, context.log, shell, leeway=ANY_TEST)


def _fail_on(
    context: Context, baseline: Baseline, names: set[str], tries: int, until: float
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
            with context.loop.store.editing(DOUBTS) as doubts:
                is_news = bool(families - {*doubts.renamed})
                doubts.renamed = sorted({*doubts.renamed, *families})
            return is_news
    return False
