"""What the gates find on a commit that is no candidate. It is asked once for each tree."""

import sys
from collections import Counter

from msgspec.structs import replace

from automaton.languages import packages_stamp
from automaton.measure.gates.running import ANY_TEST, GateReport, GateRun, family, run_gates
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS, note_flaky, note_renamed
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.store.state import load_state
from automaton.store.waits import RED_BASE
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell

_SURVEYS = Cache("gates", GateReport, kept=8)


def stamp(context: Context) -> str:
    """What a result depends on beside the commit: the definition and the installed packages."""
    packages = packages_stamp(context.repo.root, context.definition.folder)
    return f"{context.circumstances} {sys.prefix!a} {packages}"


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
    """For a baseline. A test is excused for failing only once it has failed twice.

    `anew` asks for a real run, and for a second if tests have parameters, whose names may vary.
    """

    def once() -> tuple[GateRun, Shell]:
        shell = prepare(context, BASELINE_SLOT, commit)
        return run_gates(context.definition, context.log, shell, leeway=ANY_TEST), shell

    loop, known = context.loop, None if anew else known_survey(context, commit)
    run, shell = (GateRun(known), None) if known else once()
    is_surprise = {*run.blamed, *run.report.failing} - {*loop.store.read(DOUBTS).failing}
    is_still_red = run.failure and load_state(loop).waiting_for == RED_BASE
    may_rename = anew and any(family(name) != name for name in run.report.passed)
    if (is_surprise and not is_still_red) or (may_rename and not run.failure):
        first, (run, shell) = run, once()
        if not run.failure:
            run = _reconciled(loop, first, run.report)
        elif not (first.failure or first.report.failing):
            note_flaky(loop, run.blamed)
            run, shell = once()
    if not run.failure:
        remember_survey(context, commit, run.report)
    return run, shell


def _reconciled(loop: Loop, first: GateRun, second: GateReport) -> GateRun:
    """What two runs of one commit show together."""
    failed = {*first.blamed, *first.report.failing}
    gone = first.report.failing.keys() - second.failing.keys() - second.passed.keys()
    if gone and second.failing.keys() - failed:
        names = listing([name.partition(" ")[2] for name in sorted(gone)])
        return GateRun(failure=f"Tests fail under other names on each run: {names}.")
    note_flaky(loop, failed ^ second.failing.keys())
    lost = first.report.passed.keys() - second.passed.keys() - second.failing.keys()
    new = second.passed.keys() - first.report.passed.keys() - failed
    note_renamed(loop, {*map(family, lost)} & {*map(family, new)})
    once_only = Counter({name: n for name, n in second.failing.items() if name not in failed})
    passed, failing = Counter(second.passed) + once_only, Counter(second.failing) - once_only
    return GateRun(replace(second, passed=dict(passed), failing=dict(failing)))
