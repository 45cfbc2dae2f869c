"""Doing things at the same time. Threads suffice, as the work is done by processes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def meanwhile(work: Callable[[], R]) -> Iterator[Future[R]]:
    """Scans of a large tree are most of a tick's own cost, so none should run alone."""
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(work)


def in_background(work: Callable[[], R]) -> Future[R]:
    """The caller has to wait for its end."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """A stop ends the processes, and so the threads."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))
