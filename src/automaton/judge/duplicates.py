"""The memory of changes that were turned away, so that none is judged twice."""

import re
from pathlib import Path

from automaton.judge.file_kinds import is_test
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.records import Rejection
from automaton.system.text import fingerprint

_MOST = 2000
_LINE_NUMBERS = re.compile(rb"^@@ .*\n", re.MULTILINE)
_TEXT_BLOB_IDS = re.compile(rb"^index .*\n(?=--- )", re.MULTILINE)
_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)
_NEW_FILE = re.compile(rb'diff --git .* "?b/(.*?)"?\nnew file ')


class TurnedAway(store.Stored):
    """From the key of a change to its story, oldest first."""

    rejected: dict[str, str] = {}
    banned: dict[str, str] = {}


def _file(loop: Loop) -> Path:
    return loop.folder / "turned-away.json"


def _key(patch: bytes, circumstances: str = "") -> str:
    """The same edit has the same key wherever in its files it has moved. Whitespace counts."""
    edit = _TEXT_BLOB_IDS.sub(b"", _LINE_NUMBERS.sub(b"", patch))
    return fingerprint(circumstances.encode() + edit, 24)


def _circumstances(context: Context, task: int | None) -> str:
    """Under another definition, or for another task, the same change may be right."""
    return f"{context.digest} {task}"


def _without_added_tests(patch: bytes) -> bytes:
    """Another test beside it does not make a harmful change a new one."""

    def adds_test(section: bytes) -> bool:
        added = _NEW_FILE.match(section)
        return bool(added and is_test(added[1].decode(errors="replace")))

    return b"".join(part for part in _FILE_START.split(patch) if not adds_test(part)) or patch


def _latest(stories: dict[str, str]) -> dict[str, str]:
    return dict(list(stories.items())[-_MOST:])


def remember(context: Context, patch: bytes, task: int | None, story: str) -> None:
    with store.editing(_file(context.loop), TurnedAway) as known:
        key = _key(patch, _circumstances(context, task))
        known.rejected = _latest({**known.rejected, key: story})


def ban(loop: Loop, patch: bytes, story: str) -> None:
    """Turn this change away for good. `story` completes "This change ...", in one line."""
    with store.editing(_file(loop), TurnedAway) as known:
        known.banned = _latest({**known.banned, _key(_without_added_tests(patch)): story})


def load_turned_away(loop: Loop) -> TurnedAway:
    return store.read(_file(loop), TurnedAway) or TurnedAway()


def check_duplicate(context: Context, patch: bytes, task: int | None) -> None:
    known = load_turned_away(context.loop)
    banned = known.banned.get(_key(_without_added_tests(patch)))
    if story := banned or known.rejected.get(_key(patch, _circumstances(context, task))):
        raise Rejection("duplicate", f"This change {story}.")
