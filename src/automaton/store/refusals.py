"""The changes that were turned away, so that none is judged twice."""

import re

from msgspec import Struct

from automaton.languages import is_test
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.wording import subject
from automaton.system.text import fingerprint, one_line

_MOST = 2000
_MOST_REFUSED = 200
_MOST_EDITS = 200
_LINE_NUMBERS = re.compile(rb"^@@ .*\n", re.MULTILINE)
_TEXT_BLOB_IDS = re.compile(rb"^index .*\n(?=--- )", re.MULTILINE)
_CONTEXT = re.compile(rb"^ .*\n", re.MULTILINE)
_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_FILE_NAME = re.compile(rb'diff --git .* "?b/(.*?)"?\n')


class Refusal(Struct, frozen=True):
    """A change that the user does not want, in any form."""

    story: str
    subject: str
    approach: str | None
    edits: list[str]


class TurnedAway(Struct):
    """From the key of a change to its story, oldest first."""

    rejected: dict[str, str] = {}
    banned: dict[str, str] = {}
    refused: list[Refusal] = []


REFUSALS = Document("record/refusals", TurnedAway)


def _key(patch: bytes, circumstances: str = "") -> str:
    """The same edit has the same key wherever in its files it has moved. Whitespace counts."""
    edit = _TEXT_BLOB_IDS.sub(b"", _LINE_NUMBERS.sub(b"", patch))
    return fingerprint(circumstances.encode() + edit, 24)


def _without_added_tests(patch: bytes) -> bytes:
    """Another test beside it does not make a harmful change a new one."""

    def adds_test(section: bytes) -> bool:
        name = _FILE_NAME.match(section)
        return bool(name and is_test(name[1].decode(errors="replace")))

    return b"".join(part for part in _FILE_START.split(patch) if not adds_test(part)) or patch


def _latest(stories: dict[str, str]) -> dict[str, str]:
    return dict(list(stories.items())[-_MOST:])


def remember(loop: Loop, patch: bytes, circumstances: str, story: str) -> None:
    """Under other `circumstances`, such as another definition or task, it may be right."""
    with loop.store.editing(REFUSALS) as known:
        known.rejected = _latest({**known.rejected, _key(patch, circumstances): story})


def ban(loop: Loop, patch: bytes, story: str) -> None:
    """Turn this change away for good. `story` completes "This change ...", in one line."""
    with loop.store.editing(REFUSALS) as known:
        known.banned = _latest({**known.banned, _key(_without_added_tests(patch)): story})


def refuse(loop: Loop, patch: bytes, record: Iteration, story: str) -> None:
    """Ban it, and whatever is like it. A harmful change is only banned, as it may be mended."""
    words = one_line(subject(record), 72)
    refusal = Refusal(story, words, record.approach, sorted(edits_of(patch))[:_MOST_EDITS])
    with loop.store.transaction():
        ban(loop, patch, story)
        with loop.store.editing(REFUSALS) as known:
            known.refused = [*known.refused[1 - _MOST_REFUSED :], refusal]


def forgive(loop: Loop, iteration: int) -> None:
    """What was held, accepted and then lost to a conflict may come again."""
    with loop.store.editing(REFUSALS) as known:
        stories = known.rejected.items()
        known.rejected = {key: s for key, s in stories if f" in iteration {iteration} (" not in s}


def edits_of(patch: bytes, undone: bool = False, only: bytes = b"+-") -> set[str]:
    """A hash of each line that it adds or removes, with its file but not its place or spacing."""
    signs = {b"+": b"-", b"-": b"+"} if undone else {b"+": b"+", b"-": b"-"}
    found = set()
    for section in _FILE_START.split(_without_added_tests(patch)):
        file, hunks = section.partition(b"\n")[0], section.partition(b"\n@@ ")[2]
        for line in hunks.split(b"\n")[1:]:
            if line[:1] in signs and line[:1] in only and (text := b"".join(line[1:].split())):
                found.add(fingerprint(file + signs[line[:1]] + text, 10))
    return found


def refusal_like(loop: Loop, edits: set[str]) -> Refusal | None:
    """One that these edits make again, whole or in part."""
    for refusal in loop.store.read(REFUSALS).refused:
        if edits and (known := set(refusal.edits)) and (known <= edits or edits <= known):
            return refusal
    return None


def is_same_change(one: bytes, other: bytes) -> bool:
    """Only the lines around it may differ. A file more, even an empty one, makes it another."""
    return _key(_CONTEXT.sub(b"", one)) == _key(_CONTEXT.sub(b"", other))


def story_of(loop: Loop, patch: bytes, circumstances: str) -> str | None:
    """What became of this change before, if it was turned away."""
    known = loop.store.read(REFUSALS)
    banned = known.banned.get(_key(_without_added_tests(patch)))
    return banned or known.rejected.get(_key(patch, circumstances))
