"""The running tick's deadline and its request to stop, for long steps that are given no scope."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_checks: list[Callable[[], None]] = []


@contextmanager
def watching(check: Callable[[], None]) -> Iterator[None]:
    """Only the main thread speaks for the process: a cluster's worker has a scope in each other."""
    is_main = threading.current_thread() is threading.main_thread()
    _checks.extend([check] * is_main)
    try:
        yield
    finally:
        if is_main:
            _checks.pop()


def heed() -> None:
    """Raise if the work has to end."""
    for check in _checks:
        check()
