"""A loop's folder in the project, all of which the store can write again.

It holds what people write, of which the store has a copy, and two views for scripts to read:
`.state.loop` and `.state.log`. Automaton never takes a view's word over the store's.
"""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from automaton.errors import AutomatonError
from automaton.store.database import Store
from automaton.store.log import end_of_log
from automaton.store.loop import Loop
from automaton.store.shared.sharing import SHARING
from automaton.store.state import IN_VIEW
from automaton.system import files
from automaton.system.text import plain

SIGNPOST = b'{"version": 2}\n'


def write_views(loop: Loop) -> None:
    """A folder that the user has deleted stays deleted. One that a clean has thinned is filled."""
    if loop.scratch or not loop.definition_file.exists():
        return
    # It changes nothing, but keeps two writers of the views in the order of their commits.
    with (store := loop.store).transaction():
        if not loop.state_view.exists():
            _put_back(loop)
        hide(loop)
        _write_log(store, loop.log_view)
        view = {"version": 1}
        for part in IN_VIEW:
            view |= msgspec.to_builtins(store.read(part))
        view |= {"shared": True} if store.read(SHARING).remote else {}
        content = msgspec.json.encode(view | {"store": plain(str(loop.store_file))})
        _replace(loop.state_view, msgspec.json.format(content) + b"\n")


def _write_log(store: Store, view: Path) -> None:
    """Add what the file lacks. If it is not the start of what it should be, write it anew."""

    def lines(segment: int) -> bytes:
        query = "SELECT body FROM log WHERE segment = ? ORDER BY size"
        return b"".join(body + b"\n" for (body,) in store.query(query, segment))

    wanted = lines(last := end_of_log(store)[0])
    if view.exists() and wanted.startswith(shown := view.read_bytes()):
        if shown != wanted:
            with view.open("ab") as file:
                file.write(wanted[len(shown) :])
        return
    for segment in range(1, last):
        if not (older := Path(f"{view}.{segment}")).exists():
            _replace(older, lines(segment))
    _replace(view, wanted)


def _replace(view: Path, content: bytes) -> None:
    """It is not flushed, since it can be written again."""
    draft = view.with_name(".state.tmp")
    draft.touch(0o600)
    draft.write_bytes(content)
    files.patiently(lambda: draft.replace(view))


def hide(loop: Loop) -> None:
    """An ignore file that ignores itself keeps `git status` clean with no edit of the user's."""
    if not loop.ignore_file.exists():
        files.write_atomic(loop.ignore_file, b"*\n", mode=0o644)


def show_to_git(loop: Loop) -> list[Path]:
    """Take what people wrote, and nothing else, out of the ignore file. Returns all to commit."""
    hide(loop)
    written = [loop.folder / os.fsdecode(name) for name, _, _ in written_files(loop.folder)]
    # An upgraded loop has files that only make the first release refuse it.
    written = [path for path in written if path.read_bytes() != SIGNPOST]
    lines = loop.ignore_file.read_text("utf-8").splitlines()
    for path in (loop.ignore_file, *written):
        inside = path.relative_to(loop.ignore_file.parent)
        lines += [f"!/{place.as_posix()}" for place in (*inside.parents[-2::-1], inside)]
    content = "".join(f"{line}\n" for line in dict.fromkeys(lines))
    files.write_atomic(loop.ignore_file, content.encode(), mode=0o644)
    return [loop.ignore_file, *written]


def written_files(
    folder: Path, left_out: Collection[str] = ()
) -> Iterator[tuple[bytes, int, bytes]]:
    """The path, mode and content of each file that a person has put in a loop's folder."""
    for top in sorted(folder.glob("*")):
        if top.name.startswith(".state.") or top.name in ("iterations", *left_out):
            continue
        for path in filter(Path.is_file, (top, *top.rglob("*"))):
            name = path.relative_to(folder).as_posix()
            yield os.fsencode(name), path.stat().st_mode & 0o777, path.read_bytes()


def keep_written(loop: Loop) -> None:
    """Copy what people wrote into the store, as it stands."""
    with (store := loop.store).transaction():
        store.query("DELETE FROM written")
        for row in written_files(loop.folder):
            store.query("INSERT INTO written VALUES (?, ?, ?)", *row)


def restore(loop: Loop) -> None:
    """Put the loop's folder back after a `git clean`."""
    if not loop.project.is_dir():
        raise missing(loop)
    if (
        not loop.scratch
        and not (loop.definition_file.exists() and loop.state_view.exists())
        and _can_restore(loop)
    ):
        hide(loop)
        _put_back(loop)
        write_views(loop)


def _put_back(loop: Loop) -> None:
    for name, mode, content in loop.store.query("SELECT * FROM written"):
        if not os.path.lexists(place := loop.folder / os.fsdecode(name)):
            files.write_atomic(place, content, mode)


def _can_restore(loop: Loop) -> bool:
    return (loop.project / ".git").exists() and bool(loop.store.query("SELECT 1 FROM written"))


def missing(loop: Loop) -> AutomatonError:
    """The user may have deleted the folder on purpose, so only they can ask for it back."""
    forget = loop.command("delete-loop", "--project", loop.project)
    if _can_restore(loop):
        return AutomatonError(
            f"{loop.folder} is gone, perhaps through `git clean`.",
            f"Restore it with {loop.command('resume-loop')}, or forget it with {forget}.",
        )
    return AutomatonError(
        f"The loop {loop.name} is no longer in {loop.project}: the project was moved or deleted.",
        f"If it was moved, run {loop.command('trust-loop')} and "
        f"{loop.command('install-schedule')} there. Then forget this place with {forget}.",
    )
