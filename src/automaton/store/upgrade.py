"""Making a loop's store from what is there: the files of format 1, or a moved project's views.

The store is built under another name and verified. Only then are the old files moved aside, to
`format-1`, and the store given its name. A kill before that leaves format 1 as it was, and one
after it leaves a verified store, with which the next command goes on.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from automaton import paths
from automaton.store.database import Damaged, Document, Store, newer, read_file
from automaton.store.healing import COPIED, FAILURES, HARM, LOOKS, WATCH, HealerNote, Looks
from automaton.store.local import (
    APPROVAL,
    REMOTE,
    SCHEDULE,
    UNITS,
    UPGRADED,
    VARIABLES,
    Confirmed,
    Damage,
    Units,
    Upgraded,
)
from automaton.store.log import export_record, import_record
from automaton.store.loop import Loop
from automaton.store.money import day_of, ledger
from automaton.store.notes import LESSONS, NOTES
from automaton.store.outbox import OUTBOX
from automaton.store.records import Iteration
from automaton.store.refusals import REFUSALS
from automaton.store.register import entry_in
from automaton.store.runs import RUNS
from automaton.store.snapshots import SNAPSHOTS
from automaton.store.state import IN_VIEW, STATE, State
from automaton.store.tasks import OWN_CHECKS, TASKS
from automaton.store.views import SIGNPOST, write_views, written_files
from automaton.system import files
from automaton.system.text import counted, plain

_IN_PROJECT: dict[str, Document[Any]] = {
    "tasks.json": TASKS,
    "notes.json": NOTES,
    "lessons.json": LESSONS,
    "failures.json": FAILURES,
    "turned-away.json": REFUSALS,
    "outbox.json": OUTBOX,
    "runs.json": RUNS,
    "study.json": Document("record/study", dict),
    "plans.json": Document("record/plans", dict),
    "runners-up.json": Document("record/runners-up", dict),
}
_IN_PRIVATE: dict[str, Document[Any]] = {
    "trust.json": APPROVAL,
    "remote.json": REMOTE,
    "variables.json": VARIABLES,
    "schedule.json": SCHEDULE,
    "checks.json": OWN_CHECKS,
    "harm.json": HARM,
    "watch.json": WATCH,
    "data/snapshots.json": SNAPSHOTS,
    "service/copied.json": COPIED,
    "traits.json": Document("local/traits", dict),
    "backlog.json": Document("local/dry-spell", dict),
    "agent-version.json": Document("local/agent-version", dict),
}
_JOURNALS = ("healer.log.1", "healer.log")
_SPENT = """
    baseline.json calibration.json sight.json check.json profile.json totals.json unmerged.json
    refusals.json setup-builds-source restoring variables.json
""".split()
_LITTER = ("run.log", "triggered.log", ".outbound-due", *(f"{name}.lock" for name in _IN_PROJECT))
# Format 1 writes these without its lock on the state, as when a service reports a failure. A
# later format in their place makes it refuse.
_SIGNPOSTS = ("tasks.json", "notes.json", "failures.json", "turned-away.json")


def upgrade(loop: Loop) -> Store | None:
    """Make the store, if there is anything to put in it.

    While a tick of the old release runs that has to wait, and the result is a store only to read.
    """
    draft = loop.store_file.with_suffix(".verified")
    traces = (loop.state_view, loop.log_view, draft, *map(loop.private.joinpath, _IN_PRIVATE))
    if not any(map(Path.exists, (*traces, loop.private / "spare"))):
        return None
    with files.locked(loop.lock("upgrade"), wait=600), ExitStack() as locks:
        if loop.store_file.exists():
            return None
        try:
            locks.enter_context(files.locked(loop.lock("tick"), wait=0))
        except files.Busy:
            _fill(loop, as_it_is := Store(None))
            as_it_is.refusal = loop.busy()
            return as_it_is
        # Format 1 cannot have written since the draft was made, once it is shut out.
        if not (draft.exists() and loop.lock("state").is_dir()):
            _draft(loop, draft)
        _retire(loop, Store(draft))
        files.put_in_place(draft, loop.store_file)
    with suppress(OSError):
        write_views(loop)
    return None


def shut_out_format_1(loop: Loop) -> None:
    """Format 1 takes this lock for every change of state, and cannot take a folder."""
    if not (lock := loop.lock("state")).is_dir():
        lock.unlink(missing_ok=True)
        lock.mkdir()
        files.flush(loop.private)


def _draft(loop: Loop, draft: Path) -> None:
    unfinished = draft.with_suffix(".unfinished")
    for leftover in loop.private.glob("store.*"):
        leftover.unlink()
    with ExitStack() as locks:
        names = [loop.folder / f"{name}.lock" for name in _SIGNPOSTS if loop.folder.exists()]
        for lock in (lock for lock in (*names, loop.lock("state")) if not lock.is_dir()):
            locks.enter_context(files.locked(lock))
        expected = _fill(loop, Store(unfinished))
        _verify(Store(unfinished), expected)
        bring_money(ledger())
        files.put_in_place(unfinished, draft)
    shut_out_format_1(loop)


def _verify(store: Store, expected: dict[str, object]) -> None:
    found = dict(store.query("SELECT name, body FROM documents"))
    found["log"] = store.query("SELECT count(*), sum(length(body)) FROM log")
    found["sound"] = store.query("PRAGMA integrity_check")
    if wrong := [name for name, value in expected.items() if found.get(name) != value]:
        raise Damaged(
            f"The new store does not read back as it was written ({', '.join(wrong)}).",
            f"The old files are untouched. Check the disk of {store.path}, then try again.",
        )


def _fill(loop: Loop, store: Store) -> dict[str, object]:
    """Returns what the store has to hold afterwards."""
    expected: dict[str, object] = {"sound": [("ok",)]}
    upgraded = Upgraded(has_old_refs=True)

    def put(document: Document[Any], value: object) -> None:
        store.write(document, value)
        expected[document.name] = msgspec.json.encode(value)

    with store.transaction():
        for name, document in _old_files(loop):
            try:
                if name.exists() and name.read_bytes() != SIGNPOST:
                    put(document, _read(name, document))
            except Damaged as error:
                _leave_unread(store, document, name)
                upgraded.damage.append(
                    Damage(plain(str(error)), os.fsencode(name), name.stat().st_mtime)
                )
        for document, value in _state(loop):
            put(document, value)
        units = (unit.name.removeprefix("unit-on-") for unit in loop.private.glob("unit-on-*"))
        put(UNITS, Units(sorted(units)))
        looks = (_lines(loop, name, HealerNote, upgraded) for name in _JOURNALS)
        put(LOOKS, Looks([note for lines in looks for note, _ in lines]))
        for folder in reversed(_folders(loop)):
            for row in written_files(folder, left_out=(*_IN_PROJECT, *_JOURNALS, *_LITTER)):
                store.query("REPLACE INTO written VALUES (?, ?, ?)", *row)
        if earlier := _earlier_place(loop):
            import_record(store, export_record(Store(earlier)))
            moved = entry_in(earlier.parent)
            upgraded.earlier_repository = os.fsencode(moved.repository) if moved else None
            expected = {"sound": expected["sound"]}
        else:
            expected["log"] = _fill_log(loop, store, upgraded)
        put(UPGRADED, upgraded)
    return expected


def _old_files(loop: Loop) -> Iterator[tuple[Path, Document[Any]]]:
    yield from ((_source(loop, name), document) for name, document in _IN_PROJECT.items())
    yield from ((loop.private / name, document) for name, document in _IN_PRIVATE.items())


def _folders(loop: Loop) -> list[Path]:
    """After a `git clean`, format 1 has some files only in its spare copy."""
    is_whole = loop.definition_file.exists() and loop.log_view.exists()
    return [loop.folder] if is_whole else [loop.folder, loop.private / "spare"]


def _source(loop: Loop, name: str) -> Path:
    places = [folder / name for folder in _folders(loop)]
    return next(filter(Path.exists, places), places[0])


def _read(path: Path, document: Document[Any]) -> Any:
    if (version := (read_file(path, dict) or {}).get("version", 1)) != 1:
        raise newer(path, version)
    value = read_file(path, document.kind)
    if isinstance(value, Confirmed):
        value.at = path.stat().st_mtime
    return value


def _leave_unread(store: Store, document: Document[Any], path: Path) -> None:
    """The file stays where it is. Whatever needs it names it, until it is mended or deleted."""
    store.query("REPLACE INTO documents VALUES (?, NULL, ?)", document.name, os.fsencode(path))


def _state(loop: Loop) -> list[tuple[Document[Any], object]]:
    """A damaged file may have said `paused`, so the loop halts until the user decides."""
    path = _source(loop, ".state.loop")
    try:
        return [(part, _read(path, part) or part.kind()) for part in IN_VIEW]
    except Damaged as error:
        remedy = f"No history is lost. Go on with {loop.command('resume-loop')}."
        return [(STATE, State("halted", f"{error.cause} {remedy}"))]


def _lines(loop: Loop, name: str, kind: type[Any], upgraded: Upgraded) -> list[tuple[Any, bytes]]:
    path, found, decoder = _source(loop, name), [], msgspec.json.Decoder(kind)
    lines = list(filter(None, path.read_bytes().splitlines())) if path.exists() else []
    for line in lines:
        with suppress(ValueError):
            found.append((decoder.decode(line), line))
    if lost := len(lines) - len(found):
        kept = _kept(loop)
        words = (
            f"{path} had {counted(lost, 'line')} that could not be read. "
            f"The old files are in {kept}; delete that folder to dismiss this."
        )
        upgraded.damage.append(Damage(plain(words), os.fsencode(kept)))
    return found


def _fill_log(loop: Loop, store: Store, upgraded: Upgraded) -> list[tuple[int, int | None]]:
    """Returns how many lines, and how many bytes, it has to have."""
    suffixes = (path.suffix[1:] for top in _folders(loop) for path in top.glob(".state.log.*"))
    older = sorted({int(suffix) for suffix in suffixes if suffix.isdecimal()})
    names = {n: f".state.log.{n}" for n in older} | {max(older, default=0) + 1: ".state.log"}
    count = total = 0
    for segment, name in names.items():
        size = 0
        for entry, line in _lines(loop, name, Iteration, upgraded):
            count, total, size = count + 1, total + len(line), size + len(line) + 1
            row = (entry.iteration or 0, segment, size, line)
            store.query("INSERT INTO log VALUES (NULL, ?, ?, ?, ?)", *row)
    return [(count, total or None)]


def _earlier_place(loop: Loop) -> Path | None:
    """The store that wrote the views, if they came with a project that was moved or copied."""
    with suppress(Damaged):
        key = Path(str((read_file(loop.state_view, dict) or {}).get("store"))).parent.name
        path = loop.private.parent / key / loop.store_file.name
        if re.fullmatch(rf"{re.escape(loop.name)}-\w{{8}}", key) and path.exists():
            return path
    return None


def _kept(loop: Loop) -> Path:
    return loop.private / "format-1"


def _retire(loop: Loop, store: Store) -> None:
    """Move the old files aside. Repeating this changes nothing."""
    kept, spare = _kept(loop), loop.private / "spare"
    rows = store.query("SELECT old_file FROM documents WHERE old_file IS NOT NULL")
    unread = {Path(os.fsdecode(path)) for (path,) in rows}
    was_format_1 = spare.exists() or kept.exists()
    for view in filter(Path.exists, (loop.state_view, loop.log_view)):
        if not (kept / view.name).exists():
            files.write_atomic(kept / view.name, view.read_bytes())
    moves = {
        loop.folder / "iterations": loop.logs(0).parent,
        loop.private / "data/content": loop.snapshots,
    }
    if not any(path.is_relative_to(spare) for path in unread):
        moves[spare] = kept / "spare"
    moves |= {loop.folder / name: kept / name for name in (*_IN_PROJECT, *_JOURNALS, *_LITTER)}
    moves |= {loop.private / name: kept / name for name in _IN_PRIVATE if name not in _SPENT}
    for old, new in moves.items():
        if old.exists() and old not in unread and (old.is_dir() or old.read_bytes() != SIGNPOST):
            new.parent.mkdir(parents=True, exist_ok=True)
            _move(old, new)
    for old in {*map(loop.private.joinpath, _SPENT), *loop.private.glob("unit-on-*")} - unread:
        files.remove(old)
    for place in map(loop.folder.joinpath, _SIGNPOSTS if was_format_1 else ()):
        if loop.folder.exists() and not place.exists():
            files.write_atomic(place, SIGNPOST)


def _move(old: Path, new: Path) -> None:
    """The two may be on different disks, and a kill may have left half a copy."""
    try:
        old.replace(new)
    except OSError:
        if old.is_dir():
            shutil.copytree(old, new, dirs_exist_ok=True)
        else:
            shutil.copy2(old, new)
        files.flush_all()
        files.remove(old)


def bring_money(store: Store) -> None:
    """Take in format 1's ledger, again at each upgrade: a loop writes to it until its own."""
    if not (days := sorted((paths.state_dir() / "spent").glob("*.json"))):
        return
    with store.transaction():
        for path in days:
            try:
                spent = _read(path, day_of(path.stem)).loops
                with store.editing(day_of(path.stem)) as day:
                    for key, old in spent.items():
                        sums = (day.loops.get(key, old), old)
                        day.loops[key] = max(sums, key=lambda each: (each.calls, each.usd))
            except Damaged:
                # Read as empty, it would lift the caps.
                _leave_unread(store, day_of(path.stem), path)
