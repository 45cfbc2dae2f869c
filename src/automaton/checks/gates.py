"""The gates have to pass, and so has each test that passed on the baseline."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.languages import is_test
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.gates.running import run_gates
from automaton.measure.measuring_lock import making_noise
from automaton.system.git.repo import Change, Repo
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    baseline, added = brief.baseline, added_tests(context.repo, brief.baseline.commit, found.commit)
    commits = [found.commit]
    if added and not baseline.broken:
        # An added test can patch the code under test, so the old tests first run without it.
        commits.insert(0, context.repo.variant(found.commit, drop=[test.path for test in added]))
    with making_noise(context):
        for commit in commits:
            shell = checkout(context, commit)
            if (run := run_gates(context.definition, context.log, shell, baseline.gates)).failure:
                return found.rejects("gate", run.failure)
    return found.passes(gates=run.report, gated=shell)


def added_tests(repo: Repo, baseline: str, commit: str) -> list[Change]:
    changes = repo.changes(baseline, commit)
    return [change for change in changes if change.status == "A" and is_test(change.path)]
