"""Which of the loop's commits the base branch does not have yet.

Git is asked once for each position of the two branches. After that the store has the answer, so
`--status` starts no process.
"""

import re
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.database import Cache
from automaton.store.loop import Loop
from automaton.store.state import POSITION
from automaton.system.files import git_dir_of

if TYPE_CHECKING:
    from automaton.system.git.private import PrivateRepo
    from automaton.system.git.repo import Repo

_ITERATION = re.compile(r"^\s*Automaton-Loop: (\S+)\s+Automaton-Iteration: (\d+)", re.MULTILINE)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")


class Unmerged(Struct, frozen=True):
    commit: str
    subject: str
    iteration: int | None
    """None for a revert, and for a commit that a person put on the branch."""


_COUNT = Cache("unmerged", int)


def made_by(loop: Loop) -> tuple[str, ...]:
    """The options with which git finds this loop's commits, and not those of `NAME-2`."""
    return "--extended-regexp", f"--grep=^ *Automaton-Loop: {loop.name.replace('.', '[.]')}$"


def unmerged(repo: "PrivateRepo", loop: Loop, base: str) -> list[Unmerged]:
    """Oldest first. Left out: what the base took as a copy or a squash, and what was reverted."""
    ours, tip = repo.tip(base), repo.tip(loop.branch)
    if not ours or not tip or not (log := _log(repo, f"{ours}..{tip}")):
        return []
    if repo.merge(ours, tip) == (repo.tree(ours), []):
        return []
    everyones = _since_last_level(repo, log)
    # Others' commits on the branch may be ones that the user has since amended on the base.
    own = [entry for entry in everyones if "\nAutomaton-Loop: " in entry[1]]
    if not own:
        followed = loop.store.read(POSITION).followed or ours
        own = [entry for entry in everyones if not repo.contains(followed, entry[0])]
    if not own:
        return []
    since = (*made_by(loop), ours, f"^{own[0][0]}")
    taken = set(_ITERATION.findall(repo.ask("log", "--no-show-signature", "--format=%B", *since)))
    found: dict[str, Unmerged] = {}
    for commit, message in own:
        reverts = _REVERTS.search(message)
        if reverts and found.pop(reverts[1], None):
            continue
        marks = [] if reverts else _ITERATION.findall(message)[-1:]
        if not taken.intersection(marks):
            number = next((int(n) for name, n in marks if name == loop.name), None)
            found[commit] = Unmerged(commit, message.partition("\n")[0], number)
    return list(found.values())


def _log(repo: "Repo", span: str) -> list[list[str]]:
    """The id, tree, parents and message of each commit, newest first."""
    options = ("-z", "--topo-order", "--no-show-signature", "--format=%H%n%T%n%P%n%B")
    entries = repo.git("log", *options, span, "--").out.split("\0")
    return [entry.split("\n", 3) for entry in entries if entry]


def _since_last_level(repo: "Repo", log: list[list[str]]) -> list[tuple[str, str]]:
    """A merge that left the branch level with the base shows that all before it was taken."""
    own = []
    for commit, tree, parents, message in log:
        if " " not in parents:
            own.append((commit, message))
        elif repo.tree(parents.split()[-1]) == tree:
            break
    return own[::-1]


def count_unmerged(loop: Loop, base: str) -> int:
    if (count := loop.store.cached(_COUNT, stamp := _stamp(loop, base))) is None:
        from automaton.store.repository import open_repository

        count = len(unmerged(open_repository(loop), loop, base))
        with suppress(AutomatonError, OSError):
            loop.store.cache(_COUNT, count, stamp)
    return count


def _stamp(loop: Loop, base: str) -> str:
    """Changes whenever either branch may have moved, however git stores its refs."""
    folder = git_dir_of(loop.project)
    facts = [base]
    for branch in (base, loop.branch):
        ref = folder / "refs" / "heads" / branch
        facts.append(ref.read_bytes().hex() if ref.is_file() else "")
    for table in (folder / "packed-refs", folder / "reftable" / "tables.list"):
        if table.is_file():
            facts.append(f"{table.stat().st_ino}.{table.stat().st_mtime_ns}")
    return " ".join(facts)
