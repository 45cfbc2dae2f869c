"""Finding out from git which of the loop's changes the user has taken back."""

from automaton.queue.entries import REVERTS, Entry, commits, marks_in
from automaton.queue.replaying import Line, replay, untaken
from automaton.store.log import standing_landings
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import Position
from automaton.system.git.repo import Repo

_MOST_COMPARED = 30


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
    removed = marks_in(commits(repo, loop, [was.followed, f"^{line.base}"])) - marks_in(news)
    if named := [commit for entry in news for commit in REVERTS.findall(entry.message)]:
        removed |= marks_in(commits(repo, loop, named, "--no-walk"))
    touched = {change.path for change in repo.changes(was.followed, line.base)}
    just_taken = {entry.iteration for entry in line.taken}
    doubtful = [e for e in merged if e.iteration in just_taken or touched.intersection(e.files)]
    earlier = list(filter(None, (was.followed, was.tip)))
    found = set()
    for landing in merged:
        is_named = ("Iteration", landing.iteration) in removed
        if not (is_named or landing in doubtful[-_MOST_COMPARED:]):
            continue
        if repo.absent([landing.commit or ""]) or (has := _has(repo, line.base, landing)):
            continue
        if is_named or (has is False and any(_has(repo, commit, landing) for commit in earlier)):
            found.add(landing.iteration or 0)
    return found


def _has(repo: Repo, commit: str, landing: Iteration) -> bool | None:
    """None if its lines have become something else."""
    assert landing.commit and landing.baseline
    tree, conflicts = repo.pick(commit, landing.commit, landing.baseline)
    return None if conflicts else tree == repo.tree(commit)
