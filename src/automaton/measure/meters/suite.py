"""Running a project's pytest under a plugin of `probes/`, and saying what the tests check."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from automaton.errors import AutomatonError
from automaton.languages import is_test
from automaton.measure.meters.project import (
    PROBES,
    product_files,
    project_files,
    reading,
    run_probed,
)
from automaton.system.text import listing

_PACKAGE = "automaton_probes"


def watch(command: str, plugin: str, **orders: object) -> list[dict[str, Any]]:
    """The notes that the plugin takes."""
    python = [name for name in project_files() if name.endswith(".py")]
    helpers = [name for name in python if is_test(name) or name.endswith("conftest.py")]
    orders |= {"source": product_files(".py"), "tests": helpers, "root": str(Path.cwd())}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "orders.json").write_text(json.dumps(orders))
        shutil.copytree(PROBES, folder / _PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
        plugins = f"{_PACKAGE}.{plugin}"
        result = run_probed(command, folder, PYTEST_PLUGINS=plugins, PYTHONHASHSEED="0")
        lines = [line for path in folder.glob("*.notes") for line in path.read_text().splitlines()]
    if not lines:
        raise AutomatonError(
            f"`{command}` ran no pytest that could be watched. It {result.explain()}",
            "Give the loop a first gate that runs pytest, or set metric.command.",
        )
    return [json.loads(line) for line in lines]


def share(
    statements: dict[str, list[int]], covered: set[tuple[str, int]], idle: Iterable[str]
) -> Iterator[str]:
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
    if tests := sorted(idle):
        findings.insert(0, f"Tests that check nothing, and do not count: {listing(tests, 10)}")
    return reading(findings, round(100 * len(covered) / total, 4))


def _ranges(statements: list[int], missed: set[int], most: int = 20) -> str:
    runs = [list(run) for gap, run in groupby(statements, key=missed.__contains__) if gap]
    return listing([f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs], most)
