"""Keeping what a loop piles up from getting in anybody's way."""

from contextlib import suppress
from pathlib import Path

from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.workspaces import agent_slot
from automaton.system import btrfs, files

_PACK_EVERY = 5


def pack(context: Context, iteration: int) -> None:
    """`git fetch` reads each ref and its commit: one file for each, until git has packed them."""
    if iteration % _PACK_EVERY:
        return
    repo = context.repo
    repo.await_gc()
    # To prune, git would lock each of the user's refs, and a kill would leave them such a lock.
    repo.git("pack-refs", "--all", "--no-prune", check=False)
    repo.flush_refs("packed-refs")
    for folder in context.loop.own_refs:
        _drop_loose_copies(repo.git_dir, folder)
    # This merges only packs of like size, and drops no object. A partial clone's must stay apart.
    if not any(repo.git_dir.glob("objects/pack/*.promisor")):
        options = ("-d", "-l", "-n", "-q", "--geometric=2", "--no-write-bitmap-index")
        repo.git("repack", *options, check=False)
        btrfs.commit_log(repo.git_dir)


def _drop_loose_copies(git_dir: Path, folder: str) -> None:
    """Remove the files of refs that are packed with the same value, and the folders so emptied."""
    # A reftable has neither kind of file, and the user's own `git gc` may be doing the same.
    with suppress(OSError):
        packed = (git_dir / "packed-refs").read_bytes()
        for path in sorted((git_dir / folder).rglob("*"), reverse=True):
            name = path.relative_to(git_dir).as_posix().encode()
            if path.is_file() and b"\n%b %b\n" % (path.read_bytes().strip(), name) in packed:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()


def prune(loop: Loop, definition: Definition, latest: int) -> None:
    """Remove the logs and workspaces beyond the definition's bounds, which the user may lower."""
    for folder in loop.logs(latest).parent.glob("*"):
        if folder.name.isdecimal() and int(folder.name) <= latest - definition.limits.kept_logs:
            files.remove(folder)
    wanted = {agent_slot(number + 1) for number in range(definition.candidates)}
    for folder in loop.workspaces.glob(agent_slot("*")):
        if folder.name not in wanted:
            files.remove(folder)
