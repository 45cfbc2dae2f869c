"""The tokens of a file in any language that pygments knows."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import Any

from pygments.lexers import TextLexer, find_lexer_class_for_filename
from pygments.token import Comment, String

_READ_AS = {".cjs": ".js", ".tsx": ".ts", ".jsx": ".js", ".jsonc": ".json"}


def code_tokens(name: str, text: str) -> Iterator[tuple[Any, str]]:
    """Each with its kind, white space included, but no comment and no docstring."""
    for kind, word in _lexer(PurePosixPath(name).suffix).get_tokens(text):
        # To pygments, the C preprocessor's lines are comments too.
        if kind not in String.Doc and (kind not in Comment or kind in Comment.Preproc):
            yield kind, word


@cache
def _lexer(suffix: str) -> Any:
    return (find_lexer_class_for_filename(f"file{_READ_AS.get(suffix, suffix)}") or TextLexer)()
