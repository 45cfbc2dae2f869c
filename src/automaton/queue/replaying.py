"""Working out what the queue is on another base. It makes commits, and moves no ref."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from automaton.queue.entries import Entry, commits, marks_in, reverted_by
from automaton.store.loop import Loop
from automaton.system.git.repo import Repo
from automaton.system.text import listing

_SQUASH_SEARCH = 200


@dataclass
class Line:
    """A base and the changes that fit on it, and what became of the others."""

    base: str
    kept: list[tuple[Entry, str]] = field(default_factory=list)
    """Each with its commit here, which is a copy unless it was in the right place already."""
    taken: list[Entry] = field(default_factory=list)
    """The base has these."""
    unfit: list[tuple[Entry, str]] = field(default_factory=list)
    """Each with the reason, which completes "It ..."."""
    unsigned: str | None = None
    """The signer's words, if a copy should have been signed."""

    @property
    def commits(self) -> list[str]:
        return [self.base, *(commit for _, commit in self.kept)]

    @property
    def tip(self) -> str:
        return self.commits[-1]


def untaken(repo: Repo, loop: Loop, base: str, entries: list[Entry]) -> list[Entry]:
    """Leaves out what the base has got as a copy or in a squash, whatever happened to it since."""
    if not entries or entries[0].parent == base:
        return entries
    news = commits(repo, loop, [base, f"^{entries[0].parent}"], "--no-merges")
    marks = marks_in(news)
    known = set(_patch_ids(repo, [entry.commit for entry in news[-_SQUASH_SEARCH:]]).values())
    alone = _patch_ids(repo, [entry.commit for entry in entries])
    together = _patch_ids(
        repo, [f"{e.commit} {entries[0].parent}" for e in entries[-_SQUASH_SEARCH:]]
    )
    squashed = [index for index, entry in enumerate(entries) if together.get(entry.commit) in known]
    left = [
        entry
        for entry in entries[max(squashed, default=-1) + 1 :]
        if alone.get(entry.commit) not in known and not (entry.marks and marks >= {*entry.marks})
    ]
    # A squash among other lines has another patch id, and after its revert no other trace.
    for undone in reverted_by(repo, loop, news):
        if undone in news and not undone.marks:
            had = replay(repo, undone.commit, left, sign=False).taken
            left = [entry for entry in left if entry not in had]
    return left


def _patch_ids(repo: Repo, lines: list[str]) -> dict[str, str]:
    """By commit. A line is a commit, and may go on to name another parent for it."""
    asked = "".join(f"{line}\n" for line in lines).encode()
    patches = repo.git("diff-tree", "--stdin", "-p", "--full-index", stdin=asked).stdout
    words = repo.git("patch-id", "--stable", stdin=patches).out.split()
    return dict(zip(words[1::2], words[::2], strict=True))


def cancelled(entries: list[Entry]) -> list[Entry]:
    """Leaves out each change that was reverted before the base had it, and its revert."""
    left: list[Entry] = []
    for entry in entries:
        if undone := next((earlier for earlier in left if entry.reverts(earlier)), None):
            left.remove(undone)
        else:
            left.append(entry)
    return left


def replay(
    repo: Repo, base: str, entries: list[Entry], left_out: Mapping[str, str] = {}, sign: bool = True
) -> Line:
    """`left_out` gives the reason for each commit that is known not to fit."""
    line, squashed = Line(base), None
    for index, entry in enumerate(entries):
        if entry.commit in left_out:
            line.unfit.append((entry, left_out[entry.commit]))
            continue
        if entry.parent == line.tip:
            line.kept.append((entry, entry.commit))
            continue
        tree, conflicts = repo.pick(line.tip, entry.commit, entry.parent)
        if conflicts and squashed is None:
            squashed = _squashed(repo, base, entries, index)
        if index < (squashed or 0) or (not conflicts and tree == repo.tree(line.tip)):
            line.taken.append(entry)
        elif conflicts:
            line.unfit.append((entry, f"conflicts with other work in {listing(conflicts)}"))
        else:
            message = _with_origin(entry, origin_of(entry, entries))
            copy = repo.commit(tree, [line.tip], message, sign and not line.unsigned, entry.author)
            line.kept.append((entry, copy.id))
            line.unsigned = line.unsigned or copy.unsigned
    return line


def _squashed(repo: Repo, base: str, entries: list[Entry], start: int) -> int:
    """How many of the first the base has together, where one alone is overwritten by the next."""
    for index in range(min(len(entries), start + _SQUASH_SEARCH) - 1, start, -1):
        if repo.pick(base, entries[index].commit, entries[0].parent) == (repo.tree(base), []):
            return index + 1
    return 0


def origin_of(entry: Entry, entries: list[Entry]) -> str:
    """The commit of the base branch on which the queue stood when it had this entry."""
    parents = {each.commit: each.parent for each in entries}
    commit = entry.parent
    while commit in parents:
        commit = parents[commit]
    return commit


def _with_origin(entry: Entry, base: str) -> str:
    """The evidence in a message is not measured again, so it says where it was."""
    if not entry.iteration or "\nMeasured-On: " in entry.message:
        return entry.message
    return re.sub(
        r"(?m)^(?=Automaton-Loop: )", f"Measured-On: {base[:12]}\n", entry.message, count=1
    )


def line_up(
    repo: Repo,
    loop: Loop,
    base: str,
    entries: list[Entry],
    left_out: Mapping[str, str] = {},
    sign: bool = True,
) -> Line:
    """The queue that `entries` make on `base`."""
    left = untaken(repo, loop, base, entries)
    if cancelled(left) != left:
        # A revert has to stay if the base has its change, in whatever form.
        had = replay(repo, base, left, sign=False).taken
        left = [entry for entry in left if entry not in had]
    line = replay(repo, base, cancelled(left), left_out, sign)
    line.taken += [entry for entry in entries if entry not in left]
    return line
