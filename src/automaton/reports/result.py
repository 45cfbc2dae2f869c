"""What a loop's changes came to. The status, the report and the chart all take it from here.

Git is asked once for each position of the branches, so `--status` then starts no process.
"""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.trust import digest
from automaton.reports.trend import Sides, Trend, trend_of
from automaton.reports.waiting import position_of
from automaton.store.database import Cache
from automaton.store.loop import Loop
from automaton.store.records import Comparison, Iteration


class Total(Struct, kw_only=True):
    """A commit without the changes against one with them."""

    first: str
    last: str
    made_up: bool = False
    """Whether the branch never had one of the two, so that it was put together for this."""
    since_iteration: int | None = None
    """Set if earlier landings are left out, because they cannot be told from later commits."""
    metric: Comparison | None = None
    """None if it has not been measured."""
    problem: str | None = None


class Result(Struct):
    entries: list[Iteration]
    """With what the user has taken back since the last tick as rolled back."""
    total: Total | None
    """None if no change stands, or there is no metric."""
    trend: Trend
    sides: Sides


_SIDES = Cache("sides", Sides, kept=8)
_TOTALS = Cache("totals", Comparison, kept=50)


def result_of(loop: Loop, definition: Definition, entries: list[Iteration]) -> Result:
    sides = _sides(loop, definition.base or "", entries)
    taken_back = {"outcome": "rolled-back", "detail": "You took it back with git."}
    entries = [replace(e, **taken_back) if e.iteration in sides.gone else e for e in entries]
    if not (sides.last and definition.metric.command):
        return Result(entries, None, trend_of(entries), sides)
    total = Total(first=sides.first, last=sides.last, made_up=sides.is_made_up)
    total.since_iteration = sides.counted[0] if sides.is_partial else None
    before, after, unit = _recorded(entries if definition.metric.is_exact else [], sides)
    if not sides.counted:
        total.problem = "other commits came in between"
    elif sides.trees[0] == sides.trees[1]:
        total.problem = "the changes undo each other"
    elif measured := loop.store.cached(_TOTALS, sides.trees, digest(loop, definition)):
        total.metric, before, after = measured, measured.before, measured.after
    elif before is not None and after is not None:
        total.metric = Comparison(before, after, gain_of(before, after, definition), unit=unit)
    return Result(entries, total, trend_of(entries, sides.counted, before, after), sides)


def remember_total(loop: Loop, digest: str, sides: Sides, metric: Comparison) -> None:
    loop.store.cache(_TOTALS, metric, sides.trees, digest)


def gain_of(before: float, after: float, definition: Definition) -> float | None:
    return (after - before) * definition.metric.sign / abs(before) if before else None


def _sides(loop: Loop, base: str, entries: list[Iteration]) -> Sides:
    if not any(entry.outcome == "landed" and entry.commit for entry in entries):
        return Sides()
    landings = [(e.iteration, e.outcome, e.commit) for e in entries if e.outcome != "rejected"]
    facts = (position_of(loop, base), [each for each in landings if each[2]])
    if (sides := loop.store.cached(_SIDES, *facts)) is None:
        from automaton.reports.sides import find_sides
        from automaton.store.repository import open_repository

        sides = find_sides(open_repository(loop), loop, base, entries)
        with suppress(AutomatonError, OSError):
            loop.store.cache(_SIDES, sides, *facts)
    return sides


def _recorded(
    entries: list[Iteration], sides: Sides
) -> tuple[float | None, float | None, str | None]:
    """An exact metric's value on each side, if an iteration has measured those very files."""
    values: dict[str | None, float | None] = {}
    if not (measured := [(e, e.metric) for e in entries if e.metric and not e.metric.interval]):
        return None, None, None
    terms = (measured[-1][0].definition, unit := measured[-1][1].unit)
    for entry, metric in measured:
        # A record that was replayed names other commits than those that were measured.
        if not entry.measured_on and (entry.definition, metric.unit) == terms:
            values[entry.baseline] = metric.before
            values.setdefault(entry.commit, metric.after)
    before, after = (
        next((values[commit] for commit in like if values.get(commit) is not None), None)
        for like in (sides.like_first, sides.like_last)
    )
    return before, after, unit
