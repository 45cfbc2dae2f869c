"""Numbers and units as benchmarks print them. Pure."""

import math
import re
from typing import NamedTuple

from automaton.system.text import one_line

_NUMBER = re.compile(
    r"(?P<digits>[-+]?(?:\d(?:\d|[,._']\d| \d{3}(?!\d))*\.?|\.\d+))(?P<exponent>[eE][-+]?\d+)?"
    r"\s*(?P<unit>(?:%|[^\W\d_]|/[^\W\d_])(?:[^\W\d_]|[/.-])*)?",
    re.ASCII,
)
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)\b.*", re.IGNORECASE)
_SPREAD = re.compile(r"\s*(?:\(|±|\+/?-\s).*")
_MINUTES = re.compile(r"(\d+)m ?(\d+(?:\.\d+)?)s")
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)")
_LOOKALIKES = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\u00b5\u03bc", "-   'uu")
_TIMES = {
    1e-12: "ps picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us usec microsecond",
    1e-3: "ms msec millisecond",
    1: "s sec second",
    60: "min minute",
    3600: "h hr hour",
}
_SECONDS = {name: size for size, names in _TIMES.items() for name in names.split()}
_BYTES = {"B": 1, "byte": 1, "bytes": 1, "KB": 1000, "kB": 1000} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("KMGT", 1)
    for suffix, base in (("B", 1000), ("iB", 1024))
}
_MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9}


class Unreadable(ValueError):
    """Why there is no good number, in words that follow the name of a command."""


class Reading(NamedTuple):
    value: float
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.value:.12g} {self.unit}".strip()

    def to(self, unit: str) -> float:
        """The value in another unit of the same kind."""
        if unit == self.unit:
            return self.value
        (own_size, own_kind), (size, kind) = _meaning(self.unit), _meaning(unit)
        if own_kind != kind:
            other = f"one in {unit}" if unit else "one without a unit"
            raise Unreadable(f"printed {self}, which cannot be compared with {other}.")
        return _finite(float(f"{self.value * own_size / size:.14g}"), str(self))


def seconds_in(unit: str) -> float | None:
    """How many seconds one of `unit` is, if it is a time, or a time for each of something."""
    size, kind = _meaning(unit)
    return size if kind.partition("/")[0] == "s" else None


def _meaning(unit: str) -> tuple[float, str]:
    """A unit as a multiple of its kind: `kB/ms` is a million `B/s`."""
    top, slash, bottom = unit.partition("/")
    if slash:
        (size, kind), (per_size, per_kind) = _meaning(top), _meaning(bottom)
        return size / per_size, f"{kind}/{per_kind}"
    for name in (unit, unit.lower(), unit.lower().removesuffix("s")):
        if name in _SECONDS and (name == unit or len(name) > 1):
            return _SECONDS[name], "s"
    if unit in _BYTES:
        return _BYTES[unit], "B"
    if unit[:1] in _MULTIPLES and unit[1:] in ("", "ops", "op", "req", "it", "Hz", "bit", "b"):
        return _MULTIPLES[unit[0]], unit[1:]
    return 1, unit


def parse(text: str) -> Reading:
    """A number with its unit, and perhaps a spread after it, such as `1.2 ms ± 0.1 ms`."""
    shown = repr(one_line(text, 80))
    text = _SPREAD.sub("", text.strip()[:400].translate(_LOOKALIKES))
    if clock := _CLOCK.fullmatch(text) or _MINUTES.fullmatch(text):
        parts = reversed([float(part or 0) for part in clock.groups()])
        return Reading(_finite(sum(part * 60**n for n, part in enumerate(parts)), shown), "s")
    if not (match := _NUMBER.fullmatch(text)):
        kind = "a finite number" if _NOT_FINITE.fullmatch(text) else "a number"
        raise Unreadable(f"printed {shown}, which is not {kind}.")
    value = float(_ungrouped(match["digits"], shown) + (match["exponent"] or ""))
    return Reading(_finite(value, shown), (match["unit"] or "").rstrip("."))


def _finite(value: float, shown: str) -> float:
    if not math.isfinite(value):
        raise Unreadable(f"printed {shown}, which is not a finite number.")
    return value


def _ungrouped(digits: str, shown: str) -> str:
    """A comma is a separator of thousands only where it stands as one."""
    if re.fullmatch(r"[-+]?\d*\.?\d*", digits):
        return digits
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}([,_' ])\d{3}(\1\d{3})*(\.\d*)?", digits):
        return re.sub(r"[,_' ]", "", digits)
    raise Unreadable(
        f"printed {shown}, which is ambiguous: its separators do not group thousands. Have it "
        "print a decimal point, for example by starting the command with LC_ALL=C."
    )
