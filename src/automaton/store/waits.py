"""What a running loop waits for. A wait ends by itself, where a halt needs the owner."""

from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import STATE

ROOM = "you to take or drop some of the changes that wait"
RED_BASE = "the base branch to pass its gates"
_CAUSES: dict[str | None, str] = {
    "baseline": RED_BASE,
    "agent": "the agent to work again",
    "timeout": "the agent to answer in time",
    "auth": "the agent to be logged in",
    "usage-limit": "the agent's usage limit to reset",
    "overloaded": "the agent's provider to answer",
    "budget": "its budget to be renewed or raised",
    "untrusted": "your approval of its definition",
    "setup": "its setup to be mended",
    "checked-out": "its branch to be no longer checked out",
    "locked": "its branch to be free to move",
}


def note_wait(loop: Loop, tick: Iteration, is_full: bool, now: float) -> None:
    """A wait lasts for as long as no tick gets to work, whichever causes follow each other."""
    if tick.outcome == "interrupted" or tick.reason == "not-due":
        return
    cause = None
    if tick.outcome in ("failed", "skipped"):
        cause = ROOM if is_full and tick.reason == "nothing-to-do" else _CAUSES.get(tick.reason)
    with loop.store.editing(STATE) as state:
        state.waiting_for = cause
        state.remedy = tick.detail if tick.reason in ("locked", "checked-out") else None
        state.waiting_since = (state.waiting_since or now) if cause else None
