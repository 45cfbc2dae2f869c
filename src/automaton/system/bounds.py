"""Keeping one command, with all that it starts, within its memory and its disk space.

The system's own limits do not fit: one on address space breaks Java, Go and node, and cgroups need
a privilege. So the command is watched. The machine's totals cost next to nothing to read, and its
own share is counted only when those say that it could be too large.
"""

import math
import os
import shutil
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from automaton.system import files
from automaton.system.process import Result

if TYPE_CHECKING:
    import psutil

_SHARE = 0.75
_MOST_DISK = 100 * 10**9
_SHORT_SECONDS = 0.25
_RESTING = 20
"""After counting, the meter rests for so many times as long as that took."""
_KILLED = 137
_NOT_WORTH_FREEING = 200_000
# A file's times come from a coarser clock than ours.
_TICK_NS = 20_000_000


class Bounds(NamedTuple):
    """In bytes. None stands for a share of what the machine has."""

    memory: int | None = None
    disk: int | None = None


class Meter:
    def __init__(self, bounds: Bounds, own: Sequence[Path], others: Sequence[Path] = ()) -> None:
        """What it writes to `own` is removed if that is too much. In `others` it only counts."""
        self._bounds, self._own, self._places = bounds, own, list(dict.fromkeys([*own, *others]))
        self._since, self._free = time.time_ns() - _TICK_NS, self._free_now()
        self._disk = bounds.disk or min(self._free * _SHARE, _MOST_DISK)
        self._due = time.monotonic() + (0 if any(bounds) else _SHORT_SECONDS)
        self._excess: str | None = None
        self._is_disk = False

    def is_exceeded(self, pid: int) -> bool:
        if (began := time.monotonic()) < self._due:
            return False
        import psutil

        machine, family, in_memory = psutil.virtual_memory(), [], 0
        memory, counting = self._bounds.memory or machine.total * _SHARE, time.monotonic()
        if self._bounds.disk or machine.total - machine.available > memory:
            with suppress(psutil.Error):
                family = [leader := psutil.Process(pid), *leader.children(recursive=True)]
            in_memory = _in_own_mounts(family[-1].pid) if family else 0
        self._weigh_disk(in_memory)
        if not self._excess and _holds_more(family, memory - in_memory):
            self._excess = f"It took more than {size(memory)} of memory (limits.memory_bytes)."
        self._due = began + min(_RESTING * (time.monotonic() - counting), 10)
        if self._excess:
            for each in family:
                with suppress(psutil.Error):
                    each.kill()
        return self._excess is not None

    def close(self) -> None:
        """Once the command has ended: free the disk again, if it took too much of it."""
        if not self._excess:
            self._weigh_disk(0)
        if self._is_disk:
            self._free_space()

    def conclude(self, result: Result) -> Result:
        if not self._excess:
            return result
        stderr = result.stderr + f"\nAutomaton ended the command. {self._excess}\n".encode()
        return replace(result, code=_KILLED, stderr=stderr, excess=self._excess)

    def _weigh_disk(self, in_memory: int) -> None:
        """The disk also fills with what others write, so only the command's own files decide."""
        if not self._bounds.disk and self._free - self._free_now() <= self._disk:
            return
        if in_memory + sum(size for size, _ in self._written(self._places)) > self._disk:
            self._excess = f"It wrote more than {size(self._disk)} (limits.disk_bytes)."
            self._is_disk = True

    def _free_now(self) -> float:
        with suppress(OSError):
            return shutil.disk_usage(self._own[0]).free
        return math.inf

    def _written(self, folders: Sequence[Path]) -> Iterator[tuple[int, str]]:
        waiting, seen = [str(each) for each in folders if not files.is_link(each)], set()
        while waiting:
            with suppress(OSError), os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    facts = entry.stat(follow_symlinks=False)
                    if stat.S_ISDIR(facts.st_mode) and not getattr(facts, "st_reparse_tag", 0):
                        waiting.append(entry.path)
                    elif files.changed_at(facts) >= self._since and entry.inode() not in seen:
                        seen.add(entry.inode())
                        yield getattr(facts, "st_blocks", facts.st_size // 512) * 512, entry.path

    def _free_space(self) -> None:
        """The largest files go first, so that an edit beside them can still be looked at."""
        written = sorted(self._written(self._own))
        left = sum(size for size, _ in written)
        while left > max(self._disk / 100, _NOT_WORTH_FREEING):
            freed, path = written.pop()
            left -= freed
            with suppress(OSError):
                files.remove(Path(path))


def size(amount: float) -> str:
    unit, name = next(each for each in _UNITS if amount >= each[0] or each[0] == 1)
    return f"{amount / unit:.3g} {name}"


_UNITS = ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB"), (1, "bytes"))


def _holds_more(family: Sequence["psutil.Process"], limit: float) -> bool:
    """Forked processes share pages, which the quick figure counts for each of them."""
    import psutil

    for exactly in (False, True):
        total = 0
        for each in family:
            with suppress(psutil.Error):
                facts = each.memory_full_info() if exactly and psutil.LINUX else each.memory_info()
                total += getattr(facts, "pss", facts.rss)
        if total <= limit:
            return False
    return True


def _in_own_mounts(pid: int) -> int:
    """What a process has put in folders that live in memory and are its alone, such as its /tmp."""
    total = 0
    with suppress(OSError):
        ours = _memory_mounts("self")
        for device, place in _memory_mounts(pid).items():
            with suppress(OSError):
                total += 0 if device in ours else shutil.disk_usage(f"/proc/{pid}/root{place}").used
    return total


def _memory_mounts(pid: int | str) -> dict[str, str]:
    lines = os.fsdecode(Path(f"/proc/{pid}/mountinfo").read_bytes()).splitlines()
    return {row[2]: row[4] for line in lines if " - tmpfs " in line for row in [line.split()]}
