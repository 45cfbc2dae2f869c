"""The locks that a killed git leaves. A live one holds a lock on refs for an instant only."""

import shlex
import time
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops.context import Context
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.system.scope import Scope

_PATIENCE_SECONDS = 3
_REFTABLE = "reftable/tables.list.lock"
_SHARED = ("packed-refs.lock", "packed-refs.new", _REFTABLE)


def clear_stale_locks(loop: Loop, scope: Scope) -> None:
    """Remove those that are the loop's."""
    git_dir = loop.git_folder()
    ours = [
        git_dir / f"refs/heads/{loop.branch}.lock",
        *(lock for folder in loop.own_refs for lock in (git_dir / folder).rglob("*.lock")),
        *(git_dir / name for name in _SHARED if _left_by_a_kill(loop, git_dir / name)),
    ]
    for lock in _staying(scope, ours):
        lock.unlink(missing_ok=True)


def refuse_locked_refs(context: Context) -> None:
    """git would fail only after the agent was paid, and would not name the file."""
    for lock in _staying(context.scope, [context.repo.git_dir / _REFTABLE]):
        raise AutomatonError(
            f"No ref can be written while {lock} is there.",
            f"If no git is at work in the project, remove it: `rm {shlex.quote(str(lock))}`.",
        )


def _left_by_a_kill(loop: Loop, lock: Path) -> bool:
    """A lock on all refs names no owner, so it is ours only if made after a killed try began."""
    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        for last in history(loop, last=1):
            if last.outcome == "interrupted" and last.started:
                return made >= last.started.timestamp()
    return False


def _staying(scope: Scope, locks: list[Path]) -> list[Path]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (locks := [lock for lock in locks if lock.exists()]) and time.monotonic() < deadline:
        scope.sleep(0.1)
    return locks
