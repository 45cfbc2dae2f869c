"""Which of the loop's commits the base branch does not have yet.

Git is asked once for each position of the two branches. After that the store has the answer, so
`--status` starts no process.
"""

from contextlib import suppress
from typing import TYPE_CHECKING

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.store.database import Cache
from automaton.store.loop import Loop
from automaton.store.shared.sharing import SHARING
from automaton.store.state import POSITION
from automaton.system.files import git_dir_of

if TYPE_CHECKING:
    from automaton.queue.entries import Entry
    from automaton.system.git.private import PrivateRepo

_COUNT = Cache("unmerged", int)


def unmerged(repo: "PrivateRepo", loop: Loop, base: str) -> "list[Entry]":
    """Oldest first. Left out: what the base took as a copy or a squash, and what was reverted."""
    from automaton.queue.entries import read_queue
    from automaton.queue.replaying import line_up

    if not (ours := repo.tip(base)) or not (tip := repo.tip(loop.branch)):
        return []
    entries = read_queue(repo, loop, base, tip, ours, loop.store.read(POSITION).followed)
    line = line_up(repo, loop, ours, entries, sign=False)
    waiting = {entry.commit for entry, _ in (*line.kept, *line.unfit)}
    return [entry for entry in entries if entry.commit in waiting]


def is_full(loop: Loop, definition: Definition) -> bool:
    most = definition.limits.waiting
    return bool(most and definition.base and count_unmerged(loop, definition.base) >= most)


def count_unmerged(loop: Loop, base: str) -> int:
    if (count := loop.store.cached(_COUNT, stamp := branches_stamp(loop, base))) is None:
        from automaton.store.repository import open_repository

        count = len(unmerged(open_repository(loop), loop, base))
        with suppress(AutomatonError, OSError):
            loop.store.cache(_COUNT, count, stamp)
    return count


def branches_stamp(loop: Loop, base: str) -> str:
    """Changes whenever either branch may have moved, however git stores its refs."""
    folder = git_dir_of(loop.project)
    facts = [base]
    names = {branch: f"refs/heads/{branch}" for branch in (base, loop.branch)}
    for name in (names | loop.store.read(SHARING).branches(loop)).values():
        ref = folder / name
        facts.append(ref.read_bytes().hex() if ref.is_file() else "")
    for table in (folder / "packed-refs", folder / "reftable" / "tables.list"):
        if table.is_file():
            facts.append(f"{table.stat().st_ino}.{table.stat().st_mtime_ns}")
    return " ".join(facts)
