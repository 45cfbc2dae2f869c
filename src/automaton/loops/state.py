"""`.state.loop`: where a loop stands now."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.records import Cost, Iteration, sum_costs
from automaton.loops.spare import restore, spare_folder, write_with_spare
from automaton.system.files import locked

Status = Literal["running", "paused", "halted", "done"]
# No limit resets later than this, so a longer wait was set by a clock that was wrong.
_LONGEST_WAIT = 32 * 86400


class Landing(Struct, frozen=True):
    """A move of the loop's branch that is about to be made, and what to record once it is."""

    commit: str
    record: Iteration


class State(store.Stored):
    """Times are seconds since the epoch."""

    status: Status = "running"
    reason: str | None = None
    """Why it halted, with the remedy."""
    last_iteration: int = 0
    in_flight: Iteration | None = None
    """What to record if the tick that is working on it gets killed."""
    landing: Landing | None = None
    failures: int = 0
    stall: int = 0
    rollbacks: int = 0
    last_tick: float | None = None
    last_scheduled: float | None = None
    recent_starts: list[float] = []
    due_at: float = 0
    """Before this, a scheduled tick has nothing to do."""
    wait_until: float = 0
    wait_reason: str | None = None
    """The reason with which ticks are skipped until `wait_until`."""
    followed: str | None = None
    """The last commit of the base branch that the loop's branch took in."""
    origin: str | None = None
    """The first baseline since then: guards and totals start here."""
    exhausted: str | None = None
    """The baseline and definition on which the agent has run out of things to try."""

    def halt(self, reason: str) -> None:
        """A pause is the user's, and stays."""
        if self.status != "paused":
            self.status, self.reason = "halted", reason


def state_file(loop: Loop) -> Path:
    return loop.folder / ".state.loop"


def load_state(loop: Loop) -> State:
    """A damaged file may have said `paused`, so it reads as halted until the user decides."""
    try:
        found = store.read(state_file(loop), State)
        state = found or store.read_cache(spare_folder(loop) / ".state.loop", State) or State()
    except store.Damaged as error:
        remedy = f"No history is lost. Go on with {loop.command('resume-loop')}."
        return State(status="halted", reason=f"{error.cause} {remedy}")
    if state.wait_until > time.time() + _LONGEST_WAIT:
        state.wait_until = 0
    return state


@contextmanager
def editing_state(loop: Loop) -> Iterator[State]:
    """Every change starts from the file, so a pause given during a tick survives that tick."""
    with locked(loop.private / "state.lock"):
        restore(loop)
        state = load_state(loop)
        yield state
        write_with_spare(loop, state_file(loop), state)


def add_cost(loop: Loop, cost: Cost | None) -> None:
    """Count toward the iteration in flight, whichever candidate or role it was for."""
    with editing_state(loop) as state:
        if cost and (draft := state.in_flight):
            state.in_flight = replace(draft, cost=sum_costs([draft.cost, cost]))
