"""The gates have to pass, first with the baseline's tests and then with the candidate's own."""

from collections import Counter

from msgspec.structs import replace

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.sealing.sides import Sides
from automaton.checks.steadiness import judge_steadily
from automaton.errors import CommandFailed
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.gates.running import GateReport, run_gates
from automaton.measure.measuring_lock import making_noise
from automaton.system.text import listing, one_line
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    changes = context.repo.changes(brief.baseline.commit, found.commit)
    sides = brief.seals.sides(changes)
    revised = sorted({*sides.altered, *(change.path for change in brief.seals.reviewed(changes))})
    with_old_tests = _with_old_tests(context, brief, found.commit, sides)
    doubts, unproven, reports = [], list[str](), []
    with making_noise(context):
        if revised:
            # The old tests cannot veto a task that sets out to change them. A person decides.
            doubts.append(f"It changes existing tests or build files: {listing(revised, 20)}.")
            if with_old_tests:
                doubts.append(_how_old_tests_fare(context, brief, with_old_tests))
        for commit in filter(None, (None if revised else with_old_tests, found.commit)):
            finding = judge_steadily(context, brief, commit, may_lose=bool(revised))
            if finding.run.failure and commit != found.commit and brief.baseline.broken:
                # The fault may have been in a test file, such as a missing import.
                doubts.append("It mends the gates only with what it adds to existing tests.")
            elif failure := finding.run.failure:
                note = "" if commit == found.commit else "Without the tests that it adds: "
                return found.rejects("gate", note + failure)
            reports.append(finding.run.report)
            unproven += [name.partition(" ")[2] for name in finding.unproven]
    if not brief.task and (propped := _propped_up(brief.baseline.gates, reports[0], reports[-1])):
        return found.rejects("gate", f"These pass only beside the added tests: {listing(propped)}.")
    found = replace(found, gates=finding.run.report, gated=finding.shell)
    if revised and (lost := _lost(brief.baseline.gates, found.gates)):
        doubts.append(f"Tests that no longer run: {listing(lost, 20)}.")
    if unproven:
        doubts.append(
            f"{listing(unproven)} failed once, and there was no time to tell if by chance."
        )
    return found.holds("review", " ".join(doubts)) if doubts else found.passes()


def _with_old_tests(context: Context, brief: Brief, commit: str, sides: Sides) -> str | None:
    """An added test can patch the code under test. None if the tests are the same."""
    # What a failing baseline lacks may be a file of its tests.
    dropped = [] if brief.baseline.broken else sides.added
    if not (dropped or sides.old):
        return None
    return context.repo.variant(commit, add=sides.old, drop=dropped)


def _how_old_tests_fare(context: Context, brief: Brief, commit: str) -> str:
    context.log.say("Running the baseline's tests on it")
    try:
        shell = checkout(context, commit)
    except CommandFailed as failure:
        return f"The baseline's tests cannot run on it. {one_line(str(failure), 300)}"
    run = run_gates(context.definition, context.log, shell, brief.baseline.gates)
    if not run.failure:
        return "The baseline's tests pass on it."
    blamed = listing([name.partition(" ")[2] for name in run.blamed])
    return f"The baseline's tests fail on it: {blamed or one_line(run.failure, 300).rstrip('.')}."


def _propped_up(baseline: GateReport, without: GateReport, own: GateReport) -> list[str]:
    """Where the gates put up with failures, a metric may count those."""
    before, still, left = (Counter(r.failed) + Counter(r.failing) for r in (baseline, without, own))
    return [key.partition(" ")[2] for key in (before & still) - left]


def _lost(before: GateReport, after: GateReport) -> list[str]:
    had = Counter(before.passed) + Counter(before.failing)
    return [key.partition(" ")[2] for key in had - Counter(after.passed) - Counter(after.failing)]
