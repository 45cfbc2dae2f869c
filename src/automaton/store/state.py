"""Where a loop stands now. Times are seconds since the epoch."""

import time
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Cost, Iteration, sum_costs

Status = Literal["running", "paused", "halted", "done"]
# No limit resets later than this, so a longer wait was set by a clock that was wrong.
_LONGEST_WAIT = 32 * 86400


class State(Struct):
    """Whether the loop may work, and the streaks that decide it."""

    status: Status = "running"
    reason: str | None = None
    """Why it halted, with the remedy."""
    failures: int = 0
    stall: int = 0
    rollbacks: int = 0
    exhausted: str | None = None
    """The baseline and definition on which the agent has run out of things to try."""
    waiting_for: str | None = None
    """What keeps a running loop from its work. It goes on by itself once that has come."""
    waiting_since: float | None = None
    remedy: str | None = None
    """What ends the wait, where only the user can."""
    looked_at: str | None = None
    """What the latest tick looked at, if it found nothing to do."""

    def halt(self, reason: str) -> None:
        """A pause is the user's, and stays."""
        if self.status != "paused":
            self.status, self.reason = "halted", reason


class Timing(Struct):
    last_tick: float | None = None
    last_scheduled: float | None = None
    recent_starts: list[float] = []
    due_at: float = 0
    """Before this, a scheduled tick has nothing to do."""
    wait_until: float = 0
    wait_reason: str | None = None
    """The reason with which ticks are skipped until `wait_until`."""
    refusals: int = 0
    """How many calls in a row the agent's provider has turned away."""
    bad_tries: int = 0
    """How many iterations in a row broke a gate or a seal, or ran out of time."""
    deliver_at: float | None = None
    """When a digest, a halt or another try at a delivery has to be sent out."""

    def __post_init__(self) -> None:
        if self.wait_until > time.time() + _LONGEST_WAIT:
            self.wait_until = 0


class Landing(Struct, frozen=True):
    """A move of the loop's branch that is about to be made, and what to record once it is."""

    commit: str
    record: Iteration


class Journal(Struct):
    """Written ahead of the work."""

    last_iteration: int = 0
    in_flight: Iteration | None = None
    """What to record if the tick that is working on it gets killed."""
    landing: Landing | None = None
    unspent: int = 0
    """How many iterations found the base failing, and called no agent. They use up no budget."""


class Position(Struct):
    followed: str | None = None
    """The commit of the base branch on which the loop's branch is built."""
    origin: str | None = None
    """The first baseline since then: guards and totals start here."""
    tip: str | None = None
    """The loop's branch, as Automaton last left it."""
    is_line: bool = False
    """Whether that is known to have no merge commits, which the first release made."""


STATE = Document("record/state", State)
TIMING = Document("local/timing", Timing)
JOURNAL = Document("record/journal", Journal)
POSITION = Document("record/position", Position)
IN_VIEW: tuple[Document[Any], ...] = (STATE, JOURNAL, TIMING, POSITION)
"""What `.state.loop` shows, as one object."""


def load_state(loop: Loop) -> State:
    return loop.store.read(STATE)


def halt(loop: Loop, reason: str) -> None:
    """The next scheduled tick sends the news out, if nothing does so sooner."""
    with loop.store.editing(STATE) as state, loop.store.editing(TIMING) as timing:
        state.halt(reason)
        timing.deliver_at = 0


def change_status(loop: Loop, old: Status, new: Status) -> None:
    with loop.store.editing(STATE) as state:
        if state.status == old:
            state.status = new


def add_cost(loop: Loop, cost: Cost | None) -> None:
    """Count toward the iteration in flight, whichever candidate or role it was for."""
    with loop.store.editing(JOURNAL) as journal:
        if cost and (draft := journal.in_flight):
            journal.in_flight = replace(draft, cost=sum_costs([draft.cost, cost]))
