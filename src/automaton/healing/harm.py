"""Landings that are known to do harm, written down until they have been rolled back.

Only the holder of the tick's lock moves the branch. Whoever finds harm meanwhile, or is killed
before acting on it, leaves it here.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from automaton.errors import AutomatonError
from automaton.queue.gating import merge_if_asked
from automaton.queue.rollback import Postponed, roll_back
from automaton.store.healing import HARM
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import POSITION, halt
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.workspaces.context import Context

Holding = Callable[[Loop], AbstractContextManager[Scope]]
"""Takes the tick's lock or raises `Busy`. It lives a layer above, so it is passed in."""


def awaiting_rollback(loop: Loop) -> dict[int, str]:
    """Why each is wanted, by the number of its iteration."""
    return loop.store.read(HARM).why


def demand_rollback(loop: Loop, number: int, why: str) -> None:
    with loop.store.editing(HARM) as harm:
        harm.why.setdefault(number, redact(why))


def undo_harm(context: Context) -> Iteration | None:
    """Make the rollbacks that wait, and return the last one. The caller holds the tick's lock.

    One that cannot be made halts the loop and raises. One that is `Postponed` goes on waiting.
    """
    loop, record = context.loop, None
    for number, why in sorted(awaiting_rollback(loop).items(), reverse=True):
        try:
            if find_iteration(loop, number).outcome == "landed":
                context.log.say(f"Rolling back iteration {number}")
                record = roll_back(context, number, why)
            elif (tip := context.repo.tip(loop.branch)) and tip == loop.store.read(POSITION).tip:
                # A kill may have come between the revert and its way to the base branch.
                merge_if_asked(context, tip)
        except Postponed:
            raise
        except AutomatonError as error:
            halt(loop, f"{error}\nWhy it has to go: {why}")
            _settled(loop, number)
            raise
        _settled(loop, number)
    return record


def _settled(loop: Loop, number: int) -> None:
    with loop.store.editing(HARM) as harm:
        harm.why.pop(number, None)
