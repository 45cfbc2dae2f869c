"""Loads the project's functions so that any one of their statements can be broken on demand.

A condition is turned round, a result is replaced by a wrong one, and any other statement is left
out. A crash that follows is no finding, since it also fails a test that ignores the result. So the
function that the test called gives a wrong result instead, and the test goes on.
"""

from __future__ import annotations

import ast
import builtins
import os
import sys
import zlib
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from typing import Any

from .common import FUNCTIONS, NAMES, ORDERS, leaves_a_trace, parsed

SWITCH = "__automaton__"


class Misused(Exception):
    """No test expects this one."""


class Wrong:
    """It equals nothing, and is of no use."""

    def _fail(self, *_: object) -> Any:
        raise Misused("The result is wrong on purpose.")

    __bool__ = __len__ = __iter__ = __next__ = __call__ = __getattr__ = __getitem__ = _fail
    __index__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = _fail


class Switch:
    """What the loaded code asks. One test runs between two calls of `reset`."""

    wrong = Wrong()
    crashes = (Exception, SystemExit)

    def __init__(self) -> None:
        self.files: set[str] = set()
        self.reset()

    def reset(self, broken: tuple[str, int] | None = None, usual: Any = None) -> None:
        """`usual` is what `seen` said of this test with nothing broken."""
        self.broken, self.has_broken = broken, False
        self.ran: set[tuple[str, int]] = set()
        self.raised: set[str] = set(usual["raised"] if usual else ())
        self.steps, self.most_steps = 0, 10_000 + 10 * usual["steps"] if usual else sys.maxsize

    def seen(self) -> dict[str, Any]:
        return {"ran": sorted(self.ran), "raised": sorted(self.raised), "steps": self.steps}

    def breaks(self, place: tuple[str, int]) -> bool:
        self.ran.add(place)
        self.steps += 1
        if self.steps > self.most_steps and self.has_broken:
            self.steps = 0
            raise Misused("It does not end.")
        self.has_broken |= place == self.broken
        return place == self.broken

    def turned(self, is_broken: bool, condition: object) -> object:
        return not condition if is_broken else condition

    def hides_crash(self) -> bool:
        """Asked by a function that is about to raise."""
        caller = sys._getframe(1).f_back
        while caller and caller.f_code.co_filename not in self.files:
            caller = caller.f_back
        if caller:
            return False
        kind = type(sys.exc_info()[1]).__qualname__
        if self.has_broken:
            return kind not in self.raised
        self.raised.add(kind)
        return False


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Those of a function, without what is inside the functions that it defines."""
    for child in ast.iter_child_nodes(node):
        yield child
        if not isinstance(child, (*FUNCTIONS, ast.Lambda)):
            yield from own_nodes(child)


def counts(node: ast.AST) -> bool:
    """What a `try` or a `def` does is done by the statements inside it."""
    wrappers = (ast.Try, ast.ClassDef, *FUNCTIONS)
    return isinstance(node, ast.stmt) and leaves_a_trace(node) and not isinstance(node, wrappers)


def sample(most: int) -> dict[str, list[int]]:
    """The lines on which statements start, function by function in an order that never changes."""
    functions = sorted(
        (zlib.crc32(f"{name} {node.name}".encode(errors="replace")), name, lines)
        for name in ORDERS["source"]
        for node in ast.walk(parsed(name))
        if isinstance(node, FUNCTIONS)
        for lines in [sorted({vars(each)["lineno"] for each in own_nodes(node) if counts(each)})]
    )
    chosen: dict[str, list[int]] = {}
    for name, line in [(name, line) for _, name, lines in functions for line in lines][:most]:
        chosen.setdefault(name, []).append(line)
    return {name: sorted(set(lines)) for name, lines in sorted(chosen.items())}


def filled(template: str, place: ast.AST) -> Any:
    made = ast.parse(template).body[0]
    for node in ast.walk(made):
        ast.copy_location(node, place)
    return made


class Breakable(ast.NodeTransformer):
    def __init__(self, name: str) -> None:
        self.name, self.depth = name, 0

    def visit(self, node: Any) -> Any:
        if isinstance(node, FUNCTIONS):
            return self.function(node)
        self.generic_visit(node)
        if not (self.depth and counts(node)):
            return node
        breaks = f"{SWITCH}.breaks({(self.name, node.lineno)!r})"
        if isinstance(node, ast.If):
            call = filled(f"{SWITCH}.turned({breaks})", node).value
            call.args.append(node.test)
            node.test = call
            return node
        has_result = isinstance(node, ast.Return) and node.value
        choice = filled(f"if {breaks}: {f'return {SWITCH}.wrong' if has_result else 'pass'}", node)
        choice.orelse = [node]
        return choice

    def function(self, node: Any) -> Any:
        yields = any(isinstance(each, (ast.Yield, ast.YieldFrom)) for each in own_nodes(node))
        self.depth += 1
        self.generic_visit(node)
        self.depth -= 1
        result = "" if yields or node.name == "__init__" else f"{SWITCH}.wrong"
        handler = f"if not {SWITCH}.hides_crash(): raise\n return {result}"
        guarded = filled(f"try: pass\nexcept {SWITCH}.crashes:\n {handler}", node)
        start = int(ast.get_docstring(node) is not None)
        guarded.body = node.body[start:] or guarded.body
        node.body[start:] = [guarded]
        return node


def install() -> Switch:
    switch, usual, source = Switch(), SourceFileLoader.get_code, set(ORDERS["source"])

    def get_code(loader: SourceFileLoader, module: str) -> Any:
        name = NAMES.get(os.path.realpath(loader.path))
        if name is None or name not in source or not (tree := parsed(name)).body:
            return usual(loader, module)
        switch.files.add(loader.path)
        return compile(Breakable(name).visit(tree), loader.path, "exec", dont_inherit=True)

    setattr(builtins, SWITCH, switch)
    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]
    return switch
