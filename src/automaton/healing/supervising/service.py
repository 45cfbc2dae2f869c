"""One life of a supervised service: output and signals pass through, and traces are kept."""

import math
import os
import re
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from automaton.errors import AutomatonError
from automaton.healing.traces import LINE_LIMIT, read_trace, starts_trace
from automaton.languages.python import PYTHON_START
from automaton.system.text import plain

_QUIET_SECONDS = 0.5
_LONGEST_SECONDS = 3
_MOST_LINES = 600
_CHAINED = re.compile(r"During handling of the above|was the direct cause of")


class Catcher:
    """A trace has no mark at its end. It is over when another starts, or after a short while."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._first = self._latest = 0.0

    def feed(self, line: str, now: float) -> str | None:
        """Take one line. Returns the trace that this line shows to be complete."""
        line, caught = plain(line), None
        if starts_trace(line) and self._is_over(line):
            caught = self.flush()
            self._lines, self._first = [line], now
        elif self._lines and line.strip():
            self._lines.append(line)
            # The start names the error in most languages, and the end does in Python.
            del self._lines[_MOST_LINES // 2 : -_MOST_LINES // 2]
        self._latest = now
        return caught

    def poll(self, now: float) -> str | None:
        over = now > min(self._latest + _QUIET_SECONDS, self._first + _LONGEST_SECONDS)
        return self.flush() if over else None

    def flush(self) -> str | None:
        text, self._lines = "\n".join(self._lines), []
        return text if text and read_trace(text).frames else None

    def _is_over(self, line: str) -> bool:
        if not self._lines:
            return True
        if line[:1].isspace() or _CHAINED.search(self._lines[-1]):
            return False
        # Python names its error last, in a line that looks like the start of Node's.
        trace = read_trace("\n".join(self._lines))
        return PYTHON_START in line or trace.language != "Python" or bool(trace.type)


if sys.platform == "win32":
    from automaton.system.windows_group import Group
else:
    from automaton.system.posix_group import Group

_STDIN, _STDOUT, _STDERR = 0, 1, 2
_LONGEST_LINE = 2**16
_KEPT_TRACES = 1000
_DYING_SECONDS = 1.0
"""A trace is held back for this long, since it may turn out to be that of a crash."""


class Service:
    def __init__(self, argv: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        try:
            self._group = Group(argv, folder, env, _STDIN)
        except OSError as error:
            raise AutomatonError(
                f"Cannot start {argv[0]}: {error.strerror}.",
                "It runs in a checkout of the loop's branch, so name a program that is on PATH or "
                "is committed. For a shell command, use `-- sh -c '...'`.",
            ) from None
        leader = self._group.leader
        self.pid, self.started = leader.pid, time.monotonic()
        self.exited = threading.Event()
        self._last_words = ""
        self._lock = threading.Lock()
        self._catchers = {_STDOUT: Catcher(), _STDERR: Catcher()}
        self._traces: deque[tuple[float, str]] = deque(maxlen=_KEPT_TRACES)
        self._threads = [
            threading.Thread(target=self._relay, args=(leader.stdout, _STDOUT), daemon=True),
            threading.Thread(target=self._relay, args=(leader.stderr, _STDERR), daemon=True),
            threading.Thread(target=self._reap, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def code(self) -> int:
        """As a shell would give it."""
        code = self._group.leader.returncode
        return 128 - code if code < 0 else code

    @property
    def ending(self) -> str:
        code = self._group.leader.returncode
        names = {int(number): number.name for number in signal.Signals}
        return f"was ended by {names.get(-code, 'a signal')}" if code < 0 else f"exited {code}"

    def send(self, number: int, everyone: bool) -> None:
        """Pass on a signal. On Windows there is none to pass: `stop` ends the service."""
        if sys.platform != "win32" and not self.exited.is_set():
            with suppress(ProcessLookupError, PermissionError):
                (os.killpg if everyone else os.kill)(self.pid, number)

    def stop(self, seconds: float, ask: bool = True) -> None:
        """End it, and all that it started, by force after `seconds`."""
        if ask and not self.exited.is_set():
            self._group.terminate()
        self.exited.wait(seconds)
        self._group.kill()
        self.exited.wait()
        # A process that left the group may still hold the pipes.
        for thread in self._threads:
            thread.join(1)

    def traces(self) -> list[str]:
        """The traces that it has printed and outlived since the last call."""
        now, found = time.monotonic(), []
        with self._lock:
            for catcher in self._catchers.values():
                self._keep(catcher.poll(now), now)
            while self._traces and self._traces[0][0] + _DYING_SECONDS < now:
                found.append(self._traces.popleft()[1])
        return found

    def crash(self) -> str:
        """After `stop`: the trace with which it ended, or else how it ended."""
        with self._lock:
            for catcher in self._catchers.values():
                self._keep(catcher.flush(), time.monotonic())
            if self._traces:
                return self._traces.pop()[1]
        said = self._group.leader.returncode > 0 and self._last_words
        return f"The service {self.ending}" + (f": {said}" if said else ".")

    def _keep(self, trace: str | None, now: float) -> None:
        if trace:
            self._traces.append((now, trace))

    def _reap(self) -> None:
        self._group.wait()
        self.exited.set()

    def _relay(self, pipe: IO[bytes], target: int) -> None:
        rest = b""
        with pipe:
            while chunk := os.read(pipe.fileno(), 2**16):
                # The service goes on when whoever read its output has gone.
                with suppress(OSError), open(target, "wb", closefd=False) as out:
                    out.write(chunk)
                *lines, rest = (rest + chunk).split(b"\n")
                rest = rest[:_LONGEST_LINE]
                self._read(lines, target)
        self._read([rest], target)

    def _read(self, lines: list[bytes], target: int) -> None:
        now = time.monotonic()
        with self._lock:
            for line in (line.decode(errors="replace") for line in lines):
                self._keep(self._catchers[target].feed(line, now), now)
                if target == _STDERR and line.strip():
                    self._last_words = line[:LINE_LIMIT]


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
