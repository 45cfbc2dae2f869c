"""The source of a function or class that a test has defined, and the names that it needs."""

from __future__ import annotations

import ast
import builtins
import copy
import functools
import linecache
import sys
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

_LONGEST = 3000


def definition(thing: Any) -> tuple[str, str, dict[str, object]] | None:
    """Its name, which is empty for a lambda, its source, and the values of its free names."""
    members = vars(thing).values() if isinstance(thing, type) else [thing]
    own = [each for each in members if isinstance(each, FunctionType)]
    scope = dict(own[0].__globals__ if own else vars(sys.modules.get(thing.__module__, builtins)))
    for function in own:
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):  # noqa: B905
            with suppress(ValueError):
                scope[name] = cell.cell_contents
    if isinstance(thing, type):
        file = own[0].__code__.co_filename if own else str(scope.get("__file__"))
        found = _class_source(file, thing.__name__, own[0].__code__.co_firstlineno if own else 0)
    else:
        found = _function_source(thing.__code__, thing.__code__.co_filename)
    if not found or len(found[1]) > _LONGEST:
        return None
    name, source, free = found
    return name, source, {key: scope[key] for key in free if key in scope and key != name}


@functools.lru_cache(maxsize=8)
def _definitions(file: str) -> list[Any]:
    kinds = (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    tree = ast.parse("".join(linecache.getlines(file)))
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


@functools.lru_cache(maxsize=512)
def _class_source(file: str, name: str, line: int) -> tuple[str, str, list[str]] | None:
    for node in _definitions(file):
        is_named = isinstance(node, ast.ClassDef) and node.name == name
        if is_named and (not line or node.lineno <= line <= node.end_lineno):
            return _standing_alone(node)
    return None


@functools.lru_cache(maxsize=512)
def _function_source(code: CodeType, file: str) -> tuple[str, str, list[str]] | None:
    there = [
        node
        for node in _definitions(file)
        if getattr(node, "name", "<lambda>") == code.co_name
        and code.co_firstlineno == (getattr(node, "decorator_list", None) or [node])[0].lineno
    ]
    # Several lambdas can share a line.
    alike = [node for node in there if len(there) > 1 and _compiles_to(node, code)]
    if not there:
        return None
    bare = copy.copy((alike or there)[0])
    bare.decorator_list = []
    return _standing_alone(bare)


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    other = next(iter(_inner(compile(ast.unparse(node), "", "eval"))))
    return (other.co_code, other.co_names, other.co_consts) == (
        code.co_code,
        code.co_names,
        code.co_consts,
    )


def _inner(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if isinstance(each, CodeType)]


def _standing_alone(original: ast.AST) -> tuple[str, str, list[str]]:
    """What it took from the test around it becomes a variable of the program."""
    import symtable

    node = _Lifter().visit(copy.deepcopy(original))
    source = ast.unparse(node)
    free, tables = [], [symtable.symtable(source, "", "exec")]
    while tables:
        table = tables.pop()
        free += [each.get_name() for each in table.get_symbols() if each.is_global()]
        tables += table.get_children()
    return getattr(node, "name", ""), source, list(dict.fromkeys(free))


class _Lifter(ast.NodeTransformer):
    def visit_Nonlocal(self, node: ast.Nonlocal) -> ast.Global:
        return ast.Global(node.names)
