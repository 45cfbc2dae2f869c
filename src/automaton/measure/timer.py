"""Times a command on Linux. A script, which runs outside the sandbox and starts it.

Outside, because the command must not reach its own timer. As a subreaper, because bubblewrap does
not wait for the process that holds the times of all in its namespace. It also looks at the
command's processes while they run: the kernel forgets the time of a child that nobody waits for,
and it keeps no account of sleeping.

Arguments: REPORT CORE GATE PAUSE COMMAND... Each of the three in the middle may be empty.
"""

import ctypes
import os
import select
import signal
import sys
import time

_SET_PARENT_DEATH_SIGNAL = 1
_SET_CHILD_SUBREAPER = 36
_LOOK_SECONDS = 0.008
_PAUSES = 3


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is slow to import)
            return file.read()
    except OSError:
        return b""


def _tasks() -> list[tuple[int, str]]:
    """Each thread below this process: the id of its process, and its folder in /proc."""
    found, waiting = [], _read(f"/proc/self/task/{os.getpid()}/children").split()
    while waiting:
        pid = int(waiting.pop())
        try:
            folders = [f"/proc/{pid}/task/{task.name}" for task in os.scandir(f"/proc/{pid}/task")]
        except OSError:
            continue
        for folder in folders:
            found.append((pid, folder))
            waiting += _read(f"{folder}/children").split()
    return found


def _signal_all(number: int) -> None:
    for pid in {pid for pid, _ in _tasks()}:
        try:  # noqa: SIM105
            os.kill(pid, number)
        except OSError:
            pass


def _start(command: list[str], core: str) -> int:
    if pid := os.fork():
        return pid
    try:
        if core:
            os.sched_setaffinity(0, {int(core)})
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]}: {error}", file=sys.stderr)
    os._exit(127)


def _watch(ended: int) -> tuple[float, float]:
    """The CPU time of every thread that was seen, and how long none of them wanted to run."""
    spent: dict[str, int] = {}
    asleep, last, cost, started = 0.0, time.monotonic(), 0.0, False
    # Looking at many threads takes long, and must stay a small share of a core.
    while not select.select([ended], [], [], max(_LOOK_SECONDS, 10 * cost))[0]:
        began, states = time.process_time(), set()
        for _, folder in _tasks():
            name, _, facts = _read(f"{folder}/stat").rpartition(b") ")
            states.add(facts[:1])
            # Making the sandbox waits for the kernel, for longer the more others do the same.
            started = started or len(spent) > 2 or (bool(name) and not name.endswith(b"(bwrap"))
            if times := _read(f"{folder}/schedstat").split():
                spent[folder] = int(times[0])
        now, cost = time.monotonic(), time.process_time() - began
        if started and states & {b"S", b"D", b"T"} and b"R" not in states:
            # On a busy machine this look may be late, and says little of the time before it.
            asleep += min(now - last, 4 * max(_LOOK_SECONDS, 10 * cost))
        last = now
    return sum(spent.values()) / 1e9, asleep


def _interrupt(ended: int, usual: float) -> None:
    """Freeze the command a few times, which shows in its output only if that is a time."""
    for _ in range(_PAUSES):
        if select.select([ended], [], [], usual / (_PAUSES + 1))[0]:
            return
        _signal_all(signal.SIGSTOP)
        time.sleep(min(2 * usual, 20))
        _signal_all(signal.SIGCONT)


def _reap_the_rest() -> None:
    while True:
        _signal_all(signal.SIGKILL)
        try:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                time.sleep(0.001)
        except ChildProcessError:
            return


def main(report: str, core: str, gate: str, pause: str, *command: str) -> int:
    import resource

    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)
    prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    if gate:
        # Opening one end of a named pipe waits for the other, so two meters start together.
        os.close(os.open(gate[1:], os.O_RDONLY if gate[0] == "<" else os.O_WRONLY))
    began = time.monotonic()
    child = _start(list(command), core)
    ended = os.pidfd_open(child)
    if pause:
        _interrupt(ended, float(pause))
    seen, asleep = _watch(ended)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    wall = time.monotonic() - began
    _reap_the_rest()
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    with open(report, "w") as file:  # noqa: PTH123
        file.write(f"{max(usage.ru_utime + usage.ru_stime, seen)} {wall} {asleep}")
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
