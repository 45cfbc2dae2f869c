"""What each spot and function of a file is, apart from its layout. None of the file runs."""

from __future__ import annotations

import ast
import dis
import hashlib
import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from .spots import FUNCTIONS, Spot, children, find, is_inert


def outline(source: bytes) -> dict[str, Any]:
    tree = ast.parse(source)
    spots = list(find(tree))
    apart = {id(spot.node) for spot in spots}
    headers, functions = {"": ""}, {"": [1, 1]}
    for node, _, scope, _ in spots:
        if isinstance(node, FUNCTIONS):
            name = scope + node.name
            headers[name] = headers.get(name, "") + _shape(node, apart)
            functions[name] = [functions.get(name, [node.lineno])[0], node.end_lineno or 0]
    described, entered = [], set()
    for spot in spots:
        # A new default or decorator is tried only by a call, so it belongs to the body's start.
        header = "" if spot.function in entered else headers[spot.function]
        entered.add(spot.function)
        described.append(_described(spot, apart, header))
    code = _compiled(tree)
    return {
        "spots": described,
        "functions": {
            name: [*lines, _digest(headers[name] + code.get(name, ""))]
            for name, lines in functions.items()
        },
    }


def _described(spot: Spot, apart: set[int], header: str) -> dict[str, Any]:
    own = list(_own(spot.node, apart))
    names = [node for node in own if isinstance(node, ast.Name)]
    binds = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    binds += [(node.asname or node.name) for node in own if isinstance(node, ast.alias)]
    return {
        "line": getattr(spot.node, "pattern", spot.node).lineno,
        "function": spot.function,
        "key": _digest(spot.nesting + header + _shape(spot.node, apart) + _annotations(spot.node)),
        "binds": [*binds, *filter(None, [getattr(spot.node, "name", None)])],
        "names": [name.id for name in names]
        + [node.attr for node in own if isinstance(node, ast.Attribute)],
        "constants": [constant for node in own for constant in _constant(node)],
    }


def _own(node: ast.AST, apart: set[int]) -> Iterator[ast.AST]:
    yield node
    for _, _, child in children(node):
        if id(child) not in apart and not is_inert(child):
            yield from _own(child, apart)


def _shape(node: ast.AST, apart: set[int]) -> str:
    plain = [
        value
        for field, value in ast.iter_fields(node)
        if field != "kind" and not isinstance(value, (ast.AST, list)) and value is not None
    ]
    parts = [
        f"{field}={'' if id(child) in apart else _shape(child, apart)}"
        for field, _, child in children(node)
        if not isinstance(child, (ast.stmt, ast.ExceptHandler))
    ]
    return f"{type(node).__name__}({plain!a} {' '.join(parts)})"


def _annotations(node: ast.AST) -> str:
    """Those of a function and of a class's field are evaluated, and can fail."""
    notes = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    if isinstance(node, FUNCTIONS):
        notes += [getattr(argument, "annotation", None) for argument in ast.walk(node.args)]
    return " ".join(map(ast.dump, filter(None, notes)))


def _constant(node: ast.AST) -> list[tuple[str, str]]:
    value = node.value if isinstance(node, ast.Constant) else _product(node)
    if isinstance(value, bytes):
        value = value.decode("latin-1")
    if type(value) in (int, float, str) and not (isinstance(value, int) and value > 10**100):
        return [(type(value).__name__, str(value)[:200])]
    return []


def _product(node: ast.AST) -> Any:
    """Such as `24 * 60 * 60`, which is a boundary as much as a plain number is."""
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return node.value
    if isinstance(node, ast.BinOp):
        left, right = _product(node.left), _product(node.right)
        with suppress(TypeError, ArithmeticError):
            if isinstance(node.op, ast.Mult):
                return left * right
            if isinstance(node.op, ast.Pow) and right <= 100:
                return left**right
    return None


def _compiled(tree: ast.Module) -> dict[str, str]:
    """The bytecode of each function, without docstrings and the traces of line breaks."""
    for node in ast.walk(tree):
        if isinstance(node, (ast.Module, ast.ClassDef, *FUNCTIONS)) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass(lineno=1, col_offset=1)]
        for name in node._attributes:
            setattr(node, name, 1)
    found: dict[str, str] = {}
    _collect(compile(tree, "", "exec", dont_inherit=True), "", "", found)
    return found


def _collect(code: CodeType, function: str, scope: str, found: dict[str, str]) -> None:
    steps = [
        (step.opname, step.arg if "FAST" in step.opname else getattr(value, "co_name", value))
        for step in dis.get_instructions(code)
        for value in [step.argval]
    ]
    facts = (steps, code.co_flags & 0x2A0, getattr(code, "co_exceptiontable", b""))
    found[function] = found.get(function, "") + ascii(facts)
    for inner in code.co_consts:
        if not isinstance(inner, CodeType):
            continue
        name = scope + inner.co_name
        if inner.co_name.startswith("<") or inner.co_name == "__annotate__":
            _collect(inner, function, scope, found)
        else:
            is_class = not inner.co_flags & 0x2
            _collect(inner, function if is_class else name, f"{name}.", found)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def main() -> None:
    """Reads a list of sources, each a byte for a character, and writes an outline or null."""
    warnings.simplefilter("ignore")
    outlines: list[object] = []
    for source in json.load(sys.stdin.buffer):
        try:
            outlines.append(outline(source.encode("latin-1")))
        except (SyntaxError, ValueError, RecursionError):
            outlines.append(None)
    sys.stdout.buffer.write(json.dumps(outlines, ensure_ascii=False).encode(errors="replace"))
