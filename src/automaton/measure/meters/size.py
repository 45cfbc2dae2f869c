"""The amount of code, in tokens: layout, comments and the length of names make no difference."""

import ast
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import PurePosixPath
from typing import Any

from pygments.lexers import TextLexer, find_lexer_class_for_filename
from pygments.token import Comment, String

from automaton.measure.meters.project import read, reading, source_files


def size() -> Iterator[str]:
    sizes = sorted(((_size(name), name) for name in source_files()), reverse=True)
    return reading(
        (f"{name} has {count} tokens" for count, name in sizes), sum(count for count, _ in sizes)
    )


def _size(name: str) -> int:
    text = _essence(read(name)) if name.endswith(".py") else read(name)
    kinds = [
        kind
        for kind, word in tokens(name, text)
        if word.strip(" \t\r\n;") and kind not in String.Doc and not _is_comment(kind)
    ]
    # A string counts once, so that nothing is gained by a curter message.
    runs = groupby(kinds, key=lambda kind: kind in String)
    return sum(1 if is_string else len(list(run)) for is_string, run in runs)


def _is_comment(kind: object) -> bool:
    """To pygments, the C preprocessor's lines are comments too."""
    return kind in Comment and kind not in Comment.Preproc


def _essence(source: str) -> str:
    """Python without its annotations and optional brackets, whose removal is no gain either."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return source
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return ast.unparse(ast.fix_missing_locations(_Unannotated().visit(tree)))


class _Unannotated(ast.NodeTransformer):
    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.Assign([node.target], node.value) if node.value else ast.Expr(node.target)


_READ_AS = {".cjs": ".js", ".tsx": ".ts", ".jsx": ".js"}


def tokens(name: str, text: str) -> Iterator[tuple[Any, str]]:
    yield from _lexer(PurePosixPath(name).suffix).get_tokens(text)


@cache
def _lexer(suffix: str) -> Any:
    return (find_lexer_class_for_filename(f"file{_READ_AS.get(suffix, suffix)}") or TextLexer)()
