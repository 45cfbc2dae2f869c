"""What the gates find on a commit that is no candidate. It is asked once for each tree."""

import sys
from collections import Counter

from msgspec.structs import replace

from automaton.languages import packages_stamp
from automaton.measure.gates.running import ANY_TEST, GateReport, GateRun, run_gates
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS, note_flaky
from automaton.store.records import Failure
from automaton.store.state import load_state
from automaton.store.waits import RED_BASE
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell

_SURVEYS = Cache("gates", GateReport, kept=8)


def stamp(context: Context) -> str:
    """What a result depends on beside the commit: the definition and the installed packages."""
    return f"{context.circumstances} {sys.prefix!a} {packages_stamp(context.repo.root)}"


def known_survey(context: Context, commit: str) -> GateReport | None:
    return context.loop.store.cached(_SURVEYS, stamp(context), context.repo.tree(commit))


def remember_survey(context: Context, commit: str, report: GateReport) -> None:
    context.loop.store.cache(_SURVEYS, report, stamp(context), context.repo.tree(commit))


def survey(context: Context, commit: str, slot: str) -> GateRun:
    """One run, which goes on past tests that fail by name."""
    try:
        shell = prepare(context, slot, commit)
    except Failure as failure:
        return GateRun(failure=str(failure))
    run = run_gates(context.definition, context.log, shell, leeway=ANY_TEST)
    if not run.failure:
        remember_survey(context, commit, run.report)
    return run


def steady_survey(context: Context, commit: str, anew: bool) -> tuple[GateRun, Shell | None]:
    """For a baseline. A test is excused for failing only once it has failed twice."""

    def once() -> tuple[GateRun, Shell]:
        shell = prepare(context, BASELINE_SLOT, commit)
        return run_gates(context.definition, context.log, shell, leeway=ANY_TEST), shell

    loop, known = context.loop, None if anew else known_survey(context, commit)
    run, shell = (GateRun(known), None) if known else once()
    doubts = loop.store.read(DOUBTS)
    first = {*run.blamed, *run.report.failing}
    is_still_red = run.failure and load_state(loop).waiting_for == RED_BASE
    if first - {*doubts.failing} and not is_still_red:
        run, shell = once()
        if not run.failure:
            note_flaky(loop, first ^ run.report.failing.keys())
            once_only = {n: count for n, count in run.report.failing.items() if n not in first}
            failing = Counter(run.report.failing) - Counter(once_only)
            passed = Counter(run.report.passed) + Counter(once_only)
            run = GateRun(replace(run.report, passed=dict(passed), failing=dict(failing)))
    if not run.failure:
        remember_survey(context, commit, run.report)
    return run, shell
