"""Where the metric has been, iteration by iteration. Pure."""

from msgspec import Struct

from automaton.store.records import Comparison, Iteration

_BARS = "▁▂▃▄▅▆▇█"


class Point(Struct, frozen=True):
    """One candidate."""

    iteration: int
    outcome: str
    reason: str | None
    value: float | None
    """None if it was never measured."""
    interval: tuple[float, float] | None


class Trend(Struct, frozen=True):
    points: list[Point]
    line: list[tuple[int, float]]
    """The landed value after each iteration, and before the first that was measured."""
    noise: float | None
    """Half of a typical interval, as a fraction."""
    unit: str | None


def trend_of(iterations: list[Iteration]) -> Trend:
    """A noisy value says as much about the machine at that hour as about the code.

    So each noisy candidate is placed by its ratio to the baseline that it was measured against.
    """
    points: list[Point] = []
    line: list[tuple[int, float]] = []
    level, unit, widths = 0.0, None, []
    for entry in iterations:
        number, metric = entry.iteration or 0, entry.metric
        if metric and (not line or not _is_scalable(metric, level) or metric.unit != unit):
            level, unit = metric.before, metric.unit
            line = line or [(number - 1, level)]
        others = [c.verdict for c in entry.candidates if c.commit and c.commit != entry.commit]
        for verdict in others:
            outcome = "rejected" if verdict.outcome == "landed" else verdict.outcome
            points.append(Point(number, outcome, verdict.reason, *_place(verdict.metric, level)))
        value, interval = _place(metric, level)
        points.append(Point(number, entry.outcome, entry.reason, value, interval))
        if metric and metric.interval:
            widths.append((metric.interval[1] - metric.interval[0]) / 2)
        if entry.outcome == "landed" and value is not None:
            level = value
        if line:
            line.append((number, level))
    return Trend(points, line, sorted(widths)[len(widths) // 2] if widths else None, unit)


def _is_scalable(metric: Comparison, level: float) -> bool:
    return metric.interval is not None and metric.before > 0 and level > 0


def _place(
    metric: Comparison | None, level: float
) -> tuple[float | None, tuple[float, float] | None]:
    if metric is None or metric.after is None:
        return None, None
    if not metric.interval or not _is_scalable(metric, level):
        return metric.after, None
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
