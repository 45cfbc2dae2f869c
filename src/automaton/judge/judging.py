"""Judging one candidate, cheapest check first."""

from dataclasses import dataclass

from automaton.judge.baseline import Baseline
from automaton.judge.gates import GateReport, run_gates
from automaton.judge.metric import measure
from automaton.judge.proof import prove
from automaton.judge.seals import is_test
from automaton.judge.verdict import Evidence, compare_exactly, decide
from automaton.loops.context import Context
from automaton.loops.records import Failure, Rejection, Verdict
from automaton.loops.tasks import Task
from automaton.loops.workspaces import CANDIDATE_SLOT, prepare
from automaton.system.shell import Shell


@dataclass(frozen=True)
class Qualified:
    """A candidate that has passed every check but the measurements."""

    commit: str
    gates: GateReport
    proven: bool | None
    shell: Shell
    """Its workspace, good until the next candidate is put there."""


def qualify(context: Context, baseline: Baseline, task: Task | None, commit: str) -> Qualified:
    """Run the gates and the task's proof. Raises a `Rejection` if they fail."""
    changes = context.repo.changes(baseline.commit, commit)
    added_tests = [change for change in changes if change.status == "A" and is_test(change.path)]
    if added_tests and not baseline.broken:
        # An added test can patch the code under test, so the old tests first run without it.
        without = context.repo.variant(commit, drop=[change.path for change in added_tests])
        run_gates(context, checkout(context, without), baseline.gates)
    shell = checkout(context, commit)
    gates = run_gates(context, shell, baseline.gates)
    proven = prove(context, task, baseline.commit, added_tests, shell) if task else None
    return Qualified(commit, gates, proven, shell)


def weigh(context: Context, baseline: Baseline, task: Task | None, candidate: Qualified) -> Verdict:
    """Measure a candidate that has qualified, and decide. May raise a `Rejection`."""
    metric, trend, comparison = context.definition.metric, None, None
    if baseline.value is not None:
        value = measure(context, candidate.shell, metric)
        trend, comparison = compare_exactly(metric, baseline.value, value)
    evidence = Evidence(
        purpose=task.source if task else "metric",
        trend=trend,
        comparison=comparison,
        proven=candidate.proven,
        tests=candidate.gates.tests,
    )
    return decide(context.definition, evidence)


def checkout(context: Context, commit: str, head: str | None = None) -> Shell:
    """The candidate's workspace. `setup` works on the baseline, so a failure here is its doing."""
    try:
        return prepare(context, CANDIDATE_SLOT, commit, head)
    except Failure as failure:
        raise Rejection("gate", str(failure)) from None
