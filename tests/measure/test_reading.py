"""The files in `reports` were written by go 1.19.8, hyperfine 1.15.0, pyperf 2.11.0 and
pytest-benchmark 5.3.1. Only the facts about the machine are taken out."""

from pathlib import Path

import pytest

from automaton.loops.definition import Metric
from automaton.measure.numbers import Reading, Unreadable, parse
from automaton.measure.reading import decode, read_number, result_file

pytestmark = pytest.mark.quick
REPORTS = Path(__file__).with_name("reports")


def read(output, **settings):
    content = output if isinstance(output, bytes) else output.encode()
    return read_number(decode(content), Metric(**settings))


@pytest.mark.parametrize(
    ("output", "value", "unit"),
    [
        ("-7.5e-05", -0.000075, ""),
        ("METRIC 18,794.12", 18794.12, ""),
        ("METRIC \x1b[1;32m12.5\x1b[0m", 12.5, ""),
        ("starting\r\nMETRIC 12.5\r\ndone\r\n", 12.5, ""),
        ("10%\r50%\rMETRIC 3\n", 3, ""),
        ("METRIC 12.5\r\n".encode("utf-16"), 12.5, ""),
        ("\ufeff42\n\n", 42, ""),
        ("METRIC loss=.5", 0.5, ""),
        ("METRIC val loss = +3.", 3, ""),
        ("METRIC 1_000_000", 1e6, ""),
        ("METRIC 1\u202f234\u202f567.5 ns", 1234567.5, "ns"),
        ("METRIC 1'234", 1234, ""),
        ("METRIC \u22123", -3, ""),
        ("METRIC 12.5ms", 12.5, "ms"),
        ("METRIC 900 \u00b5s ± 12 \u00b5s", 900, "us"),
        ("METRIC 1.5E3 ops/s (5 runs)", 1500, "ops/s"),
        ("METRIC 93.5%", 93.5, "%"),
        ("METRIC 1m2.5s", 62.5, "s"),
        ("METRIC 1:02:03", 3723, "s"),
        ("METRIC 1 s\nMETRIC 1000 ms", 1, "s"),
        ("METRIC 4\n99", 4, ""),
        ("ran 7 cases\n3.5 MiB", 3.5, "MiB"),
    ],
)
def test_numbers_are_read_as_they_are_printed(output, value, unit):
    assert read(output) == (value, unit)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("METRIC nan", "not a finite"),
        ("-inf", "not a finite"),
        ("METRIC 1e999", "not a finite"),
        ("", "no number"),
        ("METRIC", "not a number"),
        ("all good", "not a number"),
        ("3 passed", "not a number"),
        ("12 13", "not a number"),
        ("METRIC 0x1F", "not a number"),
        ("METRIC 1\nMETRIC 2", "2 different numbers"),
        ("METRIC 1\nMETRIC a=2", "2 different numbers"),
        ("METRIC a=1\nMETRIC b=2", r"2 different results \(a, b\)"),
        ("METRIC 12,5", "ambiguous"),
        ("METRIC 0,125", "ambiguous"),
        ("METRIC 1.234,5", "ambiguous"),
        ("METRIC 1.2.3", "ambiguous"),
        ('{"benchmarks": []}', "no benchmark"),
        ('{"results": [{"command": "x"}]}', "cannot be understood"),
        ('{"results": [{"command": "x", "median": NaN}]}', "finite"),
        ('{"results": [{"command": "x", "median": 1, "exit_codes": [0, 1]}]}', "x failed"),
    ],
)
def test_what_is_not_one_number_names_its_cause(output, cause):
    with pytest.raises(Unreadable, match=cause):
        read(output)


@pytest.mark.parametrize(
    ("text", "unit", "value"),
    [
        ("1.2 ms", "us", 1200),
        ("2 Seconds", "msec", 2000),
        ("1 MiB", "KiB", 1024),
        ("1.5 MB", "bytes", 1.5e6),
        ("2 ms/op", "ns/op", 2e6),
        ("3 kB/ms", "MB/s", 3),
        ("1.2k", "", 1200),
        ("2 Mops/s", "ops/s", 2e6),
    ],
)
def test_units_of_one_kind_convert(text, unit, value):
    assert parse(text).to(unit) == value


@pytest.mark.parametrize("unit", ["MB", "", "ms/op"])
def test_units_of_different_kinds_do_not(unit):
    with pytest.raises(Unreadable, match="cannot be compared"):
        Reading(1, "ms").to(unit)


@pytest.mark.parametrize(
    ("pattern", "reading"),
    [
        (r"best: (\S+)", (1.25, "ms")),
        (r"best: ([\d.]+) (\w+)", (1.25, "ms")),
        (r"best: (.*) per", (1.25, "ms")),
        (r"(\d+) loops", (200, "")),
        (r"^\d+", (200, "")),
    ],
)
def test_a_pattern_takes_the_unit_along(pattern, reading):
    assert read("200 loops, best: 1.25 ms per loop", pattern=pattern) == reading


def test_a_pattern_that_cuts_a_number_or_finds_none_is_an_error():
    for output in ("took 18,794.12", "took 7.5e-05"):
        with pytest.raises(Unreadable, match="only a part"):
            read(output, pattern=r"took ([\d.]+)")
    with pytest.raises(Unreadable, match="nothing that matches"):
        read("12", pattern=r"took (\d+)")


@pytest.mark.parametrize(
    ("report", "benchmark", "value", "unit"),
    [
        ("go.txt", "BenchmarkJoin", 651.7, "ns/op"),
        ("go.txt", "BenchmarkRepeat/size=64", 1692, "ns/op"),
        ("go.txt", "BenchmarkJoin B/op", 8, "B/op"),
        ("go.txt", "*", (651.7 * 1692) ** 0.5, "ns/op"),
        ("hyperfine.json", "sleep 0.04", 0.0494974, "s"),
        ("pytest-benchmark.json", "test_sum[1000]", 5.4024e-05, "s"),
        ("pytest-benchmark.json", "test_sum*", (1.79e-06 * 5.4024e-05) ** 0.5, "s"),
        ("pyperf.json", None, 3.668e-06, "s"),
    ],
)
def test_the_reports_of_real_tools(report, benchmark, value, unit):
    content = b"other output\n" + (REPORTS / report).read_bytes()
    assert read(content, benchmark=benchmark) == (pytest.approx(value, rel=1e-3), unit)


def test_several_results_have_to_be_chosen_from():
    content = (REPORTS / "go.txt").read_bytes()
    with pytest.raises(Unreadable, match=r"BenchmarkJoin, BenchmarkRepeat/size=64\). Name one"):
        read(content)
    with pytest.raises(Unreadable, match="no result called 'Join', only BenchmarkJoin"):
        read(content, benchmark="Join")
    assert read("METRIC a=1\nMETRIC b=2 ms", benchmark="b") == (2, "ms")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("pytest --benchmark-json=out.json -q", "out.json"),
        ("hyperfine --export-json 'my times.json' ./run", "my times.json"),
        ("hyperfine --export-json /dev/stdout ./run", None),
        ("python bench.py", None),
    ],
)
def test_an_exported_report_is_found_in_the_command(command, name):
    assert result_file(Metric(command=command)) == name
