"""A change is not judged if it was turned away before, or repeats or undoes another loop's."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.loops.neighbours import neighbours
from automaton.store.log import standing_landings
from automaton.store.refusals import edits_of, refusal_like, story_of
from automaton.workspaces.context import Context


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    patch = context.repo.patch(brief.baseline.commit, found.commit)
    story = story_of(context.loop, patch, circumstances(context.digest, brief))
    # Only the user can ask for what the user refused. A repair may also undo another loop's work.
    source = brief.task.source if brief.task else None
    if not story and source != "user":
        story = _refused(context, patch)
    if not story and source not in ("user", "failure"):
        story = _by_another_loop(context, brief, found.commit, patch)
    return found.rejects("duplicate", f"This change {story}.") if story else found.passes()


def _refused(context: Context, patch: bytes) -> str | None:
    edits = edits_of(patch)
    for loop in (context.loop, *neighbours(context.loop, context.definition.base)):
        if refusal := refusal_like(loop, edits):
            return f"repeats a change of the loop {loop.name}, which {refusal.story}"
    return None


def _by_another_loop(context: Context, brief: Brief, commit: str, patch: bytes) -> str | None:
    repo, edits, undone = context.repo, edits_of(patch), edits_of(patch, undone=True)
    paths = {change.path for change in repo.changes(brief.baseline.commit, commit)}
    for loop in neighbours(context.loop, context.definition.base):
        for landing in standing_landings(loop):
            assert landing.baseline and landing.commit
            if paths.isdisjoint(landing.files) or repo.absent([landing.commit]):
                continue
            theirs = edits_of(repo.patch(landing.baseline, landing.commit))
            if edits and edits <= theirs:
                return f"was made already by {loop.name}, in iteration {landing.iteration}"
            if theirs and theirs <= undone:
                return f"undoes iteration {landing.iteration} of {loop.name}"
    return None


def circumstances(digest: str, brief: Brief) -> str:
    """Under another definition, or for another task, the same change may be right."""
    return f"{digest} {brief.task_id}"
