"""A tick, top to bottom."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from automaton import paths
from automaton.engine import journal
from automaton.engine.admission import admit, plan_next
from automaton.engine.iteration import iterate
from automaton.errors import AutomatonError
from automaton.healing.tending import after_iteration, before_iteration
from automaton.loops.context import Context, Say
from automaton.loops.due import Trigger
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Ended, Iteration, Verdict
from automaton.loops.spare import keep_spare
from automaton.outbound.delivery import deliver
from automaton.system.awake import awake
from automaton.system.files import Busy, locked
from automaton.system.scope import Scope


def tick(loop: Loop, trigger: Trigger = "manual", say: Say = lambda _: None) -> Iteration:
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(holding(loop))
        except Busy:
            return Iteration(outcome="skipped", reason="locked", detail="Another tick is running.")
        return step(loop, scope, trigger, say)


@contextmanager
def holding(loop: Loop, wait: float = 0) -> Iterator[Scope]:
    """Be the only one at work on the loop, with whatever a killed tick left cleared up."""
    with locked(loop.tick_lock, wait), awake(), Scope(loop.private).active() as scope:
        journal.recover(loop, load_definition(loop))
        try:
            yield scope
        finally:
            keep_spare(loop)


def step(loop: Loop, scope: Scope, trigger: Trigger, say: Say, run: str | None = None) -> Iteration:
    """All of a tick but its lock, so that a run can hold that across its iterations."""
    definition = load_definition(loop)
    try:
        admit(loop, definition, trigger, time.time())
        context = Context.open(loop, definition, scope, say, run)
    except Ended as ended:
        result = journal.turn_away(loop, definition, ended.verdict)
    except AutomatonError as error:
        result = journal.turn_away(loop, definition, Verdict("failed", "setup", str(error)))
    else:
        result = before_iteration(context) or after_iteration(context, iterate(context))
        if trigger == "scheduled" and loop.project == paths.installation():
            from automaton.install.self_made import release_in_passing

            release_in_passing(context)
    plan_next(loop, definition, time.time())
    deliver(loop, definition, scope, say)
    return result
