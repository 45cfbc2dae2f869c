"""Passing the supervisor's signals on to its service."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from automaton.healing.service import Service

_ENDING = ("SIGINT", "SIGTERM", "SIGQUIT")
_PASSING = ("SIGHUP", "SIGUSR1", "SIGUSR2")


class Signals:
    def __init__(self, service: Callable[[], Service | None], on_end: Callable[[], None]) -> None:
        self._service, self._on_end = service, on_end
        self.ended_by: int | None = None
        self.hung_up = -math.inf

    @contextmanager
    def passing(self) -> Iterator[None]:
        numbers = [getattr(signal, name) for name in _ENDING + _PASSING if hasattr(signal, name)]
        before = {
            number: signal.signal(number, self._handle)
            for number in numbers
            if signal.getsignal(number) is not signal.SIG_IGN
        }
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _handle(self, number: int, _: object) -> None:
        name = signal.Signals(number).name
        if service := self._service():
            service.send(number, everyone=name in _ENDING)
        if name in _ENDING or (name == "SIGHUP" and not service):
            self.ended_by = number
            self._on_end()
        elif name == "SIGHUP":
            # One service reloads on this. Another dies of it, as its terminal has closed.
            self.hung_up = time.monotonic()
