"""Finding out from git which of the loop's changes the user has taken back."""

import re

from automaton.queue.entries import Entry, commits, marks_in, reverted_by
from automaton.queue.replaying import Line, replay, untaken
from automaton.store.log import standing_landings
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.refusals import edits_of
from automaton.store.state import Position
from automaton.system.git.repo import Repo

_MOST_READ = 200
_COMMIT_LINE = re.compile(rb"(?m)^([0-9a-f]{40,64})\n")


def reverted_on_branch(entries: list[Entry]) -> set[int]:
    by_hand = [entry for entry in entries if not entry.marks]
    return {e.iteration for e in entries if e.iteration and any(r.reverts(e) for r in by_hand)}


def vanished(repo: Repo, loop: Loop, was: Position, entries: list[Entry], line: Line) -> set[int]:
    """Those that were waiting, and are nowhere now that somebody has moved the branch."""
    if not was.tip or not was.followed:
        return set()
    before, marks = (
        commits(repo, loop, [was.tip, f"^{was.followed}", f"^{line.base}"]),
        marks_in(entries),
    )
    missing = [entry for entry in before if entry.iteration and not marks >= {*entry.marks}]
    absent = replay(repo, line.tip, untaken(repo, loop, line.tip, missing), sign=False)
    return {entry.iteration or 0 for entry, _ in (*absent.kept, *absent.unfit)}


def undone_on_base(repo: Repo, loop: Loop, was: Position, line: Line) -> set[int]:
    """Those that the base branch had, and has lost to a revert, a reset or an edit by hand."""
    if not was.followed or was.followed == line.base or repo.absent([was.followed]):
        return set()
    waiting = {entry.iteration for entry, _ in (*line.kept, *line.unfit)}
    merged = [each for each in standing_landings(loop, last=2000) if each.iteration not in waiting]
    if not merged:
        return set()
    news = commits(repo, loop, [line.base, f"^{was.followed}"])
    lost = commits(repo, loop, [was.followed, f"^{line.base}"])
    reverted = reverted_by(repo, loop, news)
    marks = marks_in(lost) - marks_in(news) | marks_in(reverted)
    # A squash need not have the loop's trailers, so its lines have to tell what it held.
    # That a new commit removes the same line shows nothing: the user may have rewritten it.
    again = _edits_in(repo, lost and news, only=b"+")
    lines = _edits_in(repo, reverted) | (_edits_in(repo, lost) - again)
    undone = edits_of(repo.patch(was.followed, line.base), undone=True)
    touched = {change.path for change in repo.changes(was.followed, line.base)}
    just_taken = {entry.iteration for entry in line.taken}
    doubtful = [
        each
        for each in merged
        if each.iteration in just_taken
        or ("Iteration", each.iteration) in marks
        or touched.intersection(each.files)
    ]
    made = _edits(repo, [each.commit or "" for each in doubtful])
    earlier = list(filter(None, (was.followed, was.tip)))
    found = set()
    for landing in doubtful:
        if (edits := made.get(landing.commit or "")) is None:
            continue
        is_named = ("Iteration", landing.iteration) in marks or set() < edits <= lines
        may_be_undone = landing.iteration in just_taken or not edits or edits & undone
        if not (is_named or may_be_undone) or (has := _has(repo, line.base, landing)):
            continue
        if is_named or (has is False and any(_has(repo, commit, landing) for commit in earlier)):
            found.add(landing.iteration or 0)
    return found


def _edits_in(repo: Repo, entries: list[Entry], only: bytes = b"+-") -> set[str]:
    unmarked = [entry.commit for entry in entries if not entry.marks]
    return set[str]().union(*_edits(repo, unmarked[-_MOST_READ:], only).values())


def _edits(repo: Repo, wanted: list[str], only: bytes = b"+-") -> dict[str, set[str]]:
    """The changed lines of each of these commits that git still has, read in one go."""
    if not wanted:
        return {}
    absent = {*repo.absent(wanted)}
    asked = "".join(f"{commit}\n" for commit in wanted if commit not in absent).encode()
    options = ("--stdin", "-p", "--no-renames", "--no-ext-diff", "--no-textconv")
    parts = _COMMIT_LINE.split(repo.git("diff-tree", *options, stdin=asked).stdout)[1:]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {commit.decode(): edits_of(patch, only=only) for commit, patch in pairs}


def _has(repo: Repo, commit: str, landing: Iteration) -> bool | None:
    """None if its lines have become something else."""
    assert landing.commit and landing.baseline
    tree, conflicts = repo.pick(commit, landing.commit, landing.baseline)
    return None if conflicts else tree == repo.tree(commit)
