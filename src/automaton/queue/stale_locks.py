"""The locks that a killed git leaves. A live one holds a lock on refs for an instant only."""

import shlex
import time
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.store.loop import Loop
from automaton.store.shared.sharing import local_refs
from automaton.system.files import git_dir_of
from automaton.system.git.project import Project
from automaton.system.scope import Scope

_PATIENCE_SECONDS = 3
_REFTABLE = "reftable/tables.list.lock"


def clear_own_locks(loop: Loop, scope: Scope) -> None:
    """Remove those on refs that only this loop writes, unless some git could still hold them."""
    git_dir = git_dir_of(loop.project)
    folders = (loop.candidate_refs, local_refs(loop), f"refs/tags/{loop.branch}/")
    ours = [lock for folder in folders for lock in (git_dir / folder).rglob("*.lock")]
    stale = _staying(scope, [git_dir / f"refs/heads/{loop.branch}.lock", *ours])
    if stale and not _git_runs_in([git_dir, *Project(loop.project, git_dir).worktrees()]):
        for lock in stale:
            lock.unlink(missing_ok=True)


def shared_locks(git_dir: Path, scope: Scope) -> list[str]:
    """Warnings of locks on all refs, which name no owner and so are never removed.

    One that stops every write raises, as git would fail only after the agent was paid.
    """
    warnings = []
    for lock in _staying(scope, [git_dir / _REFTABLE, git_dir / "packed-refs.lock"]):
        remedy = f"If no git is at work in the project, remove it: `rm {shlex.quote(str(lock))}`."
        if lock == git_dir / _REFTABLE:
            raise AutomatonError(f"No ref can be written while {lock} is there.", remedy)
        warnings.append(f"{lock} keeps git from deleting or packing refs. {remedy}")
    return warnings


def _git_runs_in(folders: list[Path]) -> bool:
    import psutil

    everyone = (process.info for process in psutil.process_iter(["name", "cwd"]))
    places = (
        Path(facts["cwd"]) for facts in everyone if facts["cwd"] and facts["name"].startswith("git")
    )
    return any(place.is_relative_to(folder) for place in places for folder in folders)


def _staying(scope: Scope, locks: list[Path]) -> list[Path]:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while (locks := [lock for lock in locks if lock.exists()]) and time.monotonic() < deadline:
        scope.sleep(0.1)
    return locks
