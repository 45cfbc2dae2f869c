"""A plugin that a project's pytest loads during a gate: writes down how each test ended.

That Python may be old, and has none of Automaton's packages.
"""

import os
import sys
import tempfile
import unittest  # noqa: F401 - loaded now, so that its assertions are watched too
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pytest import CollectReport, TestReport

# Taken out of the environment, so that a pytest which a test starts is not counted.
_FOLDER = os.environ.pop("AUTOMATON_WITNESS", None)
_WATCHED = ("pytest", "_pytest", "pluggy", "unittest", __name__)
_ended: "dict[str, str]" = {}
_lines: "list[str]" = []


def _machinery() -> "dict[str, object]":
    """Every function of the runner, by name."""
    found = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in _WATCHED:
            for key, value in list(vars(module).items()):
                own_class = isinstance(value, type) and value.__module__ == name
                for part, member in [("", value), *(vars(value).items() if own_class else ())]:
                    if callable(member) or isinstance(member, (classmethod, property)):
                        found[f"{name}.{key}.{part}".rstrip(".")] = _identity(member)
    return found


def _identity(member: object) -> object:
    return member, member.__code__ if isinstance(member, FunctionType) else None


def pytest_load_initial_conftests(args: "list[str]") -> None:
    """With this plugin at work the fallback report is not needed, and the project's own stands."""
    fallback = [word for word in args if word.endswith("automaton-junit.xml")]
    args[:] = [word for word in args if word not in fallback]
    if fallback:
        os.environ.pop("PYTEST_ADDOPTS", None)
    if _FOLDER and Path(_FOLDER, "hurry").exists():
        args.insert(0, "--maxfail=1")


def pytest_runtest_logreport(report: "TestReport") -> None:
    test, outcome = report.nodeid, str(report.outcome)
    if outcome == "rerun":
        _ended.pop(test, None)
    elif _ended.get(test) != "failed" and (outcome != "passed" or report.when == "call"):
        _ended[test] = outcome
    if report.when == "teardown" and test in _ended:
        _lines.append(f"{_ended.pop(test)} {' '.join(test.split())}\n")


def pytest_collectreport(report: "CollectReport") -> None:
    if not report.passed:
        _lines.append(f"{report.outcome} {report.nodeid}\n")


def pytest_unconfigure() -> None:
    now = _machinery()
    replaced = [name for name, was in _AT_START.items() if now.get(name, was) != was]
    _lines.extend(f"meddled replaced {name}\n" for name in replaced)
    if _FOLDER:
        with os.fdopen(tempfile.mkstemp(".cases", "pytest-", _FOLDER)[0], "wb") as report:
            report.write("".join(_lines).encode(errors="replace"))


_AT_START = _machinery()
