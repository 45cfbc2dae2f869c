"""A tick, top to bottom."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from automaton import paths
from automaton.engine import journal
from automaton.engine.admission import LOCKED, enter, plan_next
from automaton.engine.iteration import iterate
from automaton.engine.stale_locks import clear_stale_locks
from automaton.healing.tending import after_iteration, before_iteration
from automaton.loops.context import Say
from automaton.loops.due import Trigger
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Iteration
from automaton.loops.spare import end_restoring, keep_spare
from automaton.outbound.delivery import deliver
from automaton.system.awake import awake
from automaton.system.files import Busy
from automaton.system.scope import Scope


def tick(loop: Loop, trigger: Trigger = "manual", say: Say = lambda _: None) -> Iteration:
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(holding(loop))
        except Busy:
            return LOCKED
        return step(loop, scope, trigger, say)


@contextmanager
def holding(loop: Loop, wait: float = 0) -> Iterator[Scope]:
    """Be the only one at work on the loop, with whatever a killed tick left cleared up."""
    with loop.locked(wait), loop.at_work(), awake(), Scope(loop.private).active() as scope:
        end_restoring(loop)
        journal.recover(loop, load_definition(loop))
        clear_stale_locks(loop, scope)
        try:
            yield scope
        finally:
            keep_spare(loop)


def step(loop: Loop, scope: Scope, trigger: Trigger, say: Say, run: str | None = None) -> Iteration:
    """All of a tick but its lock, so that a run can hold that across its iterations."""
    definition = load_definition(loop)
    context = enter(loop, definition, trigger, scope, say, run)
    if isinstance(context, Iteration):
        result = context
    else:
        result = before_iteration(context) or after_iteration(context, iterate(context))
        if trigger == "scheduled" and loop.project == paths.installation():
            from automaton.install.self_made import release_in_passing

            release_in_passing(context)
    plan_next(loop, definition, time.time())
    deliver(loop, definition, scope, say)
    return result
