"""The tests that cannot be taken at their word. Each name starts with the number of its gate."""

import time
from collections.abc import Iterable

from msgspec import Struct

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.system.text import listing

_FLAKY_SECONDS = 30 * 86400


class Doubts(Struct):
    flaky: dict[str, float] = {}
    """Those that have both passed and failed on one commit, with the last time that they did."""
    failing: list[str] = []
    """Those that fail on the latest baseline."""
    renamed: list[str] = []
    """Those whose parameters have other names on every run, without the parameters."""

    def __post_init__(self) -> None:
        since = time.time() - _FLAKY_SECONDS
        self.flaky = {name: seen for name, seen in self.flaky.items() if seen > since}

    def named(self) -> dict[str, list[str]]:
        """For people, by the name of each kind."""
        kinds = {"flaky": [*self.flaky], "failing": self.failing, "renamed": self.renamed}
        return {kind: [name.partition(" ")[2] for name in names] for kind, names in kinds.items()}


DOUBTS = Document("local/doubts", Doubts)


def note_flaky(loop: Loop, names: Iterable[str]) -> None:
    if seen := dict.fromkeys(names, time.time()):
        with loop.store.editing(DOUBTS) as doubts:
            doubts.flaky |= seen


def note_renamed(loop: Loop, families: set[str]) -> bool:
    """Returns whether any of them is news."""
    if news := families - {*loop.store.read(DOUBTS).renamed}:
        with loop.store.editing(DOUBTS) as doubts:
            doubts.renamed = sorted({*doubts.renamed, *news})
    return bool(news)


def describe_doubts(named: dict[str, list[str]]) -> list[str]:
    words = {
        "failing": "failing before any change, so left out",
        "flaky": "flaky, so run again after a failure",
        "renamed": "named anew on each run, so only counted",
    }
    return [f"{words[kind]}: {listing(named[kind])}" for kind in words if named.get(kind)]
