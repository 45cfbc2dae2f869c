"""Whatever a benchmark prints, the reader gives the number that was meant, or says why not."""

import json
import math
from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from automaton.loops.definition import Metric
from automaton.measure.numbers import Reading, Unreadable
from automaton.measure.reading import decode, read_number

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
numbers = st.floats(allow_nan=False, allow_infinity=False)
chatter = st.lists(st.sampled_from(["", "3 passed", "12.5", "{", "ünï 7 ms", "no METRIC 1"]))
PIECES = [
    *"METRIC |METRIC a=|Benchmark1 5 |nan|inf|ns/op| ms| s|/|%|e|E|-|+|,|.|:|m|=| |\n|\r".split(
        "|"
    ),
    *("0", "1", "999", "9" * 400, "\u0663", "\u00b2", "\x00", "\x1b[1m", "\u00b1", "\ufeff"),
]
documents = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["a", "1 s"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from("command median name stats runs values metadata unit".split()), inner
        )
    ),
)


def read(content, **keys):
    return read_number(decode(content), Metric(**keys))


@seeded
@given(
    value=numbers,
    spelling=st.sampled_from(["{!r}", "{:.17e}", "{:+.17G}", "{:,}", "{:_}"]),
    unit=st.sampled_from(["", "ms", "MiB", "ops/s", "%"]),
    dress=st.sampled_from(["METRIC {}", "  METRIC time={}", "\x1b[32mMETRIC \x1b[1m{}\x1b[0m"]),
    before=chatter,
    after=chatter,
    newline=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_number_is_read_back(value, spelling, unit, dress, before, after, newline, encoding):
    line = dress.format(f"{spelling.format(value)} {unit}")
    assert read(newline.join([*before, line, *after]).encode(encoding)) == (value, unit)


@seeded
@given(values=st.lists(numbers, min_size=2, max_size=4, unique=True))
def test_numbers_that_differ_are_never_one(values):
    with pytest.raises(Unreadable, match="different numbers"):
        read("".join(f"METRIC {value}\n" for value in values).encode())


@seeded
@example(output=b"METRIC " + b"9" * 350 + b":00", keys={})
@example(output=b"METRIC a=1 ns\nMETRIC b=1e308 h", keys={"benchmark": "*"})
@given(
    output=st.binary()
    | st.lists(st.sampled_from(PIECES)).map(lambda pieces: "".join(pieces).encode())
    | st.dictionaries(st.sampled_from(["results", "benchmarks"]), documents).map(
        lambda report: json.dumps(report).encode()
    ),
    keys=st.sampled_from([{}, {"benchmark": "*"}, {"pattern": r"(\S+) ?(\w+)?"}]),
)
def test_any_output_gives_a_finite_number_or_a_cause(output, keys):
    with suppress(Unreadable):
        assert math.isfinite(read(output, **keys).value)


@seeded
@given(
    values=st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=2),
    units=st.permutations(["ns", "us", "ms", "s", "min"]),
)
def test_a_change_of_unit_keeps_the_order_and_can_be_undone(values, units):
    low, high = (Reading(value, units[0]).to(units[1]) for value in sorted(values))
    assert low <= high
    assert Reading(low, units[1]).to(units[0]) == pytest.approx(min(values), rel=1e-12)
