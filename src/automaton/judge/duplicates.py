"""The memory of changes that were turned away, so that none is judged twice."""

import hashlib
import re
from pathlib import Path

from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.records import Rejection
from automaton.system.files import append_line

_FOR_GOOD = "always"
_LINE_NUMBERS = re.compile(rb"^@@ .*\n", re.MULTILINE)
_TEXT_BLOB_IDS = re.compile(rb"^index .*\n(?=--- )", re.MULTILINE)


def _file(loop: Loop) -> Path:
    return loop.folder / "turned-away"


def _key(patch: bytes, circumstances: str) -> bytes:
    """The same edit has the same key wherever in its files it has moved. Whitespace counts."""
    edit = _TEXT_BLOB_IDS.sub(b"", _LINE_NUMBERS.sub(b"", patch))
    return hashlib.sha256(circumstances.encode() + edit).hexdigest()[:24].encode()


def _circumstances(context: Context, task: int | None) -> str:
    """Under another definition, or for another task, the same change may be right."""
    return f"{context.digest} {task}"


def remember(context: Context, patch: bytes, task: int | None, story: str) -> None:
    append_line(_file(context.loop), _key(patch, _circumstances(context, task)) + story.encode())


def ban(loop: Loop, patch: bytes, story: str) -> None:
    """Turn this change away for good. `story` completes "This change ...", in one line."""
    append_line(_file(loop), _key(patch, _FOR_GOOD) + story.encode())


def check_duplicate(context: Context, patch: bytes, task: int | None) -> None:
    path = _file(context.loop)
    known = path.read_bytes() if path.exists() else b""
    for circumstances in (_FOR_GOOD, _circumstances(context, task)):
        if story := known.partition(_key(patch, circumstances))[2].partition(b"\n")[0]:
            raise Rejection("duplicate", f"This change {story.decode(errors='replace')}.")
