"""Writing files so that a kill loses nothing, and handling files that an agent has touched."""

import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import deadline

_WINDOWS_TRIES = 100
_HEEDING_SECONDS = 2


class Busy(AutomatonError):
    """Another process holds the lock."""


def write_atomic(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace `path` so that a reader, or a crash, meets either the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
        draft.chmod(mode)
        put_in_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    """Rename a finished file, so that a power cut leaves `path` either as it was or whole."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    patiently(lambda: draft.replace(path))
    flush(path.parent)


def flush(*paths: Path) -> None:
    """Have files, and folders' lists of names, reach the disk, where the system allows that."""
    # Windows flushes only what is open for writing, and so no folder.
    mode = os.O_RDWR if sys.platform == "win32" else os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    for path in paths:
        with suppress(OSError):
            handle = os.open(path, mode)
            try:
                os.fsync(handle)
            finally:
                os.close(handle)


def flush_all() -> None:
    """For thousands of files at once. Windows has no such call."""
    if sys.platform != "win32":
        os.sync()


def patiently(change: Callable[[], object]) -> None:
    """Windows refuses to change a file while a reader or a virus scanner has it open."""
    for _ in range(_WINDOWS_TRIES if sys.platform == "win32" else 0):
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.05)
    change()


@contextmanager
def locked(path: Path, wait: float = 60, busy: Busy | None = None) -> Iterator[None]:
    """Hold a lock that the system frees when this process dies. Raises `Busy` after `wait`."""
    import filelock

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path)
    end = time.monotonic() + wait
    while not lock.is_locked:
        try:
            lock.acquire(timeout=min(max(end - time.monotonic(), 0), _HEEDING_SECONDS))
        except filelock.Timeout:
            if time.monotonic() >= end:
                usual = Busy(f"Another Automaton process holds {path}.", "Try again when it ends.")
                raise busy or usual from None
            deadline.heed()
    try:
        yield
    finally:
        lock.release()


def remove(path: Path) -> None:
    """Delete a file, link or folder, if it is there. Links are never followed."""
    if not os.path.lexists(path):
        return
    if is_link(path) or not path.is_dir():
        _unlink(path)
        return
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        patiently(partial(_dismantle, path))


def _unlink(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except PermissionError:
        if not is_link(path):
            path.chmod(stat.S_IRWXU)
        patiently(partial(path.unlink, missing_ok=True))


def _dismantle(top: Path) -> None:
    """Each folder is first moved up to `top`, so no depth is too great for a path or the stack."""
    waiting = [top] if top.exists() else []
    while waiting:
        (folder := waiting.pop()).chmod(stat.S_IRWXU)
        for path in list(folder.iterdir()):
            if is_link(path) or not path.is_dir():
                _unlink(path)
            else:
                path.chmod(stat.S_IRWXU)
                waiting.append(path.rename(top / os.urandom(8).hex()))
        if folder != top:
            folder.rmdir()
    with suppress(FileNotFoundError):
        top.rmdir()


def is_link(path: Path) -> bool:
    """A symbolic link, or a junction on Windows."""
    if sys.platform == "win32" and os.path.lexists(path):
        return path.lstat().st_reparse_tag in (
            stat.IO_REPARSE_TAG_SYMLINK,
            stat.IO_REPARSE_TAG_MOUNT_POINT,
        )
    return path.is_symlink()


def changed_at(facts: os.stat_result) -> int:
    """A time that no program can set back, except on Windows, whose `ctime` is the creation's."""
    return facts.st_mtime_ns if sys.platform == "win32" else facts.st_ctime_ns


def link_folder(place: Path, target: Path) -> None:
    """On Windows a symbolic link needs a privilege, and a junction does not."""
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(target), str(place))
    else:
        place.symlink_to(target, target_is_directory=True)


def links_on_way(path: Path, most: int = 40) -> Iterator[Path]:
    """The symbolic links through which `path` leads, each by its real place."""
    for step in (*reversed(path.parents), path):
        if most and os.path.islink(step):  # noqa: PTH114 (it may be closed to us)
            yield (link := step.parent.resolve() / step.name)
            yield from links_on_way(
                link.parent / link.readlink() / path.relative_to(step), most - 1
            )
            return


def empty_folder(path: Path) -> None:
    remove(path)
    path.mkdir(parents=True)


def is_inside(root: Path, relative: str) -> bool:
    """Whether the way from `root` to the last part of `relative` passes through no link."""
    parent = (root / relative).parent
    return ".." not in Path(relative).parts and os.path.realpath(parent) == str(parent)


def read_untrusted(root: Path, relative: str, limit: int) -> bytes | None:
    """Up to `limit` bytes of a file that confined code made; None for a link, pipe or nothing."""
    path = root / relative
    if not is_inside(root, relative) or path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(limit)


def is_held(lock: Path) -> bool:
    try:
        with locked(lock, wait=0):
            return False
    except Busy:
        return True


def git_dir_of(root: Path) -> Path:
    """Where the refs are, found without git. In a worktree or a submodule, a file says so."""
    folder = root / ".git"
    if folder.is_file():
        folder = root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
    if (folder / "commondir").is_file():
        folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
    return folder.resolve() if folder.exists() else folder


def put_file(path: Path, content: bytes, mode: int = 0o644) -> bool:
    """Give `path` this content, and say whether it had another."""
    if changed := not path.is_file() or path.read_bytes() != content:
        write_atomic(path, content, mode)
    return changed
