"""A spare copy of a loop's folder, outside the project, because `git clean -x` deletes it."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.store import S
from automaton.system import files

_NOT_KEPT = shutil.ignore_patterns("iterations", "*.lock", "*.tmp")


def spare_folder(loop: Loop) -> Path:
    return loop.private / "spare"


def keep_spare(loop: Loop, only: Path | None = None) -> None:
    """Bring the copy, or `only` one file of it, up to date. The iterations' logs are left out."""
    # What vanishes during the copy was being replaced, and is copied the next time.
    with suppress(OSError):
        if only and spare_folder(loop).is_dir():
            with _locked(loop):
                _if_changed(str(only), str(spare_folder(loop) / only.name))
        elif not only and loop.definition_file.exists():
            with _locked(loop):
                _copy(loop.folder, spare_folder(loop), _if_changed)


def restore(loop: Loop) -> None:
    """Put the loop's folder back, if it is gone in whole or in part.

    A clean that is still at work takes a part of it again, and the rest would pass for the whole.
    So until `end_restoring`, each call also puts back whatever is missing.
    """
    if not loop.project.is_dir():
        raise missing(loop)
    if (_was_cleaned(loop) or _restoring(loop).exists()) and can_restore(loop):
        with _locked(loop):
            _restoring(loop).touch()
            copy = _if_missing if loop.definition_file.exists() else _if_changed
            hide(loop)
            _copy(spare_folder(loop), loop.folder, copy)


def end_restoring(loop: Loop) -> None:
    """For the start of a tick, when the clean that an earlier one met is long over."""
    if loop.definition_file.exists():
        is_over = _restoring(loop).exists()
        restore(loop)
        if is_over:
            _restoring(loop).unlink()


def write_with_spare(loop: Loop, path: Path, value: store.Stored) -> None:
    """The copy comes first, since a clean could take the file before it was copied."""
    copy, draft = (spare_folder(loop) / f"{path.name}{suffix}" for suffix in ("", ".tmp"))
    with suppress(OSError), _locked(loop):
        draft.touch(0o600)
        draft.write_bytes(store.encoded(value))
        draft.replace(copy)
    try:
        store.write(path, value)
    except FileNotFoundError:
        restore(loop)
        store.write(path, value)


def editing_with_spare(loop: Loop, path: Path, kind: type[S]) -> AbstractContextManager[S]:
    """`store.editing` for a file in the loop's folder that nothing could work out again."""
    restore(loop)
    return store.editing(path, kind, partial(write_with_spare, loop))


def append_to_log(loop: Loop, path: Path, text: str) -> None:
    """A clean is no reason to fail an iteration, or to show its logs to `git add`."""
    with suppress(FileNotFoundError, shutil.Error, AutomatonError):
        restore(loop)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as log:
            log.write(text)


def hide(loop: Loop) -> None:
    """An ignore file that ignores itself keeps `git status` clean with no edit of the user's."""
    loop.folder.parent.mkdir(parents=True, exist_ok=True)
    if not loop.ignore_file.exists():
        files.write_atomic(loop.ignore_file, b"*\n", mode=0o644)


def missing(loop: Loop) -> AutomatonError:
    """The user may have deleted the folder on purpose, so only they can ask for it back."""
    forget = loop.command("delete-loop", "--project", loop.project)
    if can_restore(loop):
        return AutomatonError(
            f"{loop.folder} is gone, perhaps through `git clean`.",
            f"Restore it with {loop.command('resume-loop')}, or forget it with {forget}.",
        )
    return AutomatonError(
        f"The loop {loop.name} is no longer in {loop.project}: the project was moved or deleted.",
        f"Forget this place with {forget}. If it was moved, then run "
        f"{loop.command('trust-loop')} and {loop.command('install-schedule')} there.",
    )


def can_restore(loop: Loop) -> bool:
    return (loop.project / ".git").exists() and (spare_folder(loop) / "loop.json").exists()


def _was_cleaned(loop: Loop) -> bool:
    """The definition may still be there: it is tracked, or git gave up on a folder in use."""
    lost_log = not loop.log_file.exists() and (spare_folder(loop) / loop.log_file.name).exists()
    return lost_log or not loop.definition_file.exists() or not loop.ignore_file.exists()


def _locked(loop: Loop) -> AbstractContextManager[None]:
    return files.locked(loop.private / "spare.lock")


def _restoring(loop: Loop) -> Path:
    return loop.private / "restoring"


def _copy(source: Path, target: Path, copy: Callable[[str, str], None]) -> None:
    shutil.copytree(source, target, ignore=_NOT_KEPT, copy_function=copy, dirs_exist_ok=True)


def _if_missing(source: str, target: str) -> None:
    if not Path(target).exists():
        _if_changed(source, target)


def _if_changed(source: str, target: str) -> None:
    def stamp(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None

    if stamp(Path(source)) not in (None, stamp(Path(target))):
        Path(shutil.copy2(source, f"{target}.tmp")).replace(target)
