"""What the pytest plugins share: their orders, their notes, and reading a project's Python."""

from __future__ import annotations

import ast
import json
import os
import re
from pathlib import Path

FOLDER = Path(os.environ["AUTOMATON_PROBE"])
ORDERS = json.loads((FOLDER / "orders.json").read_text())
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ASSERTING_CALL = re.compile(r"_?assert\w*|raises|warns|deprecated_call")
NAMES = {
    os.path.realpath(Path(ORDERS["root"], name)): name
    for name in (*ORDERS["tests"], *ORDERS["source"])
}


def note(**facts: object) -> None:
    with (FOLDER / f"{os.getpid()}.notes").open("a") as notes:
        notes.write(json.dumps(facts) + "\n")


def parsed(name: str) -> ast.Module:
    try:
        return ast.parse(Path(ORDERS["root"], name).read_bytes())
    except (SyntaxError, ValueError):
        return ast.parse("")


def leaves_a_trace(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr):
        return not isinstance(node.value, ast.Constant)
    if isinstance(node, ast.AnnAssign):
        return node.value is not None
    return not isinstance(node, (ast.Global, ast.Nonlocal, ast.Pass))


def asserts(node: ast.Assert | ast.Call) -> bool:
    """`assert True`, `assertEqual(1, 1)` and `assert x or True` could never fail."""
    if isinstance(node, ast.Assert):
        test = node.test
        either = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or)
        return all(map(varies, getattr(test, "values", []) if either else [test]))
    name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
    return bool(ASSERTING_CALL.fullmatch(name)) and (not node.args or any(map(varies, node.args)))


def varies(value: ast.expr) -> bool:
    if isinstance(value, ast.Compare) and ast.dump(value.left) == ast.dump(value.comparators[0]):
        return False
    return any(isinstance(node, ast.Name) for node in ast.walk(value))
