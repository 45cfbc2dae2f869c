"""The stretch of a loop's life that a report is about."""

from datetime import timedelta
from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.log import history, of_run, since
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.runs import Run, last_run

Kind = Literal["run", "night", "all"]
_NIGHT = timedelta(hours=24)


class Period(Struct):
    kind: Kind
    title: str
    entries: list[Iteration]
    run: Run | None = None
    opens: float | None = None
    """When it begins, if that is before its first iteration."""


def choose_period(loop: Loop, kind: Kind | None) -> Period:
    """Without a `kind`: the last run if nothing has happened since, else the last night."""
    if kind == "all":
        return Period("all", "the whole loop", history(loop), opens=0)
    latest = next(iter(history(loop, last=1)), None)
    run = last_run(loop)
    if kind == "run" and not run:
        raise AutomatonError(
            f"{loop.name} has had no run.",
            f"Start one with {loop.command('run')}, or report with --period night.",
        )
    if run and (kind == "run" or (kind is None and (not latest or latest.run == run.id))):
        return run_period(loop, run)
    if not latest or not latest.started:
        return Period("night", "the last night", [latest] if latest else [], opens=0)
    start = latest.started - _NIGHT
    entries = [e for e in since(loop, start.timestamp()) if not e.started or e.started >= start]
    return Period("night", "the last night", entries, opens=start.timestamp())


def run_period(loop: Loop, run: Run) -> Period:
    return Period("run", f"run {run.id}", of_run(loop, run), run, run.started.timestamp())
