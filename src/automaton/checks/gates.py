"""The gates have to pass, and so has each test that passed on the baseline."""

from msgspec.structs import replace

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.steadiness import judge_steadily
from automaton.languages import is_test
from automaton.measure.measuring_lock import making_noise
from automaton.system.git.repo import Change, Repo
from automaton.system.text import listing
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    baseline, added = brief.baseline, added_tests(context.repo, brief.baseline.commit, found.commit)
    commits = [found.commit]
    if added and not baseline.broken:
        # An added test can patch the code under test, so the old tests first run without it.
        commits.insert(0, context.repo.variant(found.commit, drop=[test.path for test in added]))
    unproven: list[str] = []
    with making_noise(context):
        for commit in commits:
            if failure := (finding := judge_steadily(context, brief, commit)).run.failure:
                return found.rejects("gate", failure)
            unproven += [name.partition(" ")[2] for name in finding.unproven]
    found = replace(found, gates=finding.run.report, gated=finding.shell)
    if unproven:
        detail = f"{listing(unproven)} failed once, and there was no time to tell if by chance."
        return found.holds("review", detail)
    return found.passes()


def added_tests(repo: Repo, baseline: str, commit: str) -> list[Change]:
    changes = repo.changes(baseline, commit)
    return [change for change in changes if change.status == "A" and is_test(change.path)]
