"""Working on a loop from a verb, outside a tick."""

from collections.abc import Iterator
from contextlib import contextmanager

from automaton.cli.output import progress
from automaton.errors import AutomatonError, CommandFailed, OutOfTime
from automaton.forges.delivery import deliver
from automaton.iteration.admission import open_context
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import require_approval
from automaton.store.loop import Loop
from automaton.store.records import Ended
from automaton.system.files import Busy, locked, remove
from automaton.system.scope import Scope
from automaton.tick import holding
from automaton.workspaces.context import Context


@contextmanager
def at_work(loop: Loop, wait: float = 10) -> Iterator[Context]:
    """A context that holds the tick's lock."""
    with holding(loop, wait) as scope:
        yield open_context(loop, load_definition(loop), scope, progress)


@contextmanager
def beside_the_tick(loop: Loop, name: str) -> Iterator[Context]:
    """For work that leaves the loop's branch alone. It has a lock, a scope and logs of its own."""
    busy = Busy(f"Another --{name} of {loop.name} is at work.", "Try again when it has ended.")
    (folder := loop.private / name).mkdir(parents=True, exist_ok=True)
    with locked(loop.lock(name), 60, busy), Scope(folder).active() as scope:
        context = open_context(loop, load_definition(loop), scope, progress)
        remove(loop.logs("applied"))
        yield context.logging_to(loop.logs("applied"))


@contextmanager
def deciding(loop: Loop, wait: float = 10) -> Iterator[Context]:
    """For a verb that changes an outcome, which is then sent out as a tick's would be."""
    with at_work(loop, wait) as context:
        yield context
        deliver(loop, context.definition, context.scope, progress)


@contextmanager
def measuring(loop: Loop) -> Iterator[Context]:
    with at_work(loop, wait=1) as context:
        require_approval(loop, context.definition)
        try:
            yield context
        except (Ended, CommandFailed, OutOfTime) as ended:
            raise AutomatonError(
                f"The measurement failed. {ended}",
                f"Look for the cause with {loop.command('doctor')}.",
            ) from None
