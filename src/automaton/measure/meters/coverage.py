"""The share of the statements in Python functions that run under a test which checks something.

A test counts if it passes, reaches an assertion, and fails once the project's functions are
hollowed out. That takes two runs of the suite, each watched by `probes/checking.py`.
"""

import json
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from automaton.errors import AutomatonError
from automaton.languages import is_test
from automaton.measure.meters.project import product_files, project_files, reading, run_probed
from automaton.system.text import listing

_PLUGIN = "automaton_checking"


def coverage(command: str) -> Iterator[str]:
    python = [name for name in project_files() if name.endswith(".py")]
    helpers = [name for name in python if is_test(name) or name.endswith("conftest.py")]
    orders = {"source": product_files(".py"), "tests": helpers}
    notes = _watch(command, orders)
    statements = next(note["statements"] for note in notes if "statements" in note)
    passed = {note["test"]: note for note in notes if note.get("passed")}
    asserting = {test: note["seconds"] for test, note in passed.items() if note["asserted"]}
    hollow = _watch(command, orders | {"hollow": asserting}) if asserting else []
    checking = {note["test"] for note in hollow if note.get("passed") is False} & asserting.keys()
    covered = {(name, line) for test in checking for name, line in passed[test]["ran"]}
    total = sum(map(len, statements.values()))
    if not total:
        raise AutomatonError("There is no Python function to cover.", "Set metric.command.")
    gaps = {
        name: [line for line in lines if (name, line) not in covered]
        for name, lines in statements.items()
    }
    findings = [
        f"{name}: {len(lines)} unchecked, at lines {_ranges(statements[name], set(lines))}"
        for name, lines in sorted(gaps.items(), key=lambda item: -len(item[1]))
        if lines
    ]
    if idle := sorted(test for test in passed.keys() - checking if passed[test]["ran"]):
        findings.insert(0, f"Tests that check nothing, and do not count: {listing(idle, 10)}")
    return reading(findings, round(100 * len(covered) / total, 4))


def _watch(command: str, orders: dict[str, Any]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "orders.json").write_text(json.dumps(orders | {"root": str(Path.cwd())}))
        result = run_probed(
            command,
            folder,
            "checking.py",
            f"{_PLUGIN}.py",
            PYTEST_PLUGINS=_PLUGIN,
            PYTHONHASHSEED="0",
        )
        lines = [line for path in folder.glob("*.notes") for line in path.read_text().splitlines()]
    if not lines:
        raise AutomatonError(
            f"`{command}` ran no pytest that could be watched. It {result.explain()}",
            "Give the loop a first gate that runs pytest, or set metric.command.",
        )
    return [json.loads(line) for line in lines]


def _ranges(statements: list[int], missed: set[int], most: int = 20) -> str:
    runs = [list(run) for gap, run in groupby(statements, key=missed.__contains__) if gap]
    return listing([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], most)
