"""A candidate may change only what is in scope and not sealed."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.system.text import listing
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    changes = context.repo.changes(brief.baseline.commit, found.commit)
    if breach := brief.seals.breach(changes, under_task=brief.task is not None):
        return found.rejects(*breach)
    is_unconfined = context.definition.setup and context.sandbox.name == "none"
    if is_unconfined and (paths := [change.path for change in brief.seals.reviewed(changes)]):
        detail = f"With no sandbox around `setup`, this is sealed for tasks too: {listing(paths)}."
        return found.rejects("sealed", detail)
    return found.passes()
