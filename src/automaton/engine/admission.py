"""Whether a tick may work: the loop's status, the time and the user's approval."""

from datetime import datetime

from automaton.loops.definition import Definition
from automaton.loops.due import Trigger, due_at
from automaton.loops.loop import Loop
from automaton.loops.records import Failure, Skip
from automaton.loops.state import editing_state, load_state
from automaton.loops.trust import approval, is_trusted


def admit(loop: Loop, definition: Definition, trigger: Trigger, now: float) -> None:
    """Raise the reason for which this tick does nothing, if there is one."""
    state = load_state(loop)
    if state.status == "paused":
        raise Skip("paused", f"Go on with {loop.command('resume-loop')}.")
    if state.status != "running":
        raise Skip(state.status, state.reason or "The metric has reached its target.")
    if now < state.wait_until:
        raise Skip(state.wait_reason or "not-due", f"It waits until {_clock(state.wait_until)}.")
    if trigger != "manual" and now < (due := due_at(definition, state, now, trigger)):
        raise Skip("not-due", f"It is due at {_clock(due)}.")
    with editing_state(loop) as state:
        state.last_tick = now
        if trigger == "scheduled":
            state.last_scheduled = now
    if not is_trusted(loop, definition):
        cause = "has changed since you approved it" if approval(loop) else "is not approved yet"
        raise Failure(
            "untrusted",
            f"The definition {cause}.\nRead and approve it with {loop.command('trust-loop')}.",
        )


def plan_next(loop: Loop, definition: Definition, now: float) -> None:
    """Note when the next scheduled tick is due, so that earlier ones can leave at once."""
    with editing_state(loop) as state:
        state.due_at = due_at(definition, state, now, "scheduled")


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"
