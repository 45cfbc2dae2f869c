"""A change that was turned away once is not judged again."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.store.refusals import story_of
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    patch = context.repo.patch(brief.baseline.commit, found.commit)
    story = story_of(context.loop, patch, circumstances(context.digest, brief))
    return found.rejects("duplicate", f"This change {story}.") if story else found.passes()


def circumstances(digest: str, brief: Brief) -> str:
    """Under another definition, or for another task, the same change may be right."""
    return f"{digest} {brief.task_id}"
