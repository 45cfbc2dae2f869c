"""The commits that wait to be merged. Git is asked once for each position of the branches."""

from contextlib import suppress

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.queue.unmerged import branches_stamp, unmerged
from automaton.store.database import Cache
from automaton.store.loop import Loop
from automaton.system.text import one_line


class Waiting(Struct, frozen=True):
    commit: str
    subject: str
    iteration: int | None
    """The one whose change it holds, or reverts. None for a person's commit."""
    is_revert: bool = False

    @property
    def name(self) -> str:
        """That of a change stays the same when the branch is rebuilt."""
        return f"{'r' * self.is_revert}{self.iteration}" if self.iteration else self.commit


_WAITING = Cache("waiting", list[Waiting])


def position_of(loop: Loop, base: str) -> str:
    return branches_stamp(loop, base)


def waiting_commits(loop: Loop, base: str) -> list[Waiting]:
    """Oldest first."""
    if (found := loop.store.cached(_WAITING, position := position_of(loop, base))) is None:
        from automaton.store.repository import open_repository

        found = [
            Waiting(e.commit, one_line(e.subject), e.iteration or e.rollback, bool(e.rollback))
            for e in unmerged(open_repository(loop), loop, base)
        ]
        with suppress(AutomatonError, OSError):
            loop.store.cache(_WAITING, found, position)
    return found
