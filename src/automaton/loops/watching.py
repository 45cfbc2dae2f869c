"""How far the watch has come. It is kept apart from the watch, so that `--status` can read it."""

from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop


class Watching(store.Stored):
    cleared: str = ""
    """Nothing up to this commit needs watching."""
    commit: str | None = None
    """The landing that is being watched, or was when its tick was killed."""
    until: float = 0


def watch_file(loop: Loop) -> Path:
    return loop.private / "watch.json"
