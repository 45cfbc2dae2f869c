"""Finding and ending the processes that a scope left running.

A scope's guard runs this file by its path, so it imports nothing of the package.
"""

import math
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

MARKER = "AUTOMATON_TICK"
_LEDGER = "children"
_LINE = re.compile(rb"(\w+) (\d+) (\d+\.\d+)\n")
_Entry = tuple[str, int, float]
_START_TOLERANCE = 3.0


def note_child(folder: Path, token: str, pid: int) -> None:
    with (folder / _LEDGER).open("a") as ledger:
        ledger.write(f"{token} {pid} {time.time()}\n")


def forget_children(folder: Path) -> None:
    (folder / _LEDGER).unlink(missing_ok=True)


def end_survivors(folder: Path) -> None:
    """Kill what any scope in `folder` left running."""
    if entries := _entries(folder):
        _end({token for token, _, _ in entries}, entries)
    forget_children(folder)


def guard_command(folder: Path, token: str) -> list[str]:
    """A command that waits for the end of its stdin, and then kills what has this token.

    It waits in a shell, so Python is started only after the scope's owner has been killed.
    """
    sweep = [sys.executable, "-P", __file__, str(folder), token]
    return ["/bin/sh", "-c", 'cd /; read -r line; exec "$@"', "guard", *sweep]


def _entries(folder: Path) -> list[_Entry]:
    """A line that a crash has torn is passed over."""
    try:
        lines = _LINE.findall((folder / _LEDGER).read_bytes())
    except FileNotFoundError:
        return []
    return [(token.decode(), int(pid), float(started)) for token, pid, started in lines]


def _end(tokens: set[str], entries: list[_Entry]) -> None:
    """Ids get reused, so a process counts only if it started when the ledger says.

    One that carries a token counts too, which finds those that left their group or were not noted.
    """
    import psutil

    starts = {pid: started for token, pid, started in entries if token in tokens}
    killed: set[psutil.Process] = set()
    while True:
        found: set[psutil.Process] = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                age = starts.get(process.pid, math.inf) - process.create_time()
                if abs(age) < _START_TOLERANCE or process.environ().get(MARKER) in tokens:
                    found |= {process, *process.children(recursive=True)}
        # One may have started another meanwhile, so only a look that finds none is the last.
        if found <= killed:
            return
        for process in found - killed:
            with suppress(psutil.Error):
                process.kill()
        killed |= found


if __name__ == "__main__":
    # The next tick may have begun, so the ledger stays, and others' entries in it are spared.
    _end({sys.argv[2]}, _entries(Path(sys.argv[1])))
