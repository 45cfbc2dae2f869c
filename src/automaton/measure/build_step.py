"""In `make bench && ./bench`, only what follows the build is the benchmark. Pure."""

import re

from automaton.languages import LANGUAGES
from automaton.loops.definition import Metric

_VARIABLES = r"(?:\w+=[^\s;|&'\"]* +)*"
_BUILDERS = "|".join(filter(None, (language.builders for language in LANGUAGES)))
_WORDS = r"""(?:[^;|&'"`\n]|>&\d|'[^']*'|"[^"]*")*"""
# What follows has to be a program that was built. `make clean && make` times the build on purpose.
_STEPS = re.compile(
    rf"\s*(?P<build>(?:{_VARIABLES}(?:{_BUILDERS})(?= ){_WORDS}&&\s*)+)(?!{_BUILDERS})"
    rf"(?P<run>{_VARIABLES}(?:[\w.-]*/\S+|java|node|python[\d.]*|cargo (?:bench|run))(?!\S).*)",
    re.DOTALL,
)


def steps(metric: Metric) -> tuple[str | None, str]:
    """The build, if there is one and the metric is a time or the like, and the rest."""
    command = metric.command or ""
    is_timed = metric.read in ("cpu", "wall", "instructions") or not metric.is_exact
    if not (is_timed and (found := _STEPS.fullmatch(command))):
        return None, command
    return found["build"].rstrip().removesuffix("&&").rstrip(), found["run"]
