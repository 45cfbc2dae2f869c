"""A candidate may change only what is in scope and not sealed."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    breach = brief.seals.breach(context.repo.changes(brief.baseline.commit, found.commit))
    return found.rejects(*breach) if breach else found.passes()
