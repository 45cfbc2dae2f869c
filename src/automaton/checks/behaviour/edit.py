"""Which spots a change touches, on each side. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from msgspec import Struct, field

from automaton.languages.replaying.protocol import Outline, Spot, Value


class Place(NamedTuple):
    path: str
    line: int
    function: str


class Edit(Struct):
    before: dict[str, Place] = {}
    """The spots that it changes or deletes, by their names on the baseline."""
    after: dict[str, Place] = {}
    """Those that it changes or adds, by their names on the candidate."""
    focus: set[str] = set()
    """The functions that may now behave differently."""
    signs: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    """The spots, on each side, whose running shows that a program has met the change."""
    constants: list[Value] = []
    """The nearer to the change, the more often each is listed."""
    names: set[str] = set()
    outlines: dict[str, tuple[Outline, Outline]] = {}

    def add(self, path: str, old: Outline, new: Outline) -> None:
        self.outlines[path] = old, new
        numbers = _changed(old, new)
        sides = list(zip((old, new), numbers, (self.before, self.after), strict=True))
        touched = [outline.spots[n] for outline, changed, _ in sides for n in changed]
        everything = [*old.spots, *new.spots]
        users = _users([spot for spot in touched if not spot.function], everything)
        focus = {spot.function for spot in (*touched, *users)} - {""}
        for (outline, changed, places), signs in zip(sides, self.signs, strict=True):
            for number, spot in enumerate(outline.spots):
                if number in changed:
                    places[f"{path}:{number}"] = Place(path, spot.line, spot.function)
                if spot.function and (number in changed or spot in users):
                    signs.add(f"{path}:{number}")
        self.focus |= {f"{path}:{function}" for function in focus}
        near = [spot for spot in everything if spot.function in focus]
        self.names |= (used := {name for spot in near for name in spot.names})
        tables = [spot for spot in everything if not spot.function and used & {*spot.binds}]
        for spots, weight in ((touched, 4), (near, 1), (tables, 1)):
            self.constants += [*{c: 0 for spot in spots for c in spot.constants[:60]}] * weight


def _changed(old: Outline, new: Outline) -> tuple[set[int], set[int]]:
    found: tuple[set[int], set[int]] = set(), set()
    groups = _by_function(old), _by_function(new)
    for name in {*groups[0], *groups[1]}:
        was, now = old.functions.get(name), new.functions.get(name)
        if was and now and was.code == now.code:
            continue
        before, after = groups[0][name], groups[1][name]
        keys = [old.spots[n].key for n in before], [new.spots[n].key for n in after]
        edits = [op for op in SequenceMatcher(None, *keys, False).get_opcodes() if op[0] != "equal"]
        for _, start, end, other_start, other_end in edits or [
            ("replace", 0, bool(name), 0, bool(name))
        ]:
            found[0].update(before[start:end])
            found[1].update(after[other_start:other_end])
    return found


def _by_function(outline: Outline) -> defaultdict[str, list[int]]:
    groups = defaultdict(list)
    for number, spot in enumerate(outline.spots):
        groups[spot.function].append(number)
    return groups


def _users(changed: list[Spot], spots: list[Spot]) -> list[Spot]:
    """A changed table or pattern runs when its file is loaded, but shows only where it is used."""
    names = {name for spot in changed for name in spot.binds}
    for spot in spots:
        if not spot.function and names.intersection(spot.names):
            names.update(spot.binds)
    return [spot for spot in spots if spot.function and names.intersection(spot.names)]


def describe(places: Iterable[Place]) -> str:
    """Such as `lib.py:3-5,9`."""
    lines = sorted({place[:2] for place in places})
    return " ".join(
        f"{path}:{','.join(_ranges([line for _, line in own]))}"
        for path, own in groupby(lines, key=lambda place: place[0])
    )


def _ranges(lines: list[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(lines), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (line for _, line in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
