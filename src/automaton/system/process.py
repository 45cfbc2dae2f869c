"""The one place that starts a process: with a deadline, its own group and bounded output."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

from automaton.errors import AutomatonError
from automaton.system import deadline
from automaton.system.survivors import MARKER
from automaton.system.text import duration, tail

if sys.platform == "win32":
    from automaton.system.windows_group import Group

    _OWN_SESSION = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
else:
    from automaton.system.posix_group import Group

    _OWN_SESSION = 0

OUTPUT_LIMIT = 8 * 2**20
_LONGEST_LINE = 4 * 2**20
_MOST_LINES = 200_000
_END_OF_FLOOD = 2**16
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.1


class Owner(Protocol):
    """What a process needs of the `Scope` that it runs in."""

    def check(self) -> None: ...

    def adopt(self, pid: int) -> None: ...

    def release(self, pid: int) -> None: ...


@dataclass(frozen=True)
class Result:
    code: int
    stdout: bytes
    stderr: bytes
    wall: float
    cpu: float
    timed_out: bool = False
    truncated: bool = False
    excess: str | None = None
    """What it took too much of, if it was ended for that."""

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
        if self.excess:
            return f"was ended: {self.excess}"
        words = "\n".join(filter(None, (tail(self.out), tail(self.err))))
        return f"{ending}:\n{words}" if words else f"{ending}."


class _Reader(threading.Thread):
    """Drains a pipe, and keeps its start and its end."""

    def __init__(self, pipe: IO[bytes], limit: int, on_line: Callable[[str], None] | None) -> None:
        super().__init__(daemon=True)
        self.pipe, self.half, self.on_line = pipe, limit // 2, on_line
        self.kept = bytearray()
        self.truncated = False
        self._line, self._lines = b"", 0
        self.start()

    def run(self) -> None:
        with self.pipe:
            while chunk := os.read(self.pipe.fileno(), 2**16):
                self.kept += chunk
                if len(self.kept) > 3 * self.half:
                    del self.kept[self.half : -self.half]
                    self.truncated = True
                if self._lines < _MOST_LINES:
                    self._deliver(chunk)
                else:
                    # Following a flood line by line would take longer than any deadline.
                    self._line = (self._line + chunk)[-_END_OF_FLOOD:]
        if self._line:
            self._deliver(b"\n")

    def _deliver(self, chunk: bytes) -> None:
        if self.on_line:
            *lines, rest = (self._line + chunk).split(b"\n")
            self._line = rest if len(rest) < _LONGEST_LINE else b""
            self._lines += len(lines)
            for line in lines:
                self.on_line(line.decode(errors="replace"))


class _Child:
    """A started process. A thread waits for it, so that its end is seen at once."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str] | None,
        fed: bool,
        inherited: Sequence[int] = (),
    ) -> None:
        stdin = subprocess.PIPE if fed else subprocess.DEVNULL
        try:
            self.group = Group(argv, cwd, env, stdin, inherited)
        except OSError as error:
            raise _cannot_run(argv[0], error) from error
        self.popen = self.group.leader
        self.started = time.monotonic()
        self.wall = self.cpu = 0.0
        self.exited = threading.Event()
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        self.cpu = self.group.wait()
        self.wall = time.monotonic() - self.started
        self.exited.set()

    def end(self, farewell: Callable[[], object] | None = None) -> None:
        """End the whole group: politely if its leader still runs, and then for certain."""
        if farewell and not self.exited.is_set():
            with suppress(OSError):
                self.exited.wait(_GRACE_SECONDS / 2 if farewell() else 0)
        if not self.exited.is_set():
            self.group.terminate()
            self.exited.wait(_GRACE_SECONDS)
        self.group.kill()
        self.exited.wait()


def run(
    argv: Sequence[str],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int = OUTPUT_LIMIT,
    scope: Owner | None = None,
    on_line: Callable[[str], None] | None = None,
    on_error_line: Callable[[str], None] | None = None,
    until: Callable[[], bool] | None = None,
    contained: bool = False,
    inherited: Sequence[int] = (),
    greedy: Callable[[int], bool] | None = None,
    farewell: Callable[[], object] | None = None,
) -> Result:
    """Run `argv` to its end, and end whatever it leaves behind in its group.

    `on_line` gets each line of stdout and `on_error_line` each of stderr, in other threads. `until`
    is polled, and ends the process early when it holds. With a `scope`, its deadline and its
    request to stop raise. `contained` says that when it exits, the system ends all that it started.
    `greedy` is polled with its id, and has it killed at once. Before any other early end,
    `farewell` is called, and if that has asked it to end, it gets a moment to do so.
    """
    if scope:
        scope.check()
    child = _Child(argv, cwd, env, bool(stdin), inherited)
    popen = child.popen
    assert popen.stdout and popen.stderr
    out, err = _Reader(popen.stdout, limit, on_line), _Reader(popen.stderr, limit, on_error_line)
    if popen.stdin:
        threading.Thread(target=_feed, args=(popen.stdin, stdin), daemon=True).start()
    try:
        if scope:
            scope.adopt(popen.pid)
        timed_out = _wait(child, timeout, scope, until, greedy, env)
        if scope and contained and child.exited.is_set() and popen.returncode >= 0:
            scope.release(popen.pid)
    finally:
        child.end(farewell)
    # A process that left the group may still hold the pipes.
    patience = time.monotonic() + _GRACE_SECONDS
    for reader in (out, err):
        reader.join(max(patience - time.monotonic(), _POLL_SECONDS))
    stdout, stderr = bytes(out.kept), bytes(err.kept)
    return Result(popen.returncode, stdout, stderr, child.wall, child.cpu, timed_out, out.truncated)


@contextmanager
def alongside(argv: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Let `argv` run until the block ends, and drop what it prints.

    Its stdin stays open and silent, so one that waits for the end of it cannot outlive a kill.
    """
    child = _Child(argv, None, env, fed=True)
    assert child.popen.stdin and child.popen.stdout and child.popen.stderr
    for pipe in (child.popen.stdout, child.popen.stderr):
        _Reader(pipe, 1024, None)
    try:
        yield
    finally:
        with child.popen.stdin:
            child.end()


def detach(argv: Sequence[str], output: Path | None = None) -> int:
    """Start a process that outlives this one and its terminal, and return its id.

    All that it prints is added to `output`. It has to bound its own time.
    """
    env = {name: value for name, value in os.environ.items() if name != MARKER}
    with (output or Path(os.devnull)).open("ab") as sink:
        try:
            popen = subprocess.Popen(
                argv,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
                creationflags=_OWN_SESSION,
            )
        except OSError as error:
            raise _cannot_run(argv[0], error) from error
    # It leaves no zombie behind in a caller that lives on.
    threading.Thread(target=popen.wait, daemon=True).start()
    return popen.pid


def _cannot_run(program: str, error: OSError) -> AutomatonError:
    return AutomatonError(
        f"Cannot run {program}: {error.strerror} ({error.filename or program}).",
        f"Check that {program} is installed and on PATH, and that its folder can be read.",
    )


def _is_private(env: Mapping[str, str] | None) -> bool:
    """Whether it is git at work in a repository of Automaton's, where a kill loses nothing.

    Only there is git told its place by a variable. It gets a moment even so, since a tick that is
    ending still has to write its record.
    """
    return bool(env and ("GIT_DIR" in env or "GIT_OBJECT_DIRECTORY" in env))


def _feed(pipe: IO[bytes], content: bytes) -> None:
    with suppress(OSError), pipe:
        pipe.write(content)


def _wait(
    child: _Child,
    timeout: float,
    scope: Owner | None,
    until: Callable[[], bool] | None,
    greedy: Callable[[int], bool] | None,
    env: Mapping[str, str] | None,
) -> bool:
    """Wait until there is a reason to stop waiting, and say whether it was the timeout."""
    while not child.exited.wait(_POLL_SECONDS):
        if scope:
            scope.check()
        elif time.monotonic() - child.started > _GRACE_SECONDS and _is_private(env):
            deadline.heed()
        if greedy and greedy(child.popen.pid):
            child.group.kill()
            return False
        if until and until():
            return False
        if time.monotonic() - child.started >= timeout:
            return True
    return False


def own_command() -> list[str]:
    """An installation's launcher outlives each release, so it is preferred where it started us."""
    if launcher := os.environ.get("AUTOMATON_LAUNCHER"):
        return [launcher]
    # -P keeps the current folder, which may be a project, off the import path.
    return [sys.executable, "-P", "-m", "automaton"]
