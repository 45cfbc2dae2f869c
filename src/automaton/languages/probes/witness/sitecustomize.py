"""Loaded by a project's Python during a gate: writes down how each test of unittest ended.

That covers Django and all else that uses unittest's runner. The Python may be old, and has none
of Automaton's packages.
"""

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _name(test: "Any") -> str:
    """What could not be loaded or set up has no `::`, since it is no test."""
    test = getattr(test, "test_case", test)
    name = " ".join(test.id().split())
    return name if type(test).__module__.startswith("unittest.") else "::".join(name.rsplit(".", 1))


def _write(folder: str, passed: "list[str]", result: "Any") -> None:
    import tempfile

    failed = {_name(test) for test, _ in result.failures + result.errors}
    failed.update(map(_name, result.unexpectedSuccesses))
    skipped = {_name(test) for test, _ in result.skipped + result.expectedFailures} - failed
    ended = {"passed": passed, "skipped": sorted(skipped), "failed": sorted(failed)}
    lines = [f"{word} {name}\n" for word, names in ended.items() for name in names]
    with os.fdopen(tempfile.mkstemp(".cases", "unittest-", folder)[0], "wb") as report:
        report.write("".join(lines).encode(errors="replace"))


def _watch(runner: "Any") -> None:
    run, succeed = runner.TextTestRunner.run, runner.TextTestResult.addSuccess

    def add_success(self: "Any", test: "Any") -> None:
        vars(self).setdefault("_automaton_passed", []).append(_name(test))
        succeed(self, test)

    def watched_run(self: "Any", test: "Any") -> "Any":
        # Out of the environment meanwhile, so that a run which a test starts is not counted.
        folder = os.environ.pop("AUTOMATON_WITNESS", None)
        if folder and os.access(f"{folder}/hurry", os.F_OK):
            self.failfast = True
        result = run(self, test)
        if folder:
            os.environ["AUTOMATON_WITNESS"] = folder
            if hasattr(result, "_automaton_passed") or type(result) is runner.TextTestResult:
                _write(folder, getattr(result, "_automaton_passed", []), result)
        return result

    runner.TextTestRunner.run, runner.TextTestResult.addSuccess = watched_run, add_success


class _Finder:
    """Waits for unittest to be imported, which most programs never do."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        spec: Any = PathFinder.find_spec(name, path) if name == "unittest.runner" else None
        if spec:
            load = spec.loader.exec_module

            def load_and_watch(module: "Any") -> None:
                load(module)
                _watch(module)

            spec.loader.exec_module = load_and_watch
        return spec


def _load_the_one_behind() -> None:
    """This file hides that of the project, of the system, or of Automaton's tracer."""
    folders = [os.path.normpath(folder) for folder in sys.path]
    behind = folders[folders.index(__file__.rpartition(os.sep)[0]) + 1 :]
    spec: Any = PathFinder.find_spec(__name__, behind)
    if spec:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, _Finder())
_load_the_one_behind()
