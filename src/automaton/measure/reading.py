"""Finding the one number in what a benchmark printed or wrote. Pure."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from statistics import geometric_mean, median
from typing import Any

from automaton.loops.definition import Metric
from automaton.measure.numbers import Reading, Unreadable, parse, seconds_in
from automaton.system.text import decoded, listing, one_line, plain

Results = dict[str, Reading]
METRIC_LINE = re.compile(r"^[ \t]*METRIC(?:[ \t]+|:[ \t]*)(?:([^=\n]+?) *= *)?(.*)$", re.MULTILINE)
_EXPORT = re.compile(r"""--(?:benchmark|export)-json[= ]+(?:"([^"]+)"|'([^']+)'|([^\s;&|]+))""")
_UNIT_AFTER = re.compile(r"[ \t]?([^\W\d_]+(?:/[^\W\d_]+)?)(?!\w)")
_SIZE = re.compile(r"([kKMGT]i?)?B(/\w+)?")
_HOW = "Have it print a line such as `METRIC 12.5 ms`, or set metric.pattern or metric.read."


def result_file(metric: Metric) -> str | None:
    """The file that holds the result: the one named, or the one that the command exports to."""
    if metric.file or metric.pattern or metric.read != "output":
        return metric.file
    exported = [name for found in _EXPORT.findall(metric.command or "") for name in found if name]
    return exported[0] if len(exported) == 1 and not re.search(r"^[/~-]|\$", exported[0]) else None


def decode(content: bytes) -> str:
    """Text without colours, from whatever system: with a BOM, CRLF, or lines that are redrawn."""
    return plain(decoded(content))


def read_number(text: str, metric: Metric) -> Reading:
    """Raises `Unreadable` unless `text` holds exactly one number where the metric looks."""
    if metric.pattern:
        return _by_pattern(text, metric.pattern)
    if lines := METRIC_LINE.findall(text):
        wanted = [(name, rest) for name, rest in lines if _is_wanted(name, metric) or not name]
        names = sorted({name for name, _ in wanted or lines})
        results = {n: _only([parse(rest) for m, rest in wanted if m == n]) for n, _ in wanted}
        if not results:
            raise _no_match(metric, names)
        if "" in results or len(set(results.values())) == 1:
            return _only(list(results.values()))
        return _choose(results, metric)
    if results := from_json(text) or from_go(text) or from_cargo(text):
        return _choose(results, metric)
    if not text.strip():
        raise Unreadable(f"printed no number. {_HOW}")
    try:
        return _alone_on(text.strip().splitlines()[-1])
    except Unreadable as error:
        raise Unreadable(f"{error} {_HOW}") from None


def _alone_on(line: str) -> Reading:
    """`3 passed` is a sentence, so without METRIC only a known unit may follow the number."""
    reading = parse(line)
    if reading.unit in ("", "%") or "/" in reading.unit or _is_known(reading.unit):
        return reading
    raise Unreadable(f"ended with {one_line(line, 80)!r}, not a number.")


def _is_known(unit: str) -> bool:
    return bool(seconds_in(unit) or _SIZE.fullmatch(unit) or unit == "bytes")


def _by_pattern(text: str, pattern: str) -> Reading:
    """The number is the first group. Its unit is in that group, the next, or just behind it."""
    readings = []
    for match in re.finditer(pattern, text, re.MULTILINE):
        groups = [n for n in range(1, match.re.groups + 1) if match[n] is not None] or [0]
        end = match.end(groups[0])
        if re.match(r"\d[.,]?\d|\d[eE][-+]?\d", text[max(end - 1, 0) : end + 3]):
            cut = one_line(text[match.start(groups[0]) : end + 12], 40)
            raise Unreadable(f"printed {cut!r}, of which the pattern takes only a part.")
        reading = parse(match[groups[0]])
        behind = [match[n] for n in groups[1:2]]
        if follower := _UNIT_AFTER.match(text, end):
            behind.append(follower[1])
        units = (parse(f"1 {word}").unit for word in behind if _UNIT_AFTER.fullmatch(word))
        readings.append(Reading(reading.value, reading.unit or next(filter(_is_known, units), "")))
    if not readings:
        raise Unreadable(f"printed nothing that matches the pattern {pattern!r}.")
    return _only(readings)


def _only(readings: list[Reading]) -> Reading:
    first = readings[0]
    if any(reading.to(first.unit) != first.value for reading in readings):
        different = list(dict.fromkeys(map(str, readings)))
        raise Unreadable(
            f"printed {len(different)} different numbers ({listing(different)}), "
            "where one is needed."
        )
    return first


def _is_wanted(name: str, metric: Metric) -> bool:
    return name == metric.benchmark or fnmatchcase(name, metric.benchmark or "*")


def _no_match(metric: Metric, names: list[str]) -> Unreadable:
    return Unreadable(f"has no result called {metric.benchmark!r}, only {listing(names, 10)}.")


def _choose(results: Results, metric: Metric) -> Reading:
    """Go's further columns are named `Benchmark B/op`, and count only when they are asked for."""
    asks_column = " " in (metric.benchmark or "")
    chosen = {
        name: reading
        for name, reading in results.items()
        if _is_wanted(name, metric) and (asks_column or not re.match(r"Benchmark\S* ", name))
    }
    if not chosen:
        raise _no_match(metric, list(results))
    first = next(iter(chosen.values()))
    if len(chosen) == 1:
        return first
    if not metric.benchmark:
        raise Unreadable(
            f"gave {len(chosen)} different results ({listing(list(chosen), 10)}). Name one in "
            "metric.benchmark, or set that to `*` for their geometric mean."
        )
    values = [reading.to(first.unit) for reading in chosen.values()]
    if min(values) <= 0:
        raise Unreadable("gave a result that is not above zero, so there is no geometric mean.")
    return Reading(geometric_mean(values), first.unit)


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


_CARGO_LINE = re.compile(r"(?m)^test (.+?) +\.\.\. bench: +(\d[\d,]*(?:\.\d+)?) ns/iter")


def from_cargo(text: str) -> Results:
    """A benchmark that the compiler has optimised away takes no time, and says nothing."""
    found = {name: float(n.replace(",", "")) for name, n in _CARGO_LINE.findall(text)}
    return {name: Reading(value, "ns") for name, value in found.items() if value}


def from_json(text: str) -> Results:
    """A report of pytest-benchmark, hyperfine, pyperf or Vitest, alone or after other output."""
    for start in [match.start() for match in re.finditer(r"^\{", text, re.MULTILINE)][-3:]:
        try:
            report, _ = json.JSONDecoder().raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if not (report.keys() & {"benchmarks", "results"} or report.keys() == {"files"}):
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
    for group in (group for file in report.get("files", ()) for group in file["groups"]):
        for each in group["benchmarks"]:
            yield f"{group['fullName']} > {each['name']}", each["mean"], "ms"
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
