"""The amount of code, in tokens: layout, comments and the length of names make no difference."""

import ast
from collections.abc import Iterator
from itertools import groupby

from pygments.token import String

from automaton.languages.tokens import code_tokens
from automaton.measure.meters.project import read, reading, source_files


def size(*, own: bool = False) -> Iterator[str]:
    sizes = sorted(((_size(name), name) for name in source_files(own=own)), reverse=True)
    return reading(
        (f"{name} has {count} tokens" for count, name in sizes), sum(count for count, _ in sizes)
    )


def _size(name: str) -> int:
    text = _essence(read(name)) if name.endswith(".py") else read(name)
    kinds = [kind for kind, word in code_tokens(name, text) if word.strip(" \t\r\n;")]
    # A string counts once, so that nothing is gained by a curter message.
    runs = groupby(kinds, key=lambda kind: kind in String)
    return sum(1 if is_string else len(list(run)) for is_string, run in runs)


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
