"""How many tests fail, and how many run at all."""

import re
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.languages.protocol import Case
from automaton.measure.gates import results
from automaton.measure.meters.project import project_files, read, reading, run
from automaton.system.text import one_line, plain


def failing_tests(command: str) -> Iterator[str]:
    found, unloadable = _outcomes(command)
    yield from (one_line(case.name) for case in found if case.status == "failed")
    # Else breaking an import would turn many failures into one.
    for name in unloadable:
        yield f"{name} cannot be imported"
        yield from (f"{name}::{test}" for test in re.findall(r"\bdef (test\w*)", read(name)))


def tests_run(command: str) -> Iterator[str]:
    found, _ = _outcomes(command)
    return reading([], sum(case.status != "skipped" for case in found))


def _outcomes(command: str) -> tuple[list[Case], list[str]]:
    """The tests, and the Python files whose tests could not even be collected."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "junit.xml")
        report.with_name("start").touch()
        start = report.with_name("start").stat().st_mtime_ns
        result = run(command, {"PYTEST_ADDOPTS": shlex.quote(f"--junitxml={report}")})
        found = results.in_junit(report.read_bytes()) if report.exists() else []
    found = found or _in_reports(start) or results.in_output(plain(f"{result.out}\n{result.err}"))
    if not found:
        raise AutomatonError(
            f"No test was reported by `{command}`, which {result.explain()}",
            "The tests have to start, and their runner has to name or count them.",
        )
    modules = {
        name.removesuffix(".py").replace("/", "."): name
        for name in project_files()
        if name.endswith(".py")
    }
    unloadable = [case.name for case in found if case.status == "failed" and case.name in modules]
    return [case for case in found if case.name not in modules], [modules[m] for m in unloadable]


def _in_reports(since: int) -> list[Case]:
    """Those that Maven and Gradle write."""
    written = (path for path in Path().rglob("TEST-*.xml") if path.stat().st_mtime_ns >= since)
    return [case for path in sorted(written) for case in results.in_junit(path.read_bytes())]
