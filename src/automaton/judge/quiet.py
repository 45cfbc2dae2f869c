"""The measuring lock: loops may judge side by side, but not beside a noisy measurement."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from automaton import paths
from automaton.loops.context import Context
from automaton.system.files import Busy, locked

_PATIENCE = 0.3


@contextmanager
def making_noise(context: Context) -> Iterator[None]:
    """Run gates, once no measurement is running or waiting."""
    with ExitStack() as stack:
        with _held(context, _measuring_lock()):
            stack.enter_context(_held(context, context.loop.private / "judging.lock"))
        yield


@contextmanager
def keeping_quiet(context: Context) -> Iterator[None]:
    """Measure, once every other loop of this user has finished what it is judging."""
    with _held(context, _measuring_lock()):
        for lock in context.loop.private.parent.glob("*/judging.lock"):
            with _held(context, lock):
                pass
        yield


def _measuring_lock() -> Path:
    return paths.state_dir() / "measuring.lock"


@contextmanager
def _held(context: Context, path: Path) -> Iterator[None]:
    """Wait for a lock for as long as the iteration may take, unless a stop is given."""
    told = False
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(locked(path, _PATIENCE))
                break
            except Busy:
                context.scope.check()
                if not told:
                    context.say("Waiting for another loop to finish judging")
                told = True
        yield
