"""`.state.log`: one JSON line for each iteration, and another whenever its outcome changes.

Lines are never rewritten. A full file is renamed to `.state.log.N`, with N counting up, so reading
the latest iterations costs the same however long the loop has lived.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.runs import Run
from automaton.loops.spare import keep_spare, restore
from automaton.system.files import append_line, locked

SEGMENT_BYTES = 2**19
_DECODER = msgspec.json.Decoder(Iteration)


def record(loop: Loop, iteration: Iteration) -> None:
    line = msgspec.json.encode({"version": store.VERSION, **msgspec.to_builtins(iteration)})
    with locked(loop.private / "log.lock"):
        _append(loop, line)
        # A `git clean` may have come before the spare copy had the line. Two of it read as one.
        if not loop.log_file.exists():
            _append(loop, line)


def _append(loop: Loop, line: bytes) -> None:
    path = loop.log_file
    restore(loop)
    if path.exists() and path.stat().st_size > SEGMENT_BYTES:
        keep_spare(loop, only=path.rename(f"{path}.{max(_segments(loop), default=0) + 1}"))
    append_line(path, line)
    keep_spare(loop, only=path)


def history(loop: Loop, last: int | None = None) -> list[Iteration]:
    """The iterations, or the `last` of them, oldest first and each with its latest outcome."""
    found: dict[int, Iteration] = {}
    newest = 0
    for number, iteration in _backwards(loop):
        found.setdefault(number, iteration)
        # A later outcome of an old iteration stands out of order, so one old number proves nothing.
        if last and len(found) > 2 * last + 20 and number < (newest or max(found)) - last:
            break
        newest = max(newest, number)
    return [found[number] for number in sorted(found)][-(last or 0) :]


def newest_first(loop: Loop) -> Iterator[Iteration]:
    """Each iteration with its latest outcome, by when that was logged. It reads as it goes."""
    seen: set[int] = set()
    for number, iteration in _backwards(loop):
        if number not in seen:
            seen.add(number)
            yield iteration


def since(loop: Loop, moment: float) -> list[Iteration]:
    """Enough of the latest iterations to reach back to `moment`, without reading all of the log."""
    count = 100
    while len(entries := history(loop, last=count)) == count:
        if entries[0].started and entries[0].started.timestamp() < moment:
            break
        count *= 8
    return entries


def of_run(loop: Loop, run: Run) -> list[Iteration]:
    return [entry for entry in since(loop, run.started.timestamp()) if entry.run == run.id]


def find_iteration(loop: Loop, number: int) -> Iteration:
    for candidate, iteration in _backwards(loop):
        if candidate == number:
            return iteration
    raise AutomatonError(
        f"{loop.name} has no iteration {number}.", f"See which it has with {loop.command('log')}."
    )


def _backwards(loop: Loop) -> Iterator[tuple[int, Iteration]]:
    for path in _files(loop):
        lines = path.read_bytes().splitlines() if path.exists() else []
        for line in reversed(lines):
            # A kill can tear a line. Recovery writes that iteration again.
            with suppress(ValueError):
                iteration = _DECODER.decode(line)
                yield iteration.iteration or 0, iteration


def _files(loop: Loop) -> Iterator[Path]:
    yield loop.log_file
    for number in sorted(_segments(loop), reverse=True):
        yield Path(f"{loop.log_file}.{number}")


def _segments(loop: Loop) -> list[int]:
    suffixes = (path.suffix[1:] for path in loop.folder.glob(".state.log.*"))
    return [int(suffix) for suffix in suffixes if suffix.isdecimal()]
