"""Judging one candidate, cheapest check first."""

from msgspec import Struct
from msgspec.structs import replace

from automaton.judge.baseline import Baseline
from automaton.judge.comparing import Measured, compare, with_unit
from automaton.judge.file_kinds import is_test
from automaton.judge.gates import GateReport, run_gates
from automaton.judge.guards import ask_guards
from automaton.judge.holdout import ask_holdout
from automaton.judge.metric import measure
from automaton.judge.proof import prove
from automaton.judge.quiet import making_noise
from automaton.judge.same_output import require_same_output
from automaton.judge.sequential import Rule, compare_exactly
from automaton.judge.station import checkout, fresh
from automaton.judge.traits import load_traits
from automaton.judge.verdict import Evidence, decide, rests_on_gain
from automaton.loops.context import Context
from automaton.loops.records import Purpose, Rejection, Verdict
from automaton.loops.scanning import scan_ahead
from automaton.loops.tasks import Task
from automaton.loops.workspaces import CANDIDATE_SLOT
from automaton.system.shell import Shell


class Qualified(Struct, frozen=True):
    """A candidate that has passed every check but the measurements."""

    commit: str
    gates: GateReport
    proven: bool | None
    shell: Shell
    """Its workspace, good until the next candidate is put there."""


def qualify(context: Context, baseline: Baseline, task: Task | None, commit: str) -> Qualified:
    """Run the gates, the task's proof and `same_output`. Raises a `Rejection` if they fail."""
    changes = context.repo.changes(baseline.commit, commit)
    added_tests = [change for change in changes if change.status == "A" and is_test(change.path)]
    with making_noise(context):
        if added_tests and not baseline.broken:
            # An added test can patch the code under test, so the old tests first run without it.
            without = context.repo.variant(commit, drop=[change.path for change in added_tests])
            run_gates(context, checkout(context, without), baseline.gates)
        shell = checkout(context, commit)
        gates = run_gates(context, shell, baseline.gates)
        proven = prove(context, task, baseline.commit, added_tests, shell) if task else None
        if not baseline.broken:
            require_same_output(context, baseline.commit, commit)
    return Qualified(commit, gates, proven, shell)


def weigh(
    context: Context,
    baseline: Baseline,
    task: Task | None,
    candidate: Qualified,
    again: bool = False,
) -> Verdict:
    """Measure a candidate that has qualified, and decide. May raise a `Rejection`.

    `again` says that an earlier measurement of it was inconclusive.
    """
    definition = context.definition
    purpose: Purpose = task.source if task else "metric"
    needs_gain = rests_on_gain(purpose, candidate.proven)
    evidence = Evidence(purpose=purpose, proven=candidate.proven, tests=candidate.gates.tests)
    if baseline.value is not None:
        rule = Rule.of(definition.metric, None if needs_gain else 0, again)
        measured = _measured(context, baseline, candidate, rule)
        evidence = replace(
            evidence,
            trend=measured.finding.trend,
            comparison=measured.finding.comparison,
            clocks=measured.clocks,
            lucky_draw=measured.lucky_draw,
        )
    if (verdict := decide(definition, evidence)).outcome == "rejected":
        return verdict
    # What is held can be accepted by hand, so it has to pass these as well.
    try:
        undecided = ask_guards(context, baseline.commit, candidate.commit, again)
        reference = None if baseline.broken else baseline.commit
        must_gain = needs_gain and evidence.trend == "better"
        holdout = ask_holdout(context, reference, candidate.commit, must_gain, again)
    except Rejection as rejection:
        return replace(rejection.verdict, metric=evidence.comparison, tests=evidence.tests)
    return decide(definition, replace(evidence, undecided=undecided, holdout=holdout))


def _measured(context: Context, baseline: Baseline, candidate: Qualified, rule: Rule) -> Measured:
    metric = context.definition.metric
    if not metric.is_exact:
        return compare(context, metric, baseline.commit, candidate.commit, rule)
    assert baseline.value is not None
    with making_noise(context):
        value = measure(context, _for_one_run(context, candidate), metric)
    return Measured(with_unit(context, metric, compare_exactly(rule, baseline.value, value)))


def _for_one_run(context: Context, candidate: Qualified) -> Shell:
    """A fresh workspace. If only the gates have run there since `qualify`, that takes less."""
    definition = context.definition
    if definition.candidates > 1 or definition.same_output or candidate.proven is not None:
        return fresh(context, CANDIDATE_SLOT, candidate.commit)
    if load_traits(context).needs_gates or not definition.gates:
        return candidate.shell
    scan_ahead(context, CANDIDATE_SLOT, intact=True)
    return checkout(context, candidate.commit)
