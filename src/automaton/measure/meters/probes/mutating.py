"""A pytest plugin that breaks one statement after another, and notes those that a test notices.

The suite runs once to show which test runs what. Then each try runs one test in a fork of its own,
so nothing is imported twice and no try leaves a trace in the next.
"""

from __future__ import annotations

import ast
import json
import os
import select
import signal
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

import pytest

from .breaking import install, sample
from .common import FOLDER, FUNCTIONS, NAMES, ORDERS, asserts, note, parsed

TESTS_OF_A_FILE = 8
TESTS_FOR_A_STATEMENT = 32
SWITCH = install()
STATEMENTS = sample(ORDERS["most"])
FAILURES: list[bool] = []
"""For each step of the running test that did not pass, whether that was for a check."""


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    vars(config.option).update(numprocesses=0, dist="no", maxfail=0, tbstyle="no", reruns=0)
    config.option.basetemp = str(FOLDER / "temporary")
    note(statements=STATEMENTS)
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Iterator[None]:
    outcome: Any = yield
    if call.excinfo or not outcome.get_result().passed:
        FAILURES.append(outcome.get_result().failed and is_check(item, call.excinfo))


def is_check(item: Any, error: Any) -> bool:
    if type(item).__name__ == "DoctestItem":
        return True
    frames = traceback.walk_tb(error.tb if error else None)
    return any(line in checking_lines(frame.f_code.co_filename) for frame, line in frames)


@cache
def checking_lines(file: str) -> set[int]:
    """Those of a test file's assertions, and of the assignments whose values they look at."""
    name = NAMES.get(os.path.realpath(file))
    tree = parsed(name) if name and name in ORDERS["tests"] else ast.parse("")
    lines: set[int] = set()
    for function in (node for node in ast.walk(tree) if isinstance(node, FUNCTIONS)):
        nodes = list(ast.walk(function))
        checks = [part for node in nodes for part in checked_by(node)]
        sources = defaultdict(list)
        for node in nodes:
            for target, value in assignments(node):
                for variable in names_in(target):
                    sources[variable].append(value)
        for check in checks:
            lines.update(range(check.lineno, check.end_lineno + 1))
            checks += [value for variable in names_in(check) for value in sources.pop(variable, ())]
    return lines


def checked_by(node: Any) -> list[Any]:
    if isinstance(node, ast.If):
        # An assertion that is spelled out.
        ends = (getattr(getattr(each, "value", None), "func", each) for each in node.body)
        fails = any(isinstance(e, ast.Raise) or getattr(e, "attr", "") == "fail" for e in ends)
        return [node] if fails else []
    if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "fail":
        return [node]
    if isinstance(node, ast.With):
        return [node] if any(checked_by(item.context_expr) for item in node.items) else []
    return [node] if isinstance(node, (ast.Assert, ast.Call)) and asserts(node) else []


def assignments(node: Any) -> list[tuple[Any, Any]]:
    if isinstance(node, ast.Assign):
        return [(target, node.value) for target in node.targets]
    if isinstance(node, (ast.AugAssign, ast.AnnAssign)) and node.value:
        return [(node.target, node.value)]
    if isinstance(node, ast.withitem) and node.optional_vars:
        return [(node.optional_vars, node.context_expr)]
    return [(node.target, node.iter)] if isinstance(node, (ast.For, ast.AsyncFor)) else []


def names_in(tree: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name)]


def in_a_fork(work: Callable[[], object], seconds: float) -> Any:
    """What `work` returns, or None if it dies or takes longer."""
    reading, writing = os.pipe()
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            with os.fdopen(writing, "w") as pipe:
                pipe.write(json.dumps(work()) + "\n")
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = pipe.readline() if select.select([pipe], [], [], max(seconds, 0))[0] else ""
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return json.loads(answer) if answer.endswith("\n") else None


def run(item: Any, following: Any = None, broken: Any = None, usual: Any = None) -> list[bool]:
    FAILURES.clear()
    SWITCH.reset(broken, usual)
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
    return list(FAILURES)


def survey(items: list[Any]) -> dict[str, Any]:
    """What each test that passes does."""
    found = {}
    for index, item in enumerate(items):
        started = time.monotonic()
        if not run(item, next(iter(items[index + 1 : index + 2]), None)):
            found[item.nodeid] = dict(SWITCH.seen(), seconds=time.monotonic() - started)
    return found


def likeliest(tests: list[str], surveyed: dict[str, Any]) -> list[str]:
    """A few of each file: those that run least else, and one case of each test before a second."""

    def ranks(names: list[str], group: Callable[[str], str]) -> dict[str, int]:
        taken: Counter[str] = Counter()
        found = {}
        for name in names:
            found[name] = taken[group(name)]
            taken[group(name)] += 1
        return found

    tests = sorted(tests, key=lambda test: (len(surveyed[test]["ran"]), test))
    tests.sort(key=ranks(tests, lambda test: test.partition("[")[0]).__getitem__)
    in_file = ranks(tests, lambda test: test.partition("::")[0])
    few = [test for test in tests if in_file[test] < TESTS_OF_A_FILE]
    return sorted(few, key=in_file.__getitem__)[:TESTS_FOR_A_STATEMENT]


class Trials:
    def __init__(self, items: list[Any], surveyed: dict[str, Any]) -> None:
        self.items, self.surveyed = {item.nodeid: item for item in items}, surveyed
        self.alone: dict[str, Any] = {}
        self.missed: Counter[str] = Counter()
        self.startup = max((facts["seconds"] for facts in surveyed.values()), default=0)

    def notices(self, test: str, place: tuple[str, int]) -> bool:
        item = self.items[test]
        if test not in self.alone:
            # It may lean on an earlier test, or on a fixture that an earlier test has paid for.
            found = in_a_fork(partial(survey, [item]), 30 + 10 * self.startup)
            self.alone[test] = (found or {}).get(test)
        if not (usual := self.alone[test]):
            return False
        failures = in_a_fork(partial(run, item, None, place, usual), 3 + 5 * usual["seconds"])
        self.missed[test] += not any(failures or ())
        return any(failures or ())


@pytest.hookimpl(tryfirst=True)
def pytest_runtestloop(session: Any) -> bool:
    deadline, items = ORDERS["deadline"], session.items
    surveyed = in_a_fork(partial(survey, items), deadline - time.time())
    places = [(name, line) for name, lines in STATEMENTS.items() for line in lines]
    if surveyed is None:
        note(stopped=len(places))
        return True
    runners = defaultdict(list)
    for test, facts in surveyed.items():
        for name, line in facts["ran"]:
            runners[name, line].append(test)
    trials, noticed = Trials(items, surveyed), []
    for index, place in enumerate(places):
        for test in likeliest(runners[place], surveyed):
            if time.time() > deadline:
                note(stopped=len(places) - index)
                return True
            if trials.notices(test, place):
                noticed.append(place)
                break
    idle = [test for test, count in trials.missed.items() if count == len(surveyed[test]["ran"])]
    note(noticed=noticed, idle=idle)
    return True
