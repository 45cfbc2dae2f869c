"""The life of a tick's processes: one deadline, one way to stop, and no survivors."""

import math
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from automaton.errors import Interrupted, OutOfTime
from automaton.system import deadline, process, survivors, temporary

_STOP = "stop"
_NICENESS = 10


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
        """Note a process group, for the guard or the next tick to end if this one is killed."""
        self.started += 1
        if sys.platform == "win32":
            # The system itself ends a job object's processes when their owner dies.
            return
        self._unaccounted.add(pid)
        survivors.note_child(self.folder, self.token, pid)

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
    def active(self, guarded: bool = True) -> Iterator["Scope"]:
        """Leave no process behind, from an earlier scope in the folder or from this one.

        If this process is killed, a guard ends what it started. No sandbox makes that certain: even
        bubblewrap outlives a parent that dies while it starts.
        """
        (self.folder / _STOP).unlink(missing_ok=True)
        survivors.end_survivors(self.folder)
        temporary.clear(self.folder)
        with ExitStack() as stack:
            stack.enter_context(deadline.watching(self.check))
            stack.enter_context(self._catching_signals())
            if guarded and sys.platform != "win32":
                guard = survivors.guard_command(self.folder, self.token)
                stack.enter_context(process.alongside(guard))
            try:
                yield self
            finally:
                if not self._unaccounted:
                    survivors.forget_children(self.folder)
                survivors.end_survivors(self.folder)

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        """Turn signals into a request to stop, so that none arrives in the middle of a write."""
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
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)


def request_stop(folder: Path) -> None:
    """Ask the scope that lives in `folder`, in whatever process, to stop."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _STOP).touch()


def yield_to_user() -> None:
    """Let this process, and all that it starts, have only what the user's own work leaves idle."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.nice(max(_NICENESS - os.nice(0), 0))


_CONTINUOUS, _SYSTEM_REQUIRED = 0x80000000, 0x1
_WHY = ("--who=Automaton", "--why=A tick is running")
# Each holds for as long as `cat` runs, which is until this process closes its pipe or dies.
# logind may refuse `sleep` to a job outside a login, so `idle` is asked for apart from it.
_KEEPERS = (
    ("caffeinate", "-i", "cat"),
    ("systemd-inhibit", "--what=idle", *_WHY, "cat"),
    ("systemd-inhibit", "--what=sleep", *_WHY, "cat"),
)


@contextmanager
def awake() -> Iterator[None]:
    """A system that refuses, or has no such notion, costs the tick nothing."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            import ctypes

            set_state = ctypes.windll.kernel32.SetThreadExecutionState
            set_state(ctypes.c_uint(_CONTINUOUS | _SYSTEM_REQUIRED))
            stack.callback(set_state, ctypes.c_uint(_CONTINUOUS))
        for argv in _KEEPERS:
            if shutil.which(argv[0]):
                stack.enter_context(process.alongside(argv))
        yield
