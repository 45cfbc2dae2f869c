"""Taking one measurement."""

import math
import re

from automaton.loops.context import Context
from automaton.loops.definition import Metric
from automaton.loops.records import Rejection
from automaton.system.process import Result
from automaton.system.shell import Shell
from automaton.system.text import listing, plain

_MISSING_TOOL = re.compile(r"not found|No module named|No such file")


def measure(context: Context, shell: Shell, metric: Metric) -> float:
    """The metric's value in this workspace. Raises a `Rejection` if there is no good one."""
    assert metric.command
    context.say(f"Measuring: {metric.command}")
    result = shell.run(metric.command, timeout=metric.timeout_seconds)
    context.log_command("metric.log", metric.command, result)
    try:
        if result.timed_out or result.code not in metric.exit_codes:
            raise ValueError(result.explain())
        if changed := shell.workspace.modified():
            raise ValueError(f"changed {listing(changed)}.")
        return _count(result) if metric.read == "count" else _number(plain(result.out), metric)
    except ValueError as error:
        raise Rejection("bad-metric", f"The metric `{metric.command}` {error}") from None


def _count(result: Result) -> float:
    if result.truncated:
        raise ValueError("printed too much to count.")
    lines = sum(1 for line in result.stdout.splitlines() if line.strip())
    complained = result.err.strip() and (result.code or _MISSING_TOOL.search(result.err))
    if not lines and complained:
        raise ValueError(f"printed nothing to count, and {result.explain()}")
    return lines


def _number(output: str, metric: Metric) -> float:
    pattern = metric.pattern or r"^METRIC\s+(?:\S+=)?(\S+)"
    found = set(re.findall(pattern, output, re.MULTILINE) or output.strip().splitlines()[-1:])
    if len(found) != 1:
        raise ValueError(f"printed {len(found)} different numbers, where one is needed.")
    text = found.pop()
    try:
        value = float(text)
    except ValueError:
        raise ValueError(f"printed {text!r}, which is not a number.") from None
    if not math.isfinite(value):
        raise ValueError(f"printed {text!r}, which is not a finite number.")
    return value
