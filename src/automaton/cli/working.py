"""Working on a loop from a verb, outside a tick."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from automaton.cli.output import progress
from automaton.errors import AutomatonError, OutOfTime
from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.records import Ended
from automaton.loops.trust import is_trusted
from automaton.system.files import Busy
from automaton.tick import holding


@contextmanager
def at_work(loop: Loop, definition: Definition, wait: float = 10) -> Iterator[Context]:
    """A context that holds the tick's lock."""
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(holding(loop, wait))
        except Busy:
            raise AutomatonError(
                f"A tick of {loop.name} is running.",
                f"Try again when it has ended, or end it with {loop.command('stop-loop')}.",
            ) from None
        yield Context.open(loop, definition, scope, progress)


@contextmanager
def measuring(loop: Loop, definition: Definition) -> Iterator[Context]:
    if not is_trusted(loop, definition):
        raise AutomatonError(
            "The definition is not approved, so its metric is not run.",
            f"Approve it with {loop.command('trust-loop')}.",
        )
    with at_work(loop, definition, wait=1) as context:
        try:
            yield context
        except (Ended, OutOfTime) as ended:
            raise AutomatonError(
                f"The measurement failed. {ended}",
                f"Look for the cause with {loop.command('doctor')}.",
            ) from None
