"""The named results in what `go test`, pytest-benchmark, hyperfine and pyperf report. Pure."""

import json
import re
from collections.abc import Iterator
from statistics import median
from typing import Any

from automaton.judge.numbers import Reading, Unreadable, parse

Results = dict[str, Reading]
_GO_LINE = re.compile(r"^(Benchmark\S*?)(?:-\d+)?[ \t]+\d+[ \t]+(\d.*)$", re.MULTILINE)


def from_go(text: str) -> Results:
    """With `-count`, a benchmark has several lines, of which the median counts."""
    runs: dict[str, list[Reading]] = {}
    for name, rest in _GO_LINE.findall(text):
        for column, (number, unit) in enumerate(re.findall(r"(\S+) (\S+)", rest)):
            reading = Reading(parse(number).value, unit)
            runs.setdefault(f"{name} {unit}" if column else name, []).append(reading)
    return {
        name: Reading(median(run.value for run in each), each[0].unit)
        for name, each in runs.items()
    }


def from_json(text: str) -> Results:
    """A report of pytest-benchmark, hyperfine or pyperf, alone or after other output."""
    for start in [match.start() for match in re.finditer(r"^\{", text, re.MULTILINE)][-3:]:
        try:
            report, _ = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if not report.keys() & {"benchmarks", "results"}:
            continue
        try:
            found = [(str(name), parse(repr(value)), unit) for name, value, unit in _rows(report)]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise Unreadable(f"wrote a report that cannot be understood ({error!r}).") from None
        if not found:
            raise Unreadable("wrote a report with no benchmark in it.")
        if len({name for name, _, _ in found}) < len(found):
            raise Unreadable("wrote a report in which two benchmarks have the same name.")
        return {name: Reading(reading.value, unit) for name, reading, unit in found}
    return {}


def _rows(report: dict[str, Any]) -> Iterator[tuple[str, float, str]]:
    for result in report.get("results", ()):
        if any(result.get("exit_codes", ())):
            raise ValueError(f"{result['command']} failed")
        yield result["command"], result["median"], "s"
    benchmarks = report.get("benchmarks", ())
    names = [benchmark.get("name") for benchmark in benchmarks]
    for benchmark in benchmarks:
        if "stats" in benchmark:
            name = benchmark["name" if names.count(benchmark["name"]) == 1 else "fullname"]
            yield name, benchmark["stats"]["median"], "s"
            continue
        facts = report.get("metadata", {}) | benchmark.get("metadata", {})
        values = [value for run in benchmark["runs"] for value in run.get("values", ())]
        unit = {"second": "s", "byte": "B"}.get(facts.get("unit", "second"), "")
        yield facts["name"], median(values), unit
