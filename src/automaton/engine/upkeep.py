"""Keeping what a loop piles up from getting in anybody's way."""

import time

from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.workspaces import agent_slot
from automaton.system import files

_PATIENCE_SECONDS = 3
_PACK_EVERY = 5


def clear_stale_locks(context: Context) -> None:
    """git holds a ref's lock for an instant. One of ours that stays was left by a killed git."""
    loop, git_dir = context.loop, context.repo.git_dir
    locks = [
        git_dir / f"refs/heads/{loop.branch}.lock",
        *(git_dir / loop.audit_refs).glob("*.lock"),
    ]
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while any(lock.exists() for lock in locks) and time.monotonic() < deadline:
        context.scope.sleep(0.1)
    if time.monotonic() >= deadline:
        for lock in locks:
            lock.unlink(missing_ok=True)


def pack(context: Context, iteration: int) -> None:
    """`git fetch` reads each ref and its commit: one file for each, until git has packed them."""
    if iteration % _PACK_EVERY:
        return
    repo = context.repo
    repo.await_gc()
    repo.git("pack-refs", "--all", check=False)
    # This merges only packs of like size, and drops no object. A partial clone's must stay apart.
    if not any(repo.git_dir.glob("objects/pack/*.promisor")):
        options = ("-d", "-l", "-n", "-q", "--geometric=2", "--no-write-bitmap-index")
        repo.git("repack", *options, check=False)


def prune(loop: Loop, definition: Definition, latest: int) -> None:
    """Remove the logs and workspaces beyond the definition's bounds, which the user may lower."""
    for folder in loop.logs(latest).parent.glob("*"):
        if folder.name.isdecimal() and int(folder.name) <= latest - definition.limits.kept_logs:
            files.remove(folder)
    wanted = {agent_slot(number + 1) for number in range(definition.candidates)}
    for folder in loop.workspaces.glob(agent_slot("*")):
        if folder.name not in wanted:
            files.remove(folder)
