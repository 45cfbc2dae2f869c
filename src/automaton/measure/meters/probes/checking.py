"""A pytest plugin that notes, test by test, which statements ran and whether one asserted.

When told to, it hollows the project's functions out instead, so that each returns at once. It runs
in the project's Python, which may be old and into which nothing can be installed.
"""

from __future__ import annotations

import ast
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from typing import Any

import pytest

from .common import FUNCTIONS, NAMES, ORDERS, asserts, leaves_a_trace, note, parsed

HOLLOW: list[bool] = []
SPOILT: set[str] = set()


def statements(tree: ast.Module) -> dict[int, int]:
    """For each line that belongs to a statement in a function, the line on which that starts."""
    starts = {}
    for function in (node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)):
        # Outer statements come first, so the ones inside them take their lines over.
        for node in (inner for outer in function.body for inner in ast.walk(outer)):
            if isinstance(node, ast.stmt) and leaves_a_trace(node):
                lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
                starts.update(dict.fromkeys(lines, node.lineno))
    return starts


def assertions(tree: ast.Module) -> dict[int, int]:
    return {
        line: 0
        for node in ast.walk(tree)
        if isinstance(node, (ast.Assert, ast.Call)) and asserts(node)
        for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)
    }


SOURCE = {name: statements(parsed(name)) for name in ORDERS["source"]}
# An assertion stands in the notes as the statement on line 0.
WATCHED = {**{name: assertions(parsed(name)) for name in ORDERS["tests"]}, **SOURCE}


class Tracer:
    def __init__(self) -> None:
        self.seen: set[tuple[str, int]] = set()
        self.names: dict[str, str | None] = {}

    def on_call(self, frame: Any, event: str, argument: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self.names:
            self.names[file] = NAMES.get(os.path.realpath(file))
        return self.on_line if self.names[file] else None

    def on_line(self, frame: Any, event: str, argument: object) -> Any:
        if event == "line":
            self.seen.add((frame.f_code.co_filename, frame.f_lineno))
        return self.on_line

    def take(self) -> set[tuple[str, int]]:
        seen, self.seen = self.seen, set()
        places = ((self.names[file] or "", line) for file, line in list(seen))
        return {(name, WATCHED[name][line]) for name, line in places if line in WATCHED[name]}


TRACER = Tracer()


def load_hollowed(loader: SourceFileLoader, module: Any) -> None:
    name = NAMES.get(os.path.realpath(loader.path))
    # A module that a test imports has to come about as usual, or the test would fail for that.
    before, HOLLOW[:] = list(HOLLOW), []
    try:
        if name is None or not SOURCE.get(name):
            LOAD(loader, module)
        else:
            module.__hollow__ = HOLLOW
            exec(compile(hollowed(name), loader.path, "exec", dont_inherit=True), vars(module))
    finally:
        HOLLOW[:] = before


def hollowed(name: str) -> ast.Module:
    tree = parsed(name)
    for node in ast.walk(tree):
        if isinstance(node, FUNCTIONS):
            exit_ = ast.If(ast.Name("__hollow__", ast.Load()), [ast.Return(None)], [])
            node.body.insert(ast.get_docstring(node) is not None, exit_)
    return ast.fix_missing_locations(tree)


LOAD = SourceFileLoader.exec_module
if "hollow" in ORDERS:
    SourceFileLoader.exec_module = load_hollowed  # type: ignore[assignment, method-assign]


def pytest_configure(config: Any) -> None:
    config.option.maxfail, config.option.tbstyle = 0, "no"
    note(statements={name: sorted(set(starts.values())) for name, starts in SOURCE.items()})


def pytest_collection_modifyitems(items: list[Any]) -> None:
    if "hollow" in ORDERS:
        items[:] = [item for item in items if item.nodeid in ORDERS["hollow"]]


def pytest_runtest_logreport(report: Any) -> None:
    if not report.passed:
        SPOILT.add(report.nodeid)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    started = time.monotonic()
    if "hollow" not in ORDERS:
        trace(TRACER.on_call)
    yield
    trace(None)
    ran = TRACER.take()
    note(
        test=item.nodeid,
        passed=item.nodeid not in SPOILT,
        asserted=type(item).__name__ == "DoctestItem" or any(line == 0 for _, line in ran),
        ran=[place for place in ran if place[1]],
        seconds=time.monotonic() - started,
    )


def trace(function: Any) -> None:
    threading.settrace(function)
    sys.settrace(function)


def while_hollow(item: Any) -> Iterator[None]:
    if "hollow" not in ORDERS:
        yield
        return
    # A test may wait for ever for what a hollow function never does.
    ring_in(2 + 3 * int(ORDERS["hollow"].get(item.nodeid, 0)))
    HOLLOW[:] = [True]
    yield
    HOLLOW.clear()
    ring_in(0)


def ring_in(seconds: int) -> None:
    if hasattr(signal, "alarm") and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("It hangs without the functions."))
        signal.alarm(seconds)


pytest_runtest_setup = pytest_runtest_call = pytest.hookimpl(hookwrapper=True)(while_hollow)
