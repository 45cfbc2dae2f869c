"""What a benchmark computes, apart from how long it took, and where its time goes."""

import json
import pstats
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.measure.meters.project import PROBES, run, run_probed
from automaton.system.process import Result

_NUMBER = r"\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?"
_UNIT = r"(?:[nuµμm]?s(?:ec(?:ond)?s?)?|(?:milli|micro|nano)seconds?|\w*/s(?:ec)?|per \w+)\b"
_TIMING = re.compile(
    rf"(?m)^METRIC\b.*|(?i:{_NUMBER} ?{_UNIT}"
    rf"|\b(?:\w*time|elapsed|took|duration|seconds)\w*\W{{1,4}}{_NUMBER})"
)
_TOP = 25


def results(command: str) -> Iterator[str]:
    """Its output without timings: what looks like one, and numbers that two runs disagree on."""
    first, second = (_TIMING.sub("<time>", _output(command)).splitlines() for _ in range(2))
    for line, again in zip(first, second, strict=False):
        yield _agreed(line, again)
    if len(first) != len(second):
        yield "<varies>"


def _agreed(line: str, again: str) -> str:
    if line == again:
        return line
    # A table pads its numbers to a width.
    parts, others = (re.split(f"({_NUMBER})", " ".join(text.split())) for text in (line, again))
    if parts[::2] != others[::2]:
        return "<varies>"
    # Two timings on a line can agree by chance, so all its numbers go.
    return "<varies>".join(parts[::2])


def _output(command: str) -> str:
    result = _succeeded(command, run(command))
    if result.truncated:
        raise AutomatonError(f"`{command}` prints too much.", "Have it print a checksum.")
    return result.stdout.decode(errors="backslashreplace")


def _succeeded(command: str, result: Result) -> Result:
    if not result.ok:
        raise AutomatonError(f"`{command}` {result.explain()}", "A benchmark has to exit 0.")
    return result


def profile(command: str) -> Iterator[str]:
    preload = f'--require "{(PROBES / "profiling.cjs").as_posix()}"'
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(PROBES / "profiling.py", folder / "sitecustomize.py")
        _succeeded(command, run_probed(command, folder, NODE_OPTIONS=preload))
        rows = [*_of_python(folder), *_of_node(folder)]
    if not rows:
        yield "Only Python and node are profiled here. Use the language's own profiler."
        return
    yield "Seconds in the function itself, then the function:"
    for seconds, what in sorted(rows, reverse=True)[:_TOP]:
        yield f"{seconds:8.3f}  {what.replace('file://', '').replace(f'{Path.cwd()}/', '')}"


def _of_python(folder: Path) -> Iterator[tuple[float, str]]:
    if files := list(map(str, folder.glob("*.pstats"))):
        measured = vars(pstats.Stats(*files))["stats"]
        for (file, line, name), (_, calls, own, within, _) in measured.items():
            place = f"{file}:{line} " if line else ""
            yield own, f"{place}{name} ({calls:,} calls, {within:.3f} s with its callees)"


def _of_node(folder: Path) -> Iterator[tuple[float, str]]:
    spent: Counter[str] = Counter()
    for path in folder.glob("*.cpuprofile"):
        recorded = json.loads(path.read_bytes())
        frames = {node["id"]: node["callFrame"] for node in recorded["nodes"]}
        for sample, microseconds in zip(recorded["samples"], recorded["timeDeltas"], strict=False):
            frame = frames[sample]
            place = f"{frame['url']}:{frame['lineNumber'] + 1} " if frame["url"] else ""
            spent[place + (frame["functionName"] or "(anonymous)")] += microseconds
    return ((microseconds / 1e6, what) for what, microseconds in spent.items())
