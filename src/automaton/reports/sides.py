"""Finding the two commits that show what some landings came to: one with them, and one without.

The later one is the branch as the last of them left it, less what has been taken back since. The
earlier one is the same with the landings undone. So a person's commits are in both, and count for
nothing, whenever they were made and in whatever order the changes were accepted.
"""

from itertools import chain

from automaton.queue import noticing
from automaton.queue.entries import commits, made_by, marks_in, read_queue
from automaton.queue.replaying import line_up
from automaton.reports.trend import Sides
from automaton.store.loop import Loop
from automaton.store.outcomes import when_logged
from automaton.store.records import Iteration
from automaton.store.state import POSITION
from automaton.system.git.private import PrivateRepo

_MOST_COMMITS = 20_000
_MOST_MERGES = 25


def find_sides(repo: PrivateRepo, loop: Loop, base: str, entries: list[Iteration]) -> Sides:
    landings = [e for e in entries if e.outcome in ("landed", "rolled-back") and e.commit]
    tip = repo.tip(loop.branch)
    on_branch = _trees(repo, [tip or repo.tip(base)], f"--max-count={_MOST_COMMITS}")
    own = chain.from_iterable((entry.baseline, entry.commit) for entry in landings)
    trees = _trees(repo, [*own], "--no-walk") | on_branch
    gone = _taken_back(repo, loop, base, tip)
    first = entries[0].iteration or 0
    landed_at = when_logged(loop, "landed", first)
    whole = [entry for entry in landings if entry.commit in trees and entry.baseline in trees]
    ordered = _in_order(whole, landed_at, list(on_branch))
    standing = [e for e in ordered if e.outcome == "landed" and e.iteration not in gone]
    if not standing:
        return Sides(gone=sorted(gone))

    state, latest = _State(repo, trees, standing[-1]), standing[-1]
    left_at = when_logged(loop, "rolled-back", first)
    late = {n for n, line in left_at.items() if line > landed_at.get(latest.iteration or 0, 0)}
    if left_at and tip:
        # `--apply --only` can put a change ahead of a revert that is older.
        beyond = marks_in(commits(repo, loop, [tip, f"^{latest.commit}"], *made_by(loop)))
        late |= {number for kind, number in beyond if kind == "Rollback"}
    for entry in reversed(ordered[: ordered.index(latest)]):
        if entry.iteration in late or entry.iteration in gone:
            state.undo([entry])
    last, counted = state.commit, list[Iteration]()
    for stretch in reversed(_stretches(standing, trees)):
        if not state.undo(stretch):
            break
        counted[:0] = stretch
    if not counted:
        return Sides(standing[0].baseline or "", last, gone=sorted(gone))
    like_first, like_last = (
        [commit for commit, tree in trees.items() if tree == wanted]
        for wanted in (repo.tree(state.commit), repo.tree(last))
    )
    return Sides(
        first=state.commit,
        last=last,
        trees=(repo.tree(state.commit), repo.tree(last)),
        is_made_up=not (state.commit in trees and last in trees),
        counted=[entry.iteration or 0 for entry in counted],
        is_partial=len(counted) < len(standing),
        gone=sorted(gone),
        like_first=like_first,
        like_last=like_last,
    )


class _State:
    """The files, as changes are undone. A commit is made up only if none has those files."""

    def __init__(self, repo: PrivateRepo, trees: dict[str, str], landing: Iteration) -> None:
        self._repo, self._trees, self._merges = repo, trees, 0
        self._known = {tree: commit for commit, tree in trees.items()}
        self.commit = landing.commit or ""

    def undo(self, stretch: list[Iteration]) -> bool:
        start, end, repo = stretch[0].baseline or "", stretch[-1].commit or "", self._repo
        if self._trees.get(self.commit) == self._trees[end]:
            self.commit = start
            return True
        if self._merges == _MOST_MERGES:
            return False
        self._merges += 1
        tree, conflicts = repo.undo(self.commit, end, start)
        if not conflicts and tree != repo.tree(self.commit):
            message = "A side of a report's measurement"
            self.commit = self._known.get(tree) or repo.commit(tree, [start], message, False).id
        return not conflicts


def _trees(repo: PrivateRepo, commits: list[str | None], how: str) -> dict[str, str]:
    """By commit, the newest first. A commit that the repository lacks is left out."""
    asked = "".join(f"{commit}\n" for commit in commits if commit).encode()
    options = ("--no-commit-header", "--format=%H %T", "--ignore-missing", "--stdin")
    words = repo.git("rev-list", how, *options, stdin=asked).out.split() if asked else []
    return dict(zip(words[::2], words[1::2], strict=True))


def _in_order(
    landings: list[Iteration], landed_at: dict[int, int], newest_first: list[str]
) -> list[Iteration]:
    """As the branch has them. One that is there only inside a squash keeps its place in the log."""
    depth = {commit: -index for index, commit in enumerate(newest_first)}
    logged = sorted(landings, key=lambda entry: landed_at.get(entry.iteration or 0, 0))
    held = iter(
        sorted((e for e in logged if e.commit in depth), key=lambda e: depth[e.commit or ""])
    )
    return [next(held) if entry.commit in depth else entry for entry in logged]


def _stretches(landings: list[Iteration], trees: dict[str, str]) -> list[list[Iteration]]:
    """In each, a change begins with the very files that the one before it left."""
    stretches: list[list[Iteration]] = []
    for entry in landings:
        if not stretches or trees[stretches[-1][-1].commit or ""] != trees[entry.baseline or ""]:
            stretches.append([])
        stretches[-1].append(entry)
    return stretches


def _taken_back(repo: PrivateRepo, loop: Loop, base_name: str, tip: str | None) -> set[int]:
    """What the user has reverted or removed with git, of which only the next tick tells the log."""
    was, base = loop.store.read(POSITION), repo.tip(base_name)
    if not base or (base, tip) == (was.followed, was.tip):
        return set()
    entries = read_queue(repo, loop, base_name, tip, base, was.followed) if tip else []
    line = line_up(repo, loop, base, entries, sign=False)
    removed = noticing.vanished(repo, loop, was, entries, line) if tip != was.tip else set()
    reverted = noticing.reverted_on_branch(entries)
    return removed | reverted | noticing.undone_on_base(repo, loop, was, line)
