"""The spots of a file, each of which runs or does not run as a whole, and marking them."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

HIT, OPERAND = "__automaton_hit__", "__automaton_operand__"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CLAUSES = ("ExceptHandler", "match_case")
_MAY_BE_SKIPPED = {
    "IfExp": ("body", "orelse"),
    "Lambda": ("body",),
    "comprehension": ("ifs",),
    "DictComp": ("key",),
    **dict.fromkeys(("ListComp", "SetComp", "GeneratorExp"), ("elt",)),
}


class Spot(NamedTuple):
    node: Any
    function: str
    """Empty for what runs when the file is loaded."""
    scope: str
    nesting: str


def find(parent: ast.AST, function: str = "", scope: str = "", nesting: str = "") -> Iterator[Spot]:
    for field, position, child in children(parent):
        inner, names, depth = function, scope, nesting
        if field == "body" and isinstance(parent, (*FUNCTIONS, ast.ClassDef)):
            names, depth = f"{scope}{parent.name}.", ""
            inner = names[:-1] if isinstance(parent, FUNCTIONS) else function
        elif isinstance(child, ast.stmt):
            depth = f"{nesting} {type(parent).__name__}.{field}"
        if _is_spot(parent, field, position, child):
            yield Spot(child, inner, names, depth if isinstance(child, ast.stmt) else field)
        yield from find(child, inner, names, depth)


def children(parent: ast.AST) -> Iterator[tuple[str, int, ast.AST]]:
    """Without what only a type checker reads."""
    for field, value in ast.iter_fields(parent):
        if field in ("annotation", "returns", "ctx") or (field == "body" and _never_runs(parent)):
            continue
        for position, child in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(child, ast.AST):
                yield field, position, child


def _never_runs(node: ast.AST) -> bool:
    test = node.test if isinstance(node, ast.If) else None
    return getattr(test, "id", getattr(test, "attr", "")) == "TYPE_CHECKING"


def _is_spot(parent: ast.AST, field: str, position: int, child: ast.AST) -> bool:
    if isinstance(child, ast.stmt):
        return not is_inert(child)
    if isinstance(parent, ast.BoolOp):
        return field == "values" and position > 0
    return type(child).__name__ in _CLAUSES or field in _MAY_BE_SKIPPED.get(
        type(parent).__name__, ()
    )


def is_inert(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    if isinstance(node, ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(node, (ast.Pass, ast.Global, ast.Nonlocal))


def mark(tree: ast.Module, path: str, watched: Collection[str]) -> dict[str, str]:
    """Have each spot report that it runs. Returns the function of each.

    In the functions that are `watched`, comparisons report their operands too.
    """
    spots = {f"{path}:{number}": spot for number, spot in enumerate(find(tree))}
    for name, spot in spots.items():
        if f"{path}:{spot.function}" in watched and spot.function:
            _watch(spot.node, name)
    _Marker({id(spot.node): name for name, spot in spots.items()}).visit(tree)
    ast.fix_missing_locations(tree)
    return {name: f"{path}:{spot.function}" for name, spot in spots.items()}


def _watch(node: ast.AST, name: str) -> None:
    for field, position, child in children(node):
        if not _is_spot(node, field, position, child):
            _watch(child, name)
    if isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
        place = ast.Constant(f"{name}@{node.col_offset}")
        node.left, *node.comparators = (
            _call(OPERAND, place, ast.Constant(position), operand)
            for position, operand in enumerate([node.left, *node.comparators])
        )


def _call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class _Marker(ast.NodeTransformer):
    def __init__(self, names: dict[int, str]) -> None:
        self._names = names

    def visit(self, node: Any) -> Any:
        name = self._names.get(id(node))
        self.generic_visit(node)
        if name is None:
            return node
        hit = _call(HIT, ast.Constant(name))
        if isinstance(node, ast.expr):
            return ast.copy_location(ast.BoolOp(ast.Or(), [hit, node]), node)
        if isinstance(node, ast.stmt):
            return [ast.copy_location(ast.Expr(hit), node), node]
        node.body.insert(0, ast.copy_location(ast.Expr(hit), node.body[0]))
        return node
