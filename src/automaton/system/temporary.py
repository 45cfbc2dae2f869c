"""Temporary folders with short paths. That of a Unix socket may have only 104 bytes on macOS."""

import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from automaton.system import files
from automaton.system.text import fingerprint


def shared_folder() -> list[Path]:
    """The one that holds them all, and that no command may read. Windows has none."""
    return [] if sys.platform == "win32" else [Path("/tmp").resolve() / f"automaton-{os.getuid()}"]


@contextmanager
def short_folder(owner: Path) -> Iterator[Path | None]:
    """A new folder for one command of the scope in `owner`. None where /tmp is closed to us."""
    folder = None
    with suppress(OSError):
        for top in shared_folder():
            top.mkdir(mode=0o700, exist_ok=True)
            if _is_ours(top):
                folder = Path(tempfile.mkdtemp(prefix=_prefix(owner), dir=top))
    try:
        yield folder
    finally:
        if folder:
            with suppress(OSError):
                files.remove(folder)


def clear(owner: Path) -> None:
    """Remove what a killed tick has left."""
    with suppress(OSError):
        for top in filter(_is_ours, shared_folder()):
            for folder in top.glob(f"{_prefix(owner)}*"):
                files.remove(folder)


def _prefix(owner: Path) -> str:
    return fingerprint(str(owner), 8)


def _is_ours(top: Path) -> bool:
    """Anybody can make a name in /tmp."""
    facts = top.lstat()
    return facts.st_uid == os.getuid() and facts.st_mode == stat.S_IFDIR | 0o700
