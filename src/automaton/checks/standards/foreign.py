"""Vendored and generated files are left alone."""

from functools import partial

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.languages.tools.foreign import foreign_files
from automaton.system.text import listing
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """Nor may a file become one, since that would take it out of the count."""
    if not context.definition.standards.leave_foreign or brief.purpose in ("user", "failure"):
        return found.passes()
    sides = (brief.baseline.commit, found.commit)
    before, after = (foreign_files(partial(context.repo.read, commit)) for commit in sides)
    paths = (change.path for change in context.repo.changes(*sides))
    if named := [f"{path} ({why})" for path in paths if (why := before(path) or after(path))]:
        return found.rejects(
            "out-of-scope", f"It changes what is to be left alone: {listing(named)}."
        )
    return found.passes()
