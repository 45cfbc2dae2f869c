"""A change's files as HTML, in the colours of their language."""

from collections.abc import Iterator
from functools import lru_cache
from html import escape
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from markupsafe import Markup
from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from automaton.reports.diffs import File, Hunk, Row, hunks_of, visible

MOST_ROWS = 10_000
MOST_COLOURED = 5000
_MOST_OPEN = 800
_BLOCK = 200
_LONGEST_COLOURED = 1000
_COLOURS = (
    (Comment, "c"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (String, "s"),
    (Number, "n"),
    (Name.Function, "f"),
    (Name.Class, "f"),
    (Name.Tag, "f"),
)
_GAP = '<span class="gap">⋯ {}</span>'
_ROW = '<span class="{}" data-old="{}" data-new="{}">{}</span>'
_CLASSES = {"+": "good", "-": "bad", "\\": "dim"}


class Fold(NamedTuple):
    file: File
    blocks: list[Markup]
    """The browser lays a block out only when it comes into view."""
    rows: int
    is_open: bool
    is_cut: bool


def folds_of(files: list[File], room: int = MOST_ROWS, coloured: int = MOST_COLOURED) -> list[Fold]:
    """Every file is listed. Together they have at most `room` lines, and `coloured` in colour."""
    folds, used, opened = [], 0, 0
    for file in files:
        lines, is_cut, before = list[str](), False, used
        for hunk in hunks_of(file):
            rows = hunk.rows[: room - used]
            if rows:
                lexer = _lexer(_kind_of(file.path)) if used < coloured else None
                part = Hunk(hunk.lead_in, rows[: max(coloured - used, 0)])
                lines += [_GAP.format(escape(hunk.place))] * bool(lines or max(rows[0][1:3]) > 1)
                lines += _lines(rows, _side(part, "-", lexer) | _side(part, "+", lexer))
            used += len(rows)
            if is_cut := len(rows) < len(hunk.rows):
                break
        is_open = opened + used - before <= _MOST_OPEN
        opened += (used - before) * is_open
        blocks = [Markup("".join(lines[at : at + _BLOCK])) for at in range(0, len(lines), _BLOCK)]
        folds.append(Fold(file, blocks, used - before, is_open, is_cut))
    return folds


def _lines(rows: list[Row], coloured: dict[Row, str]) -> Iterator[str]:
    for row in rows:
        text = coloured.get(row) or escape(visible(row.text))
        kind, numbers = _CLASSES.get(row.sign, ""), (row.old or "", row.new or "")
        yield _ROW.format(kind, *numbers, escape(row.sign) + text)


def _side(hunk: Hunk, sign: str, lexer: Any) -> dict[Row, str]:
    """Each side is read by itself, since the two together are no program."""
    rows = [row for row in (*hunk.lead_in, *hunk.rows) if row.sign in (" ", sign)]
    if not lexer or any(len(row.text) > _LONGEST_COLOURED for row in rows):
        return {}
    source = "".join(f"{visible(row.text)}\n" for row in rows)
    pieces, read = [], []
    for _, kind, text in lexer.get_tokens_unprocessed(source):
        read.append(text)
        text = escape(text, quote=False)
        if colour := _colour(kind):
            text = f'<i class="{colour}">{text}</i>'.replace("\n", f'</i>\n<i class="{colour}">')
        pieces.append(text)
    # What is reviewed must be the very text, whatever a lexer makes of it.
    return (
        dict(zip(rows, "".join(pieces).split("\n"), strict=False))
        if "".join(read) == source
        else {}
    )


@lru_cache(maxsize=256)
def _colour(kind: Any) -> str | None:
    return next((colour for family, colour in _COLOURS if kind in family), None)


def _kind_of(path: str) -> str:
    name = PurePosixPath(path)
    return f"file{name.suffix}" if name.suffix not in ("", ".txt") else name.name


@lru_cache(maxsize=256)
def _lexer(name: str) -> Any:
    kind = find_lexer_class_for_filename(name)
    return kind and kind()
