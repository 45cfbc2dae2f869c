"""The locks that a killed git leaves. A live one holds a lock on refs for an instant only."""

import shlex
import time
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops.context import Context
from automaton.loops.log import history

_PATIENCE_SECONDS = 3
_REFTABLE = "reftable/tables.list.lock"
_SHARED = ("packed-refs.lock", "packed-refs.new", _REFTABLE)


def clear_stale_locks(context: Context) -> None:
    """Remove those that are the loop's. One of the user's that blocks every ref is an error."""
    loop, git_dir = context.loop, context.repo.git_dir
    ours = [
        git_dir / f"refs/heads/{loop.branch}.lock",
        *(git_dir / loop.audit_refs).glob("*.lock"),
        *(git_dir / name for name in _SHARED if _left_by_a_kill(context, git_dir / name)),
    ]
    for lock in _staying(context, ours):
        lock.unlink(missing_ok=True)
    for lock in _staying(context, [git_dir / _REFTABLE]):
        raise AutomatonError(
            f"No ref can be written while {lock} is there.",
            f"If no git is at work in the project, remove it: `rm {shlex.quote(str(lock))}`.",
        )


def _left_by_a_kill(context: Context, lock: Path) -> bool:
    """A lock on all refs names no owner, so it is ours only if made after a killed try began."""
    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        for last in history(context.loop, last=1):
            if last.outcome == "interrupted" and last.started:
                return made >= last.started.timestamp()
    return False


def _staying(context: Context, locks: list[Path]) -> list[Path]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (locks := [lock for lock in locks if lock.exists()]) and time.monotonic() < deadline:
        context.scope.sleep(0.1)
    return locks
