"""A process and all that it starts, as a job object, which also ends them if Automaton dies."""

import ctypes
import functools
import os
import subprocess
import weakref
from collections.abc import Mapping, Sequence
from ctypes import wintypes
from pathlib import Path
from typing import Any

from automaton.errors import AutomatonError

_CREATE_SUSPENDED, _CREATE_NO_WINDOW = 0x4, 0x8000000
_KILL_ON_JOB_CLOSE = 0x2000
_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
_TICKS_PER_SECOND = 10**7
_SCRIPT = "AUTOMATON_SCRIPT"
_RUNNABLE = (".exe", ".com", ".cmd", ".bat")
# This module is imported and type-checked everywhere, but some of these names exist only there.
_windows: Any = ctypes


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION."""

    _fields_ = [
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    ]


class _Accounting(ctypes.Structure):
    """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION."""

    _fields_ = [
        ("user", ctypes.c_int64),
        ("kernel", ctypes.c_int64),
        ("this_period", ctypes.c_int64 * 2),
        ("counts", wintypes.DWORD * 4),
    ]


class Group:
    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str] | None,
        stdin: int,
        inherited: Sequence[int] = (),
    ) -> None:
        if list(argv[:2]) == ["/bin/sh", "-c"]:
            argv, env = _through_gits_shell(argv[2], argv[3:], os.environ if env is None else env)
        self._job = wintypes.HANDLE(_checked(_kernel().CreateJobObjectW(None, None)))
        weakref.finalize(self, _kernel().CloseHandle, self._job)
        limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
        _checked(
            _kernel().SetInformationJobObject(
                self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
        )
        # It starts suspended, so that it cannot have a child before it is in the job.
        self.leader = subprocess.Popen(
            [_program(argv[0], env), *argv[1:]],
            cwd=cwd,
            env=env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=_CREATE_SUSPENDED | _CREATE_NO_WINDOW,
        )
        handle = wintypes.HANDLE(int(self.leader._handle))  # type: ignore[attr-defined]
        try:
            _checked(_kernel().AssignProcessToJobObject(self._job, handle))
        except OSError:
            self.leader.kill()
            raise
        _windows.windll.ntdll.NtResumeProcess(handle)

    def wait(self) -> float:
        """Wait for the leader, and return the CPU seconds of the whole job."""
        self.leader.wait()
        used = _Accounting()
        _kernel().QueryInformationJobObject(
            self._job, _ACCOUNTING, ctypes.byref(used), ctypes.sizeof(used), None
        )
        return float(used.user + used.kernel) / _TICKS_PER_SECOND

    def kill(self) -> None:
        _kernel().TerminateJobObject(self._job, 1)

    # A process without a console or a window cannot be asked to end.
    terminate = kill


@functools.cache
def _kernel() -> Any:
    library = _windows.WinDLL("kernel32", use_last_error=True)
    library.CreateJobObjectW.restype = wintypes.HANDLE
    return library


def _checked(result: int) -> int:
    if not result:
        raise _windows.WinError(_windows.get_last_error())
    return result


def _through_gits_shell(
    script: str, arguments: Sequence[str], env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """A command means the same on every system, because Git for Windows brings sh and its tools.

    That sh splits its command line in a way of its own, so the script travels in a variable.
    """
    tools = (folder / "usr" / "bin" for folder in Path(_program("git", None)).parents)
    if not (found := next((folder for folder in tools if (folder / "sh.exe").is_file()), None)):
        raise AutomatonError(
            "Commands run in the sh of Git for Windows, and there is none beside git.",
            "Install it: `winget install Git.Git`.",
        )
    path = os.pathsep.join([str(found), *os.get_exec_path(env)])
    argv = [str(found / "sh.exe"), "-c", f'eval "${_SCRIPT}"', *arguments]
    return argv, {**env, "PATH": path, _SCRIPT: script}


def _program(name: str, env: Mapping[str, str] | None) -> str:
    """Left alone, Windows searches the current folder and our PATH, and misses npm's .cmd files."""
    if Path(name).name != name:
        return name
    endings = [""] if name.lower().endswith(_RUNNABLE) else _RUNNABLE
    folders = (Path(folder.strip('"')) for folder in os.get_exec_path(env) if folder)
    places = (folder / f"{name}{ending}" for folder in folders for ending in endings)
    return str(next((place for place in places if place.is_file()), name))
