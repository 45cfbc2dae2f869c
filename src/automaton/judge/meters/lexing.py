"""Source as tokens, in any language that pygments reads."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from pygments.lexers import TextLexer, find_lexer_class_for_filename

_READ_AS = {".cjs": ".js", ".tsx": ".ts", ".jsx": ".js"}


def tokens(name: str, text: str) -> Iterator[tuple[Any, str]]:
    yield from _lexer(PurePosixPath(name).suffix).get_tokens(text)


@cache
def _lexer(suffix: str) -> Any:
    return (find_lexer_class_for_filename(f"file{_READ_AS.get(suffix, suffix)}") or TextLexer)()
