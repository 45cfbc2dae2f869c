"""A spare copy of a loop's folder, outside the project, because `git clean -x` deletes it."""

import shutil
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops.loop import Loop
from automaton.system import files

_NOT_KEPT = shutil.ignore_patterns("iterations", "*.lock", "*.tmp")


def spare_folder(loop: Loop) -> Path:
    return loop.private / "spare"


def keep_spare(loop: Loop, only: Path | None = None) -> None:
    """Bring the copy, or `only` one file of it, up to date. The iterations' logs are left out."""
    # What vanishes during the copy was being replaced, and is copied the next time.
    with suppress(FileNotFoundError, shutil.Error):
        if only:
            _if_changed(str(only), str(spare_folder(loop) / only.name))
        elif loop.definition_file.exists():
            _copy(loop.folder, spare_folder(loop))


def restore(loop: Loop) -> None:
    """Put the loop's folder back, if it is gone."""
    if not loop.project.is_dir():
        raise missing(loop)
    if not loop.definition_file.exists() and can_restore(loop):
        hide(loop)
        _copy(spare_folder(loop), loop.folder)


def hide(loop: Loop) -> None:
    """An ignore file that ignores itself keeps `git status` clean with no edit of the user's."""
    loop.folder.parent.mkdir(parents=True, exist_ok=True)
    top = loop.project / loop.folder.relative_to(loop.project).parts[0]
    if not (top / ".gitignore").exists():
        files.write_atomic(top / ".gitignore", b"*\n", mode=0o644)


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


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=_NOT_KEPT, copy_function=_if_changed, dirs_exist_ok=True)


def _if_changed(source: str, target: str) -> None:
    def stamp(path: Path) -> tuple[int, int] | None:
        return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None

    if stamp(Path(source)) not in (None, stamp(Path(target))):
        Path(shutil.copy2(source, f"{target}.tmp")).replace(target)
