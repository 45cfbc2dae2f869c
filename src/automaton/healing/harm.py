"""Landings that are known to do harm, written down until they have been rolled back.

Only the holder of the tick's lock moves the branch. Whoever finds harm meanwhile, or is killed
before acting on it, leaves it here.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from automaton.engine.landing import merge_if_asked
from automaton.engine.rollback import Postponed, roll_back
from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.log import find_iteration
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.state import editing_state
from automaton.system.scope import Scope
from automaton.system.secrets import redact

Holding = Callable[[Loop], AbstractContextManager[Scope]]
"""Takes the tick's lock or raises `Busy`. It lives a layer above, so it is passed in."""


class _Harm(store.Stored):
    why: dict[int, str] = {}


def _file(loop: Loop) -> Path:
    return loop.private / "harm.json"


def awaiting_rollback(loop: Loop) -> dict[int, str]:
    """Why each is wanted, by the number of its iteration."""
    return (store.read(_file(loop), _Harm) or _Harm()).why


def demand_rollback(loop: Loop, number: int, why: str) -> None:
    with store.editing(_file(loop), _Harm) as harm:
        harm.why.setdefault(number, redact(why))


def undo_harm(context: Context) -> Iteration | None:
    """Make the rollbacks that wait, and return the last one. The caller holds the tick's lock.

    One that cannot be made halts the loop and raises. One that is `Postponed` goes on waiting.
    """
    loop, record = context.loop, None
    for number, why in sorted(awaiting_rollback(loop).items(), reverse=True):
        try:
            if find_iteration(loop, number).outcome == "landed":
                context.say(f"Rolling back iteration {number}")
                record = roll_back(context, number, why)
            elif tip := context.repo.tip(loop.branch):
                # A kill may have come between the revert and its way to the base branch.
                merge_if_asked(context, tip)
        except Postponed:
            raise
        except AutomatonError as error:
            with editing_state(loop) as state:
                state.halt(f"{error}\nWhy it has to go: {why}")
            _settled(loop, number)
            raise
        _settled(loop, number)
    return record


def _settled(loop: Loop, number: int) -> None:
    with store.editing(_file(loop), _Harm) as harm:
        harm.why.pop(number, None)
