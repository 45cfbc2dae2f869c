"""The changes that were turned away, so that none is judged twice."""

import re

from msgspec import Struct

from automaton.languages import is_test
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.system.text import fingerprint

_MOST = 2000
_LINE_NUMBERS = re.compile(rb"^@@ .*\n", re.MULTILINE)
_TEXT_BLOB_IDS = re.compile(rb"^index .*\n(?=--- )", re.MULTILINE)
_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_NEW_FILE = re.compile(rb'diff --git .* "?b/(.*?)"?\nnew file ')


class TurnedAway(Struct):
    """From the key of a change to its story, oldest first."""

    rejected: dict[str, str] = {}
    banned: dict[str, str] = {}


REFUSALS = Document("record/refusals", TurnedAway)


def _key(patch: bytes, circumstances: str = "") -> str:
    """The same edit has the same key wherever in its files it has moved. Whitespace counts."""
    edit = _TEXT_BLOB_IDS.sub(b"", _LINE_NUMBERS.sub(b"", patch))
    return fingerprint(circumstances.encode() + edit, 24)


def _without_added_tests(patch: bytes) -> bytes:
    """Another test beside it does not make a harmful change a new one."""

    def adds_test(section: bytes) -> bool:
        added = _NEW_FILE.match(section)
        return bool(added and is_test(added[1].decode(errors="replace")))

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


def story_of(loop: Loop, patch: bytes, circumstances: str) -> str | None:
    """What became of this change before, if it was turned away."""
    known = loop.store.read(REFUSALS)
    banned = known.banned.get(_key(_without_added_tests(patch)))
    return banned or known.rejected.get(_key(patch, circumstances))
