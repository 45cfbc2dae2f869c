"""Which values the `tune` agent varies, and between what bounds. Pure."""

import difflib
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from automaton.agents.tuning.formats import SUFFIXES, Value
from automaton.languages.naming import is_seed
from automaton.loops.definition import Parameter

MOST_FOUND = 50
_SETTINGS = re.compile(r"param|conf|setting|hyper|tun(e|ing)", re.IGNORECASE)
_NO_SETTINGS = re.compile(r"lock|(^|/)\.")
# Varying these finds luck, breaks something, or moves the measuring stick.
_NO_KNOB = re.compile(
    r"(^|[._-])(version|id|port|verbose|verbosity|debug|n_jobs|cv|folds|n_splits"
    r"|(test|val|valid|validation|holdout)[._-](size|split|fraction|ratio))$",
    re.IGNORECASE,
)


class Knob(NamedTuple):
    """A range if there are no `choices`. It is one of whole numbers if `low` is an int."""

    file: str
    key: str
    now: Value
    choices: tuple[Value, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False
    step: float | None = None

    @property
    def name(self) -> str:
        return f"{self.file}:{self.key}"


def settings_files(changeable: Sequence[str], allow: Sequence[str]) -> list[str]:
    """Those that `allow` names or that are called like settings, and failing that all."""
    named = {pattern.lstrip("/") for pattern in allow}
    files = [name for name in changeable if name.endswith(SUFFIXES)]
    asked_for = [name for name in files if {name, PurePosixPath(name).name} & named]
    files = [name for name in files if name not in asked_for and not _NO_SETTINGS.search(name)]
    return [*asked_for, *filter(_SETTINGS.search, files)] or files


def found_in(file: str, values: Mapping[str, Value]) -> list[Knob]:
    """A negative whole number mostly stands for `none` or `all`, and is left alone."""
    return [
        knob_of(Parameter(file=file, key=key), values)
        for key, value in values.items()
        if not _NO_KNOB.search(key)
        and not holds_seed(key)
        and (math.isfinite(value) if isinstance(value, float) else isinstance(value, int))
        and not (isinstance(value, int) and value < 0)
    ]


def holds_seed(key: str) -> bool:
    """Also for a key such as `seeds.0` or `seed.train`."""
    return any(map(is_seed, (key, *key.split("."))))


def knob_of(parameter: Parameter, values: Mapping[str, Value]) -> Knob:
    """Raises `ValueError` if the parameter does not fit the file or itself."""
    if parameter.key not in values:
        nearest = difflib.get_close_matches(parameter.key, values, n=1)
        raise ValueError("there is no such value" + "".join(f", but there is {n}" for n in nearest))
    knob = Knob(parameter.file, parameter.key, now := values[parameter.key])
    if parameter.choices or isinstance(now, bool):
        return knob._replace(choices=tuple(parameter.choices) or (False, True))
    if not isinstance(now, int | float) or not math.isfinite(now):
        raise ValueError(f"{now!r} is no number, so it needs `choices`")
    low, high = _around(now)
    low = low if parameter.low is None else parameter.low
    high = high if parameter.high is None else parameter.high
    if low >= high:
        raise ValueError(f"low ({low:g}) has to be below high ({high:g})")
    if parameter.step is not None and not 0 < parameter.step <= high - low:
        raise ValueError("step has to be above zero, and to fit between low and high")
    if parameter.log and (low <= 0 or parameter.step):
        raise ValueError("log needs a low above zero, and no step")
    if not all(isinstance(number, int) for number in (now, low, high, parameter.step or 1)):
        low, high = float(low), float(high)
    guessed = parameter.low is None and parameter.high is None
    wide = low > 0 and not parameter.step and (guessed or high / low >= 100)
    log = wide if parameter.log is None else parameter.log
    return knob._replace(low=low, high=high, log=log, step=parameter.step)


def _around(now: float) -> tuple[float, float]:
    """The bounds move with each landing, so the search can go as far as it keeps gaining."""
    if now <= 0:
        return (3 * now, -now) if now else (now, now + (10 if isinstance(now, int) else 1))
    if isinstance(now, int):
        return max(1, now // 4), 4 * now
    # What is below one is often a rate or a share, which cannot be more.
    return now / 10, min(now * 10, 1.0) if now < 1 else now * 10


def tidy(knob: Knob, value: Value) -> Value:
    """A value as a person would write it: with the digits that tell it from its neighbours."""
    if knob.choices or not isinstance(value, float):
        return value
    if knob.step:
        return float(f"{value:.12g}")
    rounded = float(f"{value:.3g}")
    if not knob.log:
        rounded = round(value, 2 - math.floor(math.log10(knob.high - knob.low)))
    return min(max(rounded, knob.low), knob.high)
