"""The register of this machine's loops, and finding a loop by its name."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from automaton import paths
from automaton.errors import AutomatonError
from automaton.store.builds import builds_folder
from automaton.store.database import Damaged, Document, Store, read_file, write_file
from automaton.store.local import APPROVAL, Approval
from automaton.store.log import Record, export_record, import_record
from automaton.store.loop import Loop, loops_folder
from automaton.store.money import ledger
from automaton.store.shared.sharing import SHARING, Sharing
from automaton.store.state import JOURNAL, TIMING, Journal, Timing
from automaton.system import files

_ENTRY = "entry.json"


class Entry(Struct):
    name: str
    project: bytes
    version: int = 1


def register(loop: Loop) -> None:
    """The entry is a file, so that every release, and a loop with a damaged store, can be found."""
    if not (loop.private / _ENTRY).exists():
        from automaton.store.upgrade import shut_out_format_1

        with loop.store.transaction():
            shut_out_format_1(loop)
        write_file(loop.private / _ENTRY, Entry(loop.name, os.fsencode(loop.project)))


def entry_in(private: Path) -> Loop | None:
    with suppress(AutomatonError):
        if entry := read_file(private / _ENTRY, Entry):
            return Loop(entry.name, Path(os.fsdecode(entry.project)))
    return None


def registered() -> list[Loop]:
    loops = filter(None, map(entry_in, (paths.state_dir() / "loops").glob("*")))
    return sorted(loops, key=lambda loop: (loop.project, loop.name))


class _Numbered(Struct):
    last_iteration: dict[str, int] = {}


_NUMBERED = Document("local/deleted-loops", _Numbered)


def last_of_deleted(loop: Loop) -> int:
    """A new loop goes on from the numbers of a deleted one, whose commits still bear them."""
    return ledger().read(_NUMBERED).last_iteration.get(loop.key, 0)


def erase(loop: Loop) -> None:
    """Remove all that is stored. A project that is gone may have moved, so its record stays."""
    record = None
    with suppress(Damaged), ledger().editing(_NUMBERED) as numbered:
        record = None if loop.project.exists() else export_record(loop.store)
        if last := loop.store.read(JOURNAL).last_iteration:
            numbered.last_iteration[loop.key] = last
    for folder in (loop.workspaces, loop.folder, loop.private):
        files.remove(folder)
    if record:
        import_record(Store(loop.store_file), record)
    if all(other.project != loop.project for other in registered()):
        files.remove(loop.repository)
        files.remove(builds_folder(loop.project))


def project_root(folder: Path) -> Path:
    """The root of the repository around `folder`, found without starting git."""
    folder = folder.expanduser().resolve()
    if not folder.exists():
        return folder
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)


def known_loops(project: Path | None) -> list[Loop]:
    """The loops of `project`, or of the machine; also those that a clone brought with it."""
    root = project_root(project or Path())
    here = [Loop(file.parent.name, root) for file in sorted(loops_folder(root).glob("*/loop.json"))]
    others = [loop for loop in registered() if project is None or loop.project == root]
    return list(dict.fromkeys([*here, *others]))


def find_loop(name: str, project: Path | None = None) -> Loop:
    """The loop of this name in `project`, else in the current one, else on the machine."""
    local = Loop(name, project_root(project or Path()))
    if local.definition_file.exists():
        return local
    known = known_loops(project)
    matches = [loop for loop in known if loop.name == name]
    if local in matches:
        return local
    if len(matches) == 1:
        return matches[0]
    if matches:
        places = ", ".join(str(loop.project) for loop in matches)
        raise AutomatonError(
            f"Several projects have a loop called {name}: {places}.", "Add --project PATH."
        )
    others = ", ".join(sorted({loop.name for loop in known}))
    raise AutomatonError(
        f"There is no loop called {name}" + (f" in {local.project}." if project else "."),
        f"There are: {others}." if others else f"Make one with {local.command('create-loop')}.",
    )


@contextmanager
def rehearsal_of(loop: Loop) -> Iterator[Loop]:
    """The same loop, by name, key and branch, whose writes all go to a scratch folder."""
    files.empty_folder(scratch := loop.workspaces / "dry-run")
    try:
        loop.store.copy_to((copy := Loop(loop.name, loop.project, scratch)).store_file)
        if loop.snapshots.is_dir():
            shutil.copytree(loop.snapshots, copy.snapshots)
        yield copy
    finally:
        files.remove(scratch)


def start_afresh(loop: Loop) -> None:
    """An earlier loop of this name, whose folder is gone, leaves the new one only its schedule."""
    with (store := loop.store).transaction():
        last = store.read(JOURNAL).last_iteration
        import_record(store, Record([], []))
        store.query("DELETE FROM written")
        store.write(JOURNAL, Journal(last))
        store.write(APPROVAL, Approval())
        store.write(TIMING, Timing())
        store.write(SHARING, Sharing())
    files.remove(loop.logs(0).parent)
