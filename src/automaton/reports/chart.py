"""The geometry of the chart, in percent of its width and height. Pure."""

import math

from msgspec import Struct

from automaton.reports.trend import Point, Trend

_MOST_WHISKERS = 80
_CROWD = 500
_MARGIN = 0.08
_SIZES = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))


class Mark(Struct, frozen=True):
    iteration: int
    outcome: str
    label: str
    x: float
    y: float | None
    """None puts it in the strip of those that were never measured."""
    beyond: bool = False
    """It lies off the scale, and is drawn at the edge."""
    whisker: tuple[float, float] | None = None


class Chart(Struct, frozen=True):
    marks: list[Mark]
    line: str
    band: str
    """The noise around the line, as a polygon's points."""
    across: list[tuple[float, str]]
    down: list[tuple[float, str]]
    caption: str
    radius: float


def chart_of(trend: Trend, direction: str) -> Chart | None:
    """None if nothing was ever measured."""
    if not trend.line:
        return None
    first = min(trend.line[0][0], trend.points[0].iteration - 1)
    last = trend.points[-1].iteration
    low, high = _range(trend)

    def x(iteration: float) -> float:
        return round(100 * (iteration - first) / ((last - first) * 1.01 + 0.5), 2)

    def y(value: float) -> float:
        return round(min(max(100 * (high - value) / (high - low), 0), 100), 2)

    def steps(factor: float) -> list[str]:
        corners, level = [], trend.line[0][1]
        for iteration, value in trend.line:
            if value != level:
                corners += [(x(iteration), level), (x(iteration), value)]
                level = value
        corners = [(0, trend.line[0][1]), *corners, (100, level)]
        return [f"{across},{y(value * factor)}" for across, value in corners]

    def mark(point: Point) -> Mark:
        label = point.label
        if (value := point.value) is None:
            return Mark(point.iteration, point.outcome, label, x(point.iteration), None)
        few = len(trend.points) <= _MOST_WHISKERS
        whisker = (y(point.interval[0]), y(point.interval[1])) if point.interval and few else None
        place = (x(point.iteration), y(value), not low <= value <= high, whisker)
        return Mark(point.iteration, point.outcome, label, *place)

    noise = trend.noise
    return Chart(
        # Landings are drawn last, so that nothing covers them.
        marks=sorted(
            _thinned([*map(mark, trend.points)]), key=lambda each: each.outcome != "rejected"
        ),
        line=" ".join(steps(1)),
        band=" ".join([*steps(1 + noise), *reversed(steps(1 - noise))]) if noise else "",
        across=[(x(tick), f"{tick:,.0f}") for tick in ticks(first + 1, last, least=1)],
        down=[(y(tick), label) for tick, label in labelled(ticks(low, high))],
        caption=f"{direction.title()} is better" + (f" ({trend.unit})" if trend.unit else ""),
        radius=5 if len(trend.points) <= _MOST_WHISKERS else 3,
    )


def _thinned(marks: list[Mark]) -> list[Mark]:
    """In a crowd, a dot that another of its kind would cover is left out."""
    if len(marks) <= _CROWD:
        return marks
    cells = {(round(2 * m.x), m.y and round(m.y / 2), m.y is None, m.outcome): m for m in marks}
    return [*cells.values()]


def _range(trend: Trend) -> tuple[float, float]:
    """Wide enough for every candidate, but one that is far off must not flatten the line."""
    landed = [value for _, value in trend.line]
    landed += [p.value for p in trend.points if p.outcome == "held" and p.value is not None]
    size = max(map(abs, landed)) or 1
    reach = max(max(landed) - min(landed), size / 4)
    values = [*landed, *(value * (1 + s * (trend.noise or 0)) for value in landed for s in (1, -1))]
    for point in trend.points:
        if point.value is not None:
            values += [point.value, *(point.interval or ())]
    low, high = max(min(values), min(landed) - reach), min(max(values), max(landed) + reach)
    margin = (high - low) * _MARGIN or size / 10
    return low - margin, high + margin


def labelled(values: list[float]) -> list[tuple[float, str]]:
    """Each with as few digits as tell it from its neighbours, such as `1.25M`."""
    if not values:
        return []
    largest = max(map(abs, values)) or 1
    step = values[1] - values[0] if len(values) > 1 else largest
    last_digit = math.floor(math.log10(step or largest) + 1e-6)
    if not 1e-4 <= largest < 1e15:
        digits = math.floor(math.log10(largest)) - last_digit + 1
        return [(value, f"{value:.{max(digits, 1)}g}") for value in values]
    size, letter = next((each for each in _SIZES if largest >= max(each[0], 1e4)), (1, ""))
    decimals = max(round(math.log10(size)) - last_digit, 0)
    return [(value, f"{value / size:,.{decimals}f}{letter}" if value else "0") for value in values]


def ticks(low: float, high: float, least: float = 0) -> list[float]:
    """Round values from `low` to `high`, at most five of them."""
    rough = max((high - low) / 4.5, least)
    if not 0 < rough < math.inf:
        return []
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
