"""Which iterations a report is about."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.runs import Run, last_run

Kind = Literal["run", "night", "all"]
_NIGHT = timedelta(hours=24)


class Period(Struct):
    kind: Kind
    title: str
    entries: list[Iteration]
    run: Run | None = None


def choose_period(loop: Loop, kind: Kind | None) -> Period:
    """Without a `kind`: the last run if nothing has happened since, else the last night."""
    if kind == "all":
        return Period("all", "the whole loop", history(loop))
    latest = next(iter(history(loop, last=1)), None)
    run = last_run(loop)
    if kind == "run" and not run:
        raise AutomatonError(
            f"{loop.name} has had no run.",
            f"Start one with {loop.command('run')}, or report with --period night.",
        )
    if run and (kind == "run" or (kind is None and (not latest or latest.run == run.id))):
        return of_run(loop, run)
    if not latest or not latest.started:
        return Period("night", "the last night", [latest] if latest else [])
    start = latest.started - _NIGHT
    entries = [e for e in since(loop, start.timestamp()) if not e.started or e.started >= start]
    return Period("night", "the last night", entries)


def of_run(loop: Loop, run: Run) -> Period:
    entries = [entry for entry in since(loop, run.started.timestamp()) if entry.run == run.id]
    return Period("run", f"run {run.id}", entries, run)


def since(loop: Loop, moment: float) -> list[Iteration]:
    """Enough of the latest iterations to reach back to `moment`, without reading all of the log."""
    count = 100
    while len(entries := history(loop, last=count)) == count:
        if entries[0].started and entries[0].started.timestamp() < moment:
            break
        count *= 8
    return entries
