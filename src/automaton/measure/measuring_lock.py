"""The measuring lock: loops may judge side by side, but not beside a noisy measurement."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from automaton.store.database import machine_lock
from automaton.store.loop import everyones_lock
from automaton.system.files import Busy, locked
from automaton.system.scope import Scope
from automaton.workspaces.context import Context, Log

_PATIENCE = 0.3


@contextmanager
def making_noise(context: Context) -> Iterator[None]:
    """Run gates, once no measurement is running or waiting."""
    with ExitStack() as stack:
        with _held(context.log, context.scope, machine_lock("measuring")):
            stack.enter_context(_held(context.log, context.scope, context.loop.lock("judging")))
        yield


@contextmanager
def keeping_quiet(log: Log, scope: Scope) -> Iterator[None]:
    """Measure, once every other loop of this user has finished what it is judging."""
    with _held(log, scope, machine_lock("measuring")):
        for lock in everyones_lock("judging"):
            with _held(log, scope, lock):
                pass
        yield


@contextmanager
def _held(log: Log, scope: Scope, path: Path) -> Iterator[None]:
    """Wait for a lock for as long as the iteration may take, unless a stop is given."""
    told = False
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(path, _PATIENCE))
                break
            except Busy:
                scope.check()
                if not told:
                    log.say("Waiting for another loop to finish judging")
                told = True
        yield
