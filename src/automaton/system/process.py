"""The one place that starts a process: with a deadline, its own group and bounded output."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from automaton.errors import AutomatonError
from automaton.system.scope import Scope
from automaton.system.text import duration, tail

OUTPUT_LIMIT = 8 * 2**20
_LONGEST_LINE = 4 * 2**20
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Result:
    code: int
    stdout: bytes
    stderr: bytes
    wall: float
    cpu: float
    timed_out: bool = False
    truncated: bool = False

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.timed_out

    @property
    def out(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def err(self) -> str:
        return self.stderr.decode(errors="replace")

    def explain(self) -> str:
        """How the process ended and its last words, to follow the command's name in a message."""
        ending = (
            f"timed out after {duration(self.wall)}" if self.timed_out else f"exited {self.code}"
        )
        words = "\n".join(filter(None, (tail(self.out), tail(self.err))))
        return f"{ending}:\n{words}" if words else f"{ending}."


class _Reader(threading.Thread):
    """Drains a pipe, and keeps its start and its end."""

    def __init__(self, pipe: IO[bytes], limit: int, on_line: Callable[[str], None] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.half, self.on_line = pipe, limit // 2, on_line
        self.kept = bytearray()
        self.truncated = False
        self._line = b""
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), 2**16):
                self.kept += chunk
                if len(self.kept) > 3 * self.half:
                    del self.kept[self.half : -self.half]
                    self.truncated = True
                self._deliver(chunk)
        if self._line:
            self._deliver(b"\n")

    def _deliver(self, chunk: bytes) -> None:
        if self.on_line:
            *lines, rest = (self._line + chunk).split(b"\n")
            self._line = rest if len(rest) < _LONGEST_LINE else b""
            for line in lines:
                self.on_line(line.decode(errors="replace"))


class _Child:
    """A started process. A thread waits for it, so that its end is seen at once."""

    def __init__(self, popen: "subprocess.Popen[bytes]") -> None:
        self.popen = popen
        self.started = time.monotonic()
        self.wall = self.cpu = 0.0
        self.exited = threading.Event()
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        _, status, usage = os.wait4(self.popen.pid, 0)
        self.wall = time.monotonic() - self.started
        self.cpu = usage.ru_utime + usage.ru_stime
        self.popen.returncode = os.waitstatus_to_exitcode(status)
        self.exited.set()

    def end(self) -> None:
        """End the whole group: politely if its leader still runs, and then for certain."""
        if not self.exited.is_set():
            self._signal(signal.SIGTERM)
            self.exited.wait(_GRACE_SECONDS)
        self._signal(signal.SIGKILL)
        self.exited.wait()

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.popen.pid, number)


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int = OUTPUT_LIMIT,
    scope: Scope | None = None,
    on_line: Callable[[str], None] | None = None,
    until: Callable[[], bool] | None = None,
) -> Result:
    """Run `argv` to its end, and end whatever it leaves behind in its group.

    `on_line` gets each line of stdout, in another thread. `until` is polled, and ends the process
    early when it holds. With a `scope`, its deadline and its request to stop raise.
    """
    if scope:
        scope.check()
    popen = _start(argv, cwd, env, bool(stdin))
    child = _Child(popen)
    assert popen.stdout and popen.stderr
    out, err = _Reader(popen.stdout, limit, on_line), _Reader(popen.stderr, limit, None)
    if popen.stdin:
        threading.Thread(target=_feed, args=(popen.stdin, stdin), daemon=True).start()
    try:
        if scope:
            scope.adopt(popen.pid)
        timed_out = _wait(child, timeout, scope, until)
    finally:
        child.end()
    # A process that left the group may still hold the pipes.
    for reader in (out, err):
        reader.join(_GRACE_SECONDS)
    stdout, stderr = bytes(out.kept), bytes(err.kept)
    return Result(popen.returncode, stdout, stderr, child.wall, child.cpu, timed_out, out.truncated)


def _start(
    argv: Sequence[str], cwd: Path | None, env: Mapping[str, str] | None, fed: bool
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE if fed else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise AutomatonError(
            f"Cannot run {argv[0]}: {error.strerror} ({error.filename}).",
            f"Check that {argv[0]} is installed and on PATH, and that its folder can be read.",
        ) from error


def _feed(pipe: IO[bytes], content: bytes) -> None:
    with suppress(OSError), pipe:
        pipe.write(content)


def _wait(
    child: _Child, timeout: float, scope: Scope | None, until: Callable[[], bool] | None
) -> bool:
    """Wait until there is a reason to stop waiting, and say whether it was the timeout."""
    while not child.exited.wait(_POLL_SECONDS):
        if scope:
            scope.check()
        if until and until():
            return False
        if time.monotonic() - child.started >= timeout:
            return True
    return False
