"""Waiting out a provider's usage limit or overload, neither of which is the loop's failure."""

import time
from datetime import datetime
from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.records import Skip
from automaton.loops.state import State, editing_state, load_state

_FIRST_SECONDS = 60
_LONGEST_SECONDS = 3600
# Limits run for a week at most, so a later reset is a misreading. Asking again costs nothing.
_LONGEST_RESET = 8 * 86400


class Refusals(store.Stored):
    in_a_row: int = 0


def back_off(refusals: int) -> float:
    """The wait after so many refusals in a row that named no time."""
    return float(min(_FIRST_SECONDS * 2 ** min(refusals - 1, 10), _LONGEST_SECONDS))


def wait(loop: Loop, reason: str, cause: str, resets: float | None, now: float) -> Skip:
    """Have ticks skipped until `resets`, or for a back-off, and return this call's ending."""
    with editing_state(loop) as state:
        if resets and resets > now:
            state.wait_until = max(state.wait_until, min(resets, now + _LONGEST_RESET))
        elif state.wait_until <= now:  # Else another candidate has just been refused too.
            count = (store.read_cache(_file(loop), Refusals) or Refusals()).in_a_row + 1
            store.write(_file(loop), Refusals(count))
            state.wait_until = now + back_off(count)
        state.wait_reason = reason
    return Skip(reason, f"{cause}\n{_until(loop, state)}")


def require_no_wait(loop: Loop) -> None:
    """A wait that began during this tick holds for the tick's later calls too."""
    state = load_state(loop)
    if state.wait_reason in ("usage-limit", "overloaded") and time.time() < state.wait_until:
        raise Skip(state.wait_reason, _until(loop, state))


def forget_refusals(loop: Loop) -> None:
    _file(loop).unlink(missing_ok=True)


def _until(loop: Loop, state: State) -> str:
    until = datetime.fromtimestamp(state.wait_until)
    return f"It waits until {until:%Y-%m-%d %H:%M}, or for {loop.command('resume-loop')}."


def _file(loop: Loop) -> Path:
    return loop.private / "refusals.json"
