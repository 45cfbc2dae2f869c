"""`healer.log`: one JSON line for each look of the healer. A full file replaces `healer.log.1`."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.records import Cost
from automaton.loops.scores import Score
from automaton.system.files import append_line

FILE_BYTES = 2**17


class Note(store.Stored, kw_only=True):
    time: datetime
    iteration: int
    """The latest iteration that the look covered."""
    by: str
    """The agent's name, or `rules`."""
    summary: str
    findings: list[str] = []
    tasks: list[int] = []
    """The ids of the tasks that it filed."""
    scores: list[Score] = []
    cost: Cost | None = None


def _files(loop: Loop) -> tuple[Path, Path]:
    return loop.folder / "healer.log.1", loop.folder / "healer.log"


def write_note(loop: Loop, note: Note) -> None:
    """The caller holds the tick's lock."""
    older, current = _files(loop)
    if current.exists() and current.stat().st_size > FILE_BYTES:
        current.replace(older)
    append_line(current, msgspec.json.encode(note))


def notes(loop: Loop, last: int | None = None) -> list[Note]:
    """The looks that are still kept, or the `last` of them, oldest first."""
    found = []
    for path in filter(Path.exists, _files(loop)):
        for line in path.read_bytes().splitlines():
            # A kill can tear a line.
            with suppress(ValueError):
                found.append(msgspec.json.decode(line, type=Note))
    return found[-(last or 0) :]
