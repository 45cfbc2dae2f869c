"""Reading the queue from git: the commits that a loop's branch has on top of its base."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from automaton.store.log import logged
from automaton.store.loop import Loop
from automaton.store.refusals import is_same_change
from automaton.system.git.repo import Author, Repo

if TYPE_CHECKING:
    from automaton.system.git.private import PrivateRepo

Mark = tuple[str, int]
"""`Iteration` or `Rollback`, and a number. It names a change, whichever commit holds it."""
REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_FIELDS = "%H%n%T%n%P%n%an%n%ae%n%ad%n%B"
_MOST_REMEMBERED = 2000


class Entry(Struct, frozen=True):
    commit: str
    tree: str
    parents: list[str]
    author: Author
    message: str
    marks: list[Mark]
    """One for a commit of the loop's, several for a squash, and none for a person's own."""

    @property
    def parent(self) -> str:
        return self.parents[0]

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]

    @property
    def iteration(self) -> int | None:
        return self._number("Iteration")

    @property
    def rollback(self) -> int | None:
        return self._number("Rollback")

    def _number(self, kind: str) -> int | None:
        return self.marks[0][1] if [mark[0] for mark in self.marks] == [kind] else None

    def reverts(self, other: "Entry") -> bool:
        if self.rollback:
            return self.rollback == other.iteration
        return other.commit in REVERTS.findall(self.message)


def made_by(loop: Loop) -> tuple[str, ...]:
    """The options with which git finds this loop's commits, and not those of `NAME-2`."""
    return "--extended-regexp", f"--grep=^ *Automaton-Loop: {loop.name.replace('.', '[.]')}$"


def commits(repo: Repo, loop: Loop, revisions: Iterable[str], *options: str) -> list[Entry]:
    """What `git log` finds, oldest first."""
    shape = ("-z", "--topo-order", "--reverse", "--no-show-signature", "--date=raw")
    query = ("log", *shape, f"--format={_FIELDS}", *options, "--ignore-missing", "--stdin")
    listed = repo.git(*query, stdin="\n".join([*revisions, ""]).encode()).out
    mark = rf"(?m)^ *Automaton-Loop: {re.escape(loop.name)}\s+"
    mark += r"Automaton-(Iteration|Rollback): (\d{1,9})$"
    found = []
    for text in filter(None, listed.split("\0")):
        commit, tree, parents, name, email, date, message = text.split("\n", 6)
        marks = [(kind, int(number)) for kind, number in re.findall(mark, message)]
        found.append(
            Entry(commit, tree, parents.split(), Author(name, email, date), message, marks)
        )
    return found


def marks_in(entries: Iterable[Entry]) -> set[Mark]:
    return {mark for entry in entries for mark in entry.marks}


def reverted_by(repo: Repo, loop: Loop, entries: list[Entry]) -> list[Entry]:
    named = [commit for entry in entries for commit in REVERTS.findall(entry.message)]
    return commits(repo, loop, named, "--no-walk") if named else []


def read_queue(
    repo: "PrivateRepo", loop: Loop, base_name: str, tip: str, *bases: str | None
) -> list[Entry]:
    """The changes on `tip`, oldest first. Nothing is one that has ever been on the base branch.

    So a commit that the user has amended or reset away does not come back with the loop's work.
    """
    span = [tip, *(f"^{base}" for base in bases if base)]
    found = commits(repo, loop, span)
    if merges := [entry for entry in found if len(entry.parents) > 1]:
        found = _without_merged_base(repo, loop, base_name, span, merges)
    return never_on_base(repo, loop, base_name, [e for e in found if len(e.parents) == 1])


def never_on_base(
    repo: "PrivateRepo", loop: Loop, base_name: str, found: list[Entry]
) -> list[Entry]:
    """Leaves out each commit of a person's that the base branch's reflog leads to."""
    if not (others := [entry.commit for entry in found if not entry.marks]):
        return found
    walk = ("--walk-reflogs", f"--max-count={_MOST_REMEMBERED}", repo.project.ref(base_name), "--")
    earlier = repo.project.git("rev-list", *walk, check=False).out.split()
    span = [*others, *(f"^{commit}" for commit in earlier)]
    never = {entry.commit for entry in commits(repo.project, loop, span)}
    never |= {*repo.project.absent(others)}
    return [entry for entry in found if entry.marks or entry.commit in never]


def _without_merged_base(
    repo: Repo, loop: Loop, base_name: str, span: list[str], merges: list[Entry]
) -> list[Entry]:
    """The first release merged the base into the branch, and so may a person."""
    tip, subject = span[0], f"Merge branch '{base_name}' into {loop.branch}"
    for merge in (merge for merge in merges if merge.subject == subject):
        # A merge that left the branch level with the base shows that all before it was taken.
        is_level = repo.tree(merge.parents[-1]) == merge.tree
        span = [*span, f"^{merge.commit if is_level else merge.parents[-1]}"]
    found = commits(repo, loop, span, "--no-merges")
    # The commits on which the branch began were the base's. They stay if it has all their work.
    first = next((index for index, entry in enumerate(found) if entry.marks), 0)
    intact = (repo.tree(tip), list[str]())
    begun = [e for e in found[:first] if e.parents and repo.pick(tip, e.commit, e.parent) == intact]
    return begun + found[first:]


def is_own(repo: Repo, loop: Loop, entry: Entry) -> bool:
    """Whether it is as the loop made it. An amended copy keeps the trailers, so the log decides."""
    if not entry.iteration:
        return entry.rollback is not None
    # Without a record, it is from a deleted loop of the same name.
    if not (record := logged(loop, entry.iteration)) or record.commit == entry.commit:
        return True
    if not record.commit or not record.baseline or repo.absent([record.commit, entry.commit]):
        return False
    made = repo.patch(record.baseline, record.commit)
    return is_same_change(made, repo.patch(entry.parent, entry.commit))
