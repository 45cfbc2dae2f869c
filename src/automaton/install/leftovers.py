"""Files that earlier releases left in places that are no longer used. They are only named."""

from pathlib import Path

from automaton.store.loop import Loop

# A process that still runs on an old release writes these again.
_IN_LOOP_FOLDER = ("iterations", "run.log", "triggered.log", "healer.log")


def leftovers(loop: Loop) -> list[Path]:
    places = [loop.private / "format-1", *(loop.folder / name for name in _IN_LOOP_FOLDER)]
    return [place for place in places if place.exists()]
