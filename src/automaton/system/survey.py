"""Which folders of a workspace cannot have gained an untracked file, so that git may skip them.

A folder's change time moves when an entry comes or goes, and no program can set it back.
"""

import json
import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

_ROOT = ""
_MOST_SKIPPED = 500
Stamp = str | None
"""A folder's change time and inode when it held nothing untracked, if that is known."""


class Survey:
    """Make it before git looks for untracked files, and `save` it with what git has found.

    The record holds only as long as no path leaves the index.
    """

    def __init__(self, tree: Path, record: Path) -> None:
        self._tree, self._record = str(tree), record
        # A folder that changed within the clock's last step could change again unseen. The root's
        # time stands in for that clock. On a disk that does not keep these times, no folder is
        # older, so none is ever skipped.
        self._horizon = tree.lstat().st_ctime_ns
        self._known: dict[str, Stamp] = {}
        # msgspec's own JSON has no way to write a name that is not UTF-8.
        with suppress(OSError, ValueError):
            self._known = msgspec.convert(json.loads(record.read_bytes()), dict[str, Stamp])
        self._still = {
            name for name, stamp in self._known.items() if stamp and stamp == self._stamp(name)
        }

    def settled(self) -> list[str]:
        """The outermost folders in and below which no entry has come or gone."""
        searched = set()
        for folder in self._known.keys() - self._still:
            while folder not in searched:
                searched.add(folder)
                folder = _parent(folder)
        outermost = (name for name in self._still - searched if _parent(name) in searched)
        return sorted(outermost, key=len)[:_MOST_SKIPPED]

    def save(self, untracked: Collection[str]) -> None:
        found, littered = set(untracked), set(map(_parent, untracked))
        inside = defaultdict(list)
        for name in filter(None, self._known):
            inside[_parent(name)].append(name)
        stamps: dict[str, Stamp] = {}
        waiting = [_ROOT]
        while waiting:
            folder = waiting.pop()
            stamps[folder] = None
            if folder in self._still and folder not in littered:
                stamps[folder] = self._known[folder]
                waiting += inside[folder]
                continue
            with suppress(OSError):
                waiting += self._folders_in(folder) - found
                stamps[folder] = None if folder in littered else self._stamp(folder)
        if stamps != self._known:
            self._record.write_text(json.dumps(stamps))

    def _folders_in(self, folder: str) -> set[str]:
        with os.scandir(f"{self._tree}/{folder}") as entries:
            names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        return {f"{folder}/{name}".lstrip("/") for name in names if name != ".git"}

    def _stamp(self, folder: str) -> Stamp:
        try:
            facts = os.lstat(f"{self._tree}/{folder}")
        except OSError:
            return None
        return f"{facts.st_ctime_ns} {facts.st_ino}" if facts.st_ctime_ns < self._horizon else None


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
