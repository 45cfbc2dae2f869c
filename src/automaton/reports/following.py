"""Watching a loop from another process: what its agents say, and how each iteration ends."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from automaton.store.log import end_of_log, history
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import JOURNAL
from automaton.system.text import plain

_WATCHED = 50


class Said(Struct, frozen=True):
    iteration: int
    speaker: str
    """The folder of the agent's log, where an iteration has several."""
    line: str


class Follower:
    """Starts with the `last` iterations, and the one in flight from its beginning."""

    def __init__(self, loop: Loop, last: int) -> None:
        self._loop = loop
        self._read: dict[Path, int] = {}
        self._log_stamp: object = None
        self._last = max(last, _WATCHED)
        past = history(loop, self._last)
        self._told = {entry.iteration: entry.outcome for entry in past[:-last]}
        self._finished = {entry.iteration for entry in past}

    def news(self) -> Iterator[Said | Iteration]:
        """What has happened since the last call."""
        if (stamp := end_of_log(self._loop.store)) != self._log_stamp:
            self._log_stamp = stamp
            for entry in history(self._loop, self._last):
                yield from self._ending(entry)
        draft = self._loop.store.read(JOURNAL).in_flight
        if draft and draft.iteration and draft.iteration not in self._finished:
            yield from self._speech(draft.iteration)

    def _ending(self, entry: Iteration) -> Iterator[Said | Iteration]:
        if entry.iteration and entry.iteration not in self._finished:
            yield from self._speech(entry.iteration)
            self._finished.add(entry.iteration)
            self._read.clear()
        if self._told.get(entry.iteration) != entry.outcome:
            self._told[entry.iteration] = entry.outcome
            yield entry

    def _speech(self, iteration: int) -> Iterator[Said]:
        folder = self._loop.logs(iteration)
        try:
            logs = {path: path.read_bytes() for path in sorted(folder.rglob("agent.log"))}
        except FileNotFoundError:
            # A skipped tick gives its number back, and its logs go.
            return
        for path, content in logs.items():
            start, end = self._read.get(path, 0), content.rfind(b"\n") + 1
            self._read[path] = end
            speaker = "" if path.parent == folder else path.parent.name
            for line in plain(content[start:end].decode(errors="replace")).splitlines():
                yield Said(iteration, speaker, line)
