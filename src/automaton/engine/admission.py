"""Whether a tick may work: the loop's status, the time and the user's approval."""

import time
from datetime import datetime

from automaton.engine import journal
from automaton.errors import AutomatonError
from automaton.loops.context import Context, Say
from automaton.loops.definition import Definition
from automaton.loops.due import Trigger, due_at
from automaton.loops.loop import Loop
from automaton.loops.records import Ended, Failure, Iteration, Skip, Verdict
from automaton.loops.state import editing_state, load_state
from automaton.loops.trust import approval, is_trusted
from automaton.system.scope import Scope

LOCKED = Iteration(outcome="skipped", reason="locked", detail="Another tick is running.")


def enter(
    loop: Loop,
    definition: Definition,
    trigger: Trigger,
    scope: Scope,
    say: Say,
    run: str | None = None,
) -> Context | Iteration:
    """The context in which the tick works, or the record of why it does not."""
    try:
        admit(loop, definition, trigger, time.time())
        return Context.open(loop, definition, scope, say, run)
    except Ended as ended:
        return journal.turn_away(loop, definition, ended.verdict)
    except AutomatonError as error:
        return journal.turn_away(loop, definition, Verdict("failed", "setup", str(error)))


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
