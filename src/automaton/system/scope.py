"""The life of a tick's processes: one deadline, one way to stop, and no survivors."""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from automaton.errors import Interrupted, OutOfTime

MARKER = "AUTOMATON_TICK"
_LEDGER = "children"
_STOP = "stop"
_START_TOLERANCE = 3.0


class Scope:
    """Owns the processes that run confined code, and keeps their ids in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.token = os.urandom(12).hex()
        self.deadline = math.inf
        self.started = 0
        """How many processes it has adopted."""
        self._signalled = threading.Event()
        self._unaccounted: set[int] = set()

    @property
    def stopping(self) -> bool:
        return self._signalled.is_set() or (self.folder / _STOP).exists()

    def check(self) -> None:
        """Raise if the work has to end."""
        if self.stopping:
            raise Interrupted
        if time.monotonic() >= self.deadline:
            raise OutOfTime

    def sleep(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            self.check()
            time.sleep(min(left, 0.1))

    def adopt(self, pid: int) -> None:
        """Note a process group, for the next tick to end if this one is killed."""
        self.started += 1
        if sys.platform == "win32":
            # The system itself ends a job object's processes when their owner dies.
            return
        self._unaccounted.add(pid)
        with (self.folder / _LEDGER).open("a") as ledger:
            ledger.write(f"{self.token} {pid} {time.time()}\n")

    def release(self, pid: int) -> None:
        """Note that an adopted process has ended, and that nothing can have survived it."""
        self._unaccounted.discard(pid)

    @contextmanager
    def limited(self, seconds: float) -> Iterator[None]:
        outer, self.deadline = self.deadline, min(self.deadline, time.monotonic() + seconds)
        try:
            yield
        finally:
            self.deadline = outer

    @contextmanager
    def active(self) -> Iterator["Scope"]:
        """Turn signals into a request to stop, so that none arrives in the middle of a write."""
        (self.folder / _STOP).unlink(missing_ok=True)
        end_survivors(self.folder)
        names = ("SIGINT", "SIGTERM", "SIGHUP")
        in_main = threading.current_thread() is threading.main_thread()
        numbers = [getattr(signal, name) for name in names if in_main and hasattr(signal, name)]
        before = {
            number: signal.signal(number, lambda *_: self._signalled.set())
            for number in numbers
            # `nohup` is obeyed. A shell also hides SIGINT from its background jobs, unasked.
            if number == signal.SIGINT or signal.getsignal(number) is not signal.SIG_IGN
        }
        try:
            yield self
        finally:
            if not self._unaccounted:
                (self.folder / _LEDGER).unlink(missing_ok=True)
            end_survivors(self.folder)
            for number, handler in before.items():
                signal.signal(number, handler)


def request_stop(folder: Path) -> None:
    """Ask the scope that lives in `folder`, in whatever process, to stop."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _STOP).touch()


def end_survivors(folder: Path) -> None:
    """Kill what a scope left running.

    Ids get reused, so a process counts only if it started when the ledger says, or carries the
    scope's marker, which also finds those that left their process group.
    """
    ledger = folder / _LEDGER
    if not ledger.exists():
        return
    import psutil

    entries = [line.split() for line in ledger.read_text().splitlines()]
    tokens = {entry[0] for entry in entries if entry}
    starts = {int(entry[1]): float(entry[2]) for entry in entries if len(entry) == 3}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            age = starts.get(process.pid, math.inf) - process.create_time()
            if abs(age) < _START_TOLERANCE or process.environ().get(MARKER) in tokens:
                for member in (*process.children(recursive=True), process):
                    with suppress(psutil.Error):
                        member.kill()
    ledger.unlink(missing_ok=True)
