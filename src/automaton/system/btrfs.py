"""Keeping btrfs mountable after a power cut."""

import sys
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import process

_SECONDS = 60


def commit_log(folder: Path) -> None:
    """If `folder` is on btrfs, have that write all it holds, which empties its log of flushes.

    Linux 7.3 can fail to replay a log in which flushed refs follow a `git repack`, and then refuses
    to mount. Elsewhere this would only make a tick wait for other programs' writes.
    """
    if sys.platform == "linux":
        with suppress(AutomatonError):
            kind = process.run(["stat", "-f", "-c", "%T", str(folder)], timeout=_SECONDS)
            if kind.out.strip() == "btrfs":
                process.run(["sync", "-f", str(folder)], timeout=_SECONDS)
