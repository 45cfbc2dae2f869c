"""Where the loop's changes have taken the metric, iteration by iteration. Pure.

Each change that stands moves the line by what it was measured to gain, and nothing else does: not
a person's commit, not a change that was taken back, and not a slow hour of the machine.
"""

import math
from collections.abc import Sequence

from msgspec import Struct

from automaton.store.records import Comparison, Iteration, Verdict
from automaton.store.wording import describe_metric, describe_outcome

MOST_DETAILED = 2000
"""All iterations count, but only this many of the latest are listed and drawn."""
_BARS = "▁▂▃▄▅▆▇█"


class Sides(Struct, frozen=True):
    """What git says of some landings. `reports/sides.py` finds it out."""

    first: str = ""
    last: str = ""
    """A commit without them, and one with them. Empty if none stands."""
    trees: tuple[str, str] = ("", "")
    is_made_up: bool = False
    counted: list[int] = []
    """The iterations by which the two differ, in the branch's order."""
    is_partial: bool = False
    gone: list[int] = []
    """Those that the log has as landed, though the user has taken them back."""
    like_first: list[str] = []
    like_last: list[str] = []
    """The commits that have the same files as each side."""


class Point(Struct, frozen=True):
    """One candidate."""

    iteration: int
    outcome: str
    reason: str | None
    value: float | None
    """None if it was never measured."""
    interval: tuple[float, float] | None
    label: str = ""


class Trend(Struct, frozen=True):
    points: list[Point]
    line: list[tuple[int, float]]
    """The landed value after each iteration, and before the first that was measured."""
    noise: float | None
    """Half of a typical interval, as a fraction."""
    unit: str | None
    levels: list[float] = []
    """The value without the changes that are counted, and then with each of them."""
    estimated: bool = False
    """Whether an end of `levels` is worked out from the changes' own gains, and not measured."""


def trend_of(
    iterations: list[Iteration],
    counted: Sequence[int] | None = None,
    before: float | None = None,
    after: float | None = None,
) -> Trend:
    """`before` and `after` are the values without and with the `counted` landings, if known."""
    unit = next((entry.metric.unit for entry in reversed(iterations) if entry.metric), None)
    metrics = {e.iteration or 0: e.metric for e in iterations if e.metric and e.metric.unit == unit}
    landed = [entry.iteration or 0 for entry in iterations if entry.outcome == "landed"]
    counted = [*(landed if counted is None else counted)]
    widths = sorted((m.interval[1] - m.interval[0]) / 2 for m in metrics.values() if m.interval)
    noise = widths[len(widths) // 2] if widths else None
    drawn = iterations[-MOST_DETAILED:]
    if not metrics:
        points = [point for entry in drawn for point in _points(entry, 0, 0, unit)]
        return Trend(points, [], None, None)

    # Landings from before those that are counted lead up to the result, and are no part of it.
    start, is_counted = min(counted, default=math.inf), set(counted).__contains__
    moving = {n: metrics[n] for n in landed if n in metrics and (n < start or is_counted(n))}
    values = [before, after, *(value for m in moving.values() for value in (m.before, m.after))]
    scale = _Scale(noise is not None and all(value is None or value > 0 for value in values))
    steps = {number: scale.step(metric) for number, metric in moving.items()}
    gained = sum(steps.get(number, 0) for number in counted)
    if before is not None and after is not None and counted:
        steps |= _fitted(steps, counted, scale.of(after) - scale.of(before))
    if before is None and after is not None:
        height = scale.of(after) - gained
    else:
        anchor = next((n for n in (*counted, *reversed(moving)) if n in metrics), max(metrics))
        height = scale.of(_ground(iterations, anchor) if before is None else before)
    height -= sum(step for number, step in steps.items() if number < start)

    points, line, levels = [], list[tuple[int, float]](), list[float]()
    for entry in iterations:
        number, level = entry.iteration or 0, scale.value(height)
        height += steps.get(number, 0)
        reached = scale.value(height)
        if number >= (drawn[0].iteration or 0):
            points += _points(entry, level, reached, unit)
            if line or number in metrics or len(drawn) < len(iterations):
                line += [(number, reached)] if line else [(number - 1, level), (number, reached)]
        if is_counted(number) and reached != level:
            levels += [reached] if levels else [level, reached]
    estimated = bool(levels) and (before is None or after is None)
    return Trend(points, line, noise, unit, levels or [line[-1][1]], estimated)


class _Scale(Struct, frozen=True):
    """Exact gains are added. A noisy value also tells of the machine, so only its ratio counts."""

    multiplies: bool

    def of(self, value: float) -> float:
        return math.log(value) if self.multiplies and value > 0 else value

    def value(self, height: float) -> float:
        return float(f"{math.exp(min(height, 700)) if self.multiplies else height:.13g}")

    def step(self, metric: Comparison) -> float:
        return 0 if metric.after is None else self.of(metric.after) - self.of(metric.before)


def _fitted(steps: dict[int, float], counted: list[int], whole: float) -> dict[int, float]:
    """Gains overlap, and noisy ones are overstated. Each keeps its share of the `whole`."""
    if total := sum(steps.get(number, 0) for number in counted):
        return {number: steps.get(number, 0) * (whole / total) for number in counted}
    return {counted[-1]: steps.get(counted[-1], 0) + whole}


def _ground(iterations: list[Iteration], number: int) -> float:
    """The value that an iteration started from, without the changes that were then rolled back."""
    undone = {
        e.commit: e for e in iterations if e.outcome == "rolled-back" and e.commit and e.metric
    }
    entry = next(each for each in iterations if (each.iteration or 0) == number)
    while entry.baseline and entry.baseline in undone:
        entry = undone.pop(entry.baseline)
    assert entry.metric
    return entry.metric.before


def _points(entry: Iteration, level: float, reached: float, unit: str | None) -> list[Point]:
    def point(ending: Iteration | Verdict, outcome: str, name: str) -> Point:
        metric = ending.metric if ending.metric and ending.metric.unit == unit else None
        value, interval = _place(metric, level)
        if outcome == "landed" and value is not None and reached != level:
            shift, value = reached - value, reached
            interval = interval and (interval[0] + shift, interval[1] + shift)
        label = f"{name}: {describe_outcome(ending)}"
        label += f", {describe_metric(metric)}" if metric else ""
        return Point(entry.iteration or 0, outcome, ending.reason, value, interval, label)

    others = [
        point(each.verdict, "rejected", f"Candidate {entry.iteration}.{each.number}")
        for each in entry.candidates
        if each.commit and each.commit != entry.commit and len(entry.candidates) > 1
    ]
    return [*others, point(entry, entry.outcome, f"Iteration {entry.iteration}")]


def _place(
    metric: Comparison | None, level: float
) -> tuple[float | None, tuple[float, float] | None]:
    """A candidate lies as far from the line as it did from its own baseline."""
    if metric is None or metric.after is None:
        return None, None
    if not (metric.interval and metric.before > 0 and level > 0):
        return metric.after + (level - metric.before), None
    value = level * metric.after / metric.before
    # An interval is of the gain, and a gain is a fall for some metrics and a rise for others.
    gain = metric.gain or 0
    sign = 1 if gain * (metric.after - metric.before) > 0 else -1
    low, high = sorted(value + sign * level * (end - gain) for end in metric.interval)
    return value, (low, high)


def sparkline(values: list[float], most: int) -> str:
    if len(values) > most:
        values = [values[index * (len(values) - 1) // (most - 1)] for index in range(most)]
    low, span = min(values), max(values) - min(values)
    steps = (round((value - low) / span * (len(_BARS) - 1)) if span else 3 for value in values)
    return "".join(_BARS[step] for step in steps)
