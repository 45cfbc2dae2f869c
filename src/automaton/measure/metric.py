"""Taking one measurement."""

import os
import posixpath
import re
import sys
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from automaton.errors import CommandFailed
from automaton.loops.definition import Metric
from automaton.measure.build_step import steps
from automaton.measure.numbers import Reading, Unreadable
from automaton.measure.reading import decode, read_number, result_file
from automaton.measure.traits import editing_traits, load_traits, unit_key
from automaton.system import files
from automaton.system.process import Result
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

EXACT_SEED = 1
"""An exact metric is compared with a stored value, so its seed never changes."""
HAS_METER = sys.platform == "linux" and Path(f"/proc/self/task/{os.getpid()}/children").exists()

_METER = Path(__file__).with_name("timer.py")
_MISSING_TOOL = re.compile(r"not found|No module named|No such file")
_FILE_LIMIT = 256 * 2**20


class Run(Struct, frozen=True):
    value: float
    wall: float
    cpu: float | None = None
    asleep: float | None = None
    """For how long none of its processes wanted a core."""


class Conditions(Struct, frozen=True, kw_only=True):
    """How the meter is to run a command."""

    core: int | None = None
    gate: str = ""
    """`<` or `>` and a named pipe, at which it waits for the other half of a race."""
    pause: float | None = None
    """The command's usual wall time, if it is to be frozen now and then."""


class BadMetric(CommandFailed):
    """A metric gave no good number."""


class _OtherKind(BadMetric):
    """The number cannot be converted to the unit that is usual for its command."""


def measure(context: Context, shell: Shell, metric: Metric) -> float:
    """The metric's value in this workspace. Raises `BadMetric` if there is no good one."""
    context.log.running("Measuring", metric.command)
    value = run_once(context, shell, metric, EXACT_SEED).value
    refuse_changes(shell, metric)
    return value


def measure_baseline(context: Context, shell: Shell, metric: Metric) -> float:
    """Like `measure`, but the project's owner may have changed what kind of number it prints."""
    try:
        return measure(context, shell, metric)
    except _OtherKind:
        with editing_traits(context) as traits:
            del traits.units[unit_key(metric)]
        return measure(context, shell, metric)


def refuse_changes(shell: Shell, metric: Metric) -> None:
    if changed := shell.workspace.modified():
        raise BadMetric(f"The metric `{metric.command}` changed {listing(changed)}.")


def seeded(seed: int) -> dict[str, str]:
    """Python's hash seed orders sets, which moves both a time and an output."""
    return {"AUTOMATON_SEED": str(seed), "PYTHONHASHSEED": str(seed)}


def build(context: Context, shell: Shell, metric: Metric) -> None:
    """It gets no seed, so it cannot work out a run's answers ahead of the clock."""
    if command := steps(metric)[0]:
        result = shell.run(command, timeout=metric.timeout_seconds)
        if not result.ok:
            context.log.command("metric.log", command, result)
            raise BadMetric(f"The metric's build `{command}` {result.explain()}")


def run_once(
    context: Context,
    shell: Shell,
    metric: Metric,
    seed: int,
    conditions: Conditions | None = None,
    *,
    until: Callable[[], bool] | None = None,
    logged: bool = True,
) -> Run:
    """One run. A bad one raises `BadMetric`, and is logged even if good ones are not."""
    assert metric.command
    build(context, shell, metric)
    command = steps(metric)[1]
    workspace, report = shell.workspace, shell.workspace.folder / "meter"
    metered = HAS_METER and (metric.read == "cpu" or conditions is not None)
    files.remove(report)
    if (name := result_file(metric)) and _is_within(workspace.tree, _placed(shell, name)):
        files.remove(workspace.tree / _placed(shell, name))
    result = shell.run(
        _counted(shell, command) if metric.read == "instructions" else command,
        timeout=metric.timeout_seconds,
        env=seeded(seed),
        outside=_meter(report, conditions or Conditions()) if metered else (),
        until=until,
        # Their start would be part of a time that Automaton takes.
        served=metric.read in ("output", "count"),
    )
    try:
        if result.timed_out or result.code not in metric.exit_codes:
            raise Unreadable(result.explain() + _hint(metric, result))
        run = _metered(report) if metered else Run(0, result.wall)
        run = Run(_value(context, shell, metric, result, run), run.wall, run.cpu, run.asleep)
    except Unreadable as error:
        context.log.command("metric.log", metric.command, result)
        raise BadMetric(f"The metric `{metric.command}` {error}") from None
    if logged:
        context.log.command("metric.log", metric.command, result)
    return run


def _placed(shell: Shell, name: str) -> str:
    return posixpath.join(shell.folder, name)


def _is_within(tree: Path, name: str) -> bool:
    return bool(Path(name).name) and not Path(name).is_absolute() and files.is_inside(tree, name)


def _meter(report: Path, conditions: Conditions) -> list[str]:
    settings = (conditions.core, conditions.gate, conditions.pause)
    words = ["" if setting is None else str(setting) for setting in settings]
    return [sys.executable, "-I", "-S", str(_METER), str(report), *words]


def _metered(report: Path) -> Run:
    try:
        cpu, wall, asleep = map(float, report.read_text().split())
    except (OSError, ValueError):
        raise Unreadable("ended before it could be timed.") from None
    return Run(0, wall, cpu, asleep)


def _hint(metric: Metric, result: Result) -> str:
    lacking = metric.read == "instructions" and result.code == 127 and "valgrind" in result.err
    return "\nInstall valgrind, or set metric.read to cpu." if lacking else ""


def _value(context: Context, shell: Shell, metric: Metric, result: Result, run: Run) -> float:
    if metric.read == "cpu":
        return result.cpu if run.cpu is None else run.cpu
    if metric.read == "wall":
        return run.wall
    if metric.read == "instructions":
        return _instructions(shell.workspace.exchange)
    output = (
        _written(shell, _placed(shell, name)) if (name := result_file(metric)) else result.stdout
    )
    if metric.read == "count":
        return _count(output, result)
    return _in_usual_unit(context, metric, _reading(output, result, metric))


def _written(shell: Shell, name: str) -> bytes:
    if not _is_within(shell.workspace.tree, name):
        raise Unreadable(f"is to write {name}, which is not a path inside the project.")
    content = files.read_untrusted(shell.workspace.tree, name, _FILE_LIMIT)
    if content is None:
        raise Unreadable(f"did not write the file {name}.")
    return content


def _reading(output: bytes, result: Result, metric: Metric) -> Reading:
    """Tools such as `time` report on stderr, so a pattern that finds nothing else looks there."""
    if result.truncated and not result_file(metric):
        raise Unreadable("printed too much to read. Send the rest of its output to a file.")
    text = decode(output)
    if metric.pattern and not re.search(metric.pattern, text, re.MULTILINE):
        text = decode(result.stderr)
    return read_number(text, metric)


def _in_usual_unit(context: Context, metric: Metric, reading: Reading) -> float:
    unit = load_traits(context).units.get(unit_key(metric))
    if unit is None:
        with editing_traits(context) as traits:
            traits.units[unit_key(metric)] = reading.unit
    try:
        return reading.value if unit is None else reading.to(unit)
    except Unreadable as error:
        raise _OtherKind(f"The metric `{metric.command}` {error}") from None


def _count(output: bytes, result: Result) -> float:
    if result.truncated:
        raise Unreadable("printed too much to count.")
    lines = sum(1 for line in output.splitlines() if line.strip())
    complained = result.err.strip() and (result.code or _MISSING_TOOL.search(result.err))
    if not lines and complained:
        raise Unreadable(f"printed nothing to count, and {result.explain()}")
    return lines


def _counted(shell: Shell, command: str) -> list[str]:
    """The outer shell finds valgrind on the workspace's PATH, or says that it is missing."""
    folder = shell.workspace.exchange
    for stale in folder.glob("valgrind.*"):
        files.remove(stale)
    prefix = str(folder / "valgrind").replace("%", "%%")
    options = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", "--vgdb=no"]
    outputs = [f"--cachegrind-out-file={os.devnull}", f"--log-file={prefix}.%p"]
    inner = shell.arguments(command)
    return ["/bin/sh", "-c", 'exec valgrind "$@"', "sh", *options, *outputs, *inner]


def _instructions(folder: Path) -> float:
    """Each process opens a log at its start, so one that was killed to hide its count is seen."""
    logs = [files.read_untrusted(folder, log.name, 2**20) for log in folder.glob("valgrind.*")]
    counts = [re.findall(rb"== I +refs: +([\d,]+)", log or b"") for log in logs]
    if not counts or not all(counts):
        raise Unreadable("had a process that ended before its instructions were counted.")
    return sum(int(count.replace(b",", b"")) for found in counts for count in found)
