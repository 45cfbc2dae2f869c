"""Whether the clock on the wall agrees with a saving of time that a metric claims. Pure."""

from collections.abc import Sequence
from statistics import median
from typing import Literal

from automaton.measure.metric import Run
from automaton.measure.t_test import centre

Agreement = Literal["agrees", "contradicts", "slower", "open"]
RunPair = tuple[Run, Run]

_CLEAR = 0.005
_LIKELY = 0.05
_NEGLIGIBLE = 0.02
"""A share of a run's time that the start of a process, or one more import, accounts for."""
_LEAST_SHOWN = 0.25
"""How much of a claimed saving has to show. One run may time its work more than once."""


def elapsed(run: Run, raced: bool) -> float:
    """In a race each half waits for the other, so its own time is what it ran and what it slept."""
    return (run.cpu or 0) + (run.asleep or 0) if raced else run.wall


def check(pairs: Sequence[RunPair], scale: float, raced: bool, last: bool) -> Agreement:
    """Compare the saving in the values, of which one is `scale` seconds, with the time taken."""
    usual = median(elapsed(before, raced) for before, _ in pairs)
    # Work on many cores adds up to more than the time that it takes.
    scale = min(scale, usual / (median(abs(before.value) for before, _ in pairs) or 1))
    claimed = [(before.value - after.value) * scale for before, after in pairs]
    if centre(claimed).mean < _NEGLIGIBLE * usual:
        return "agrees"
    saved = [elapsed(before, raced) - elapsed(after, raced) for before, after in pairs]
    surplus = centre([s - _LEAST_SHOWN * c for s, c in zip(saved, claimed, strict=True)])
    if surplus.mean + surplus.margin(_CLEAR) < 0:
        return "contradicts"
    return "agrees" if last or surplus.mean - surplus.margin(_LIKELY) > 0 else "open"


def check_waiting(pairs: Sequence[RunPair], raced: bool, allowed: float, last: bool) -> Agreement:
    """CPU time cannot see waiting, so the time taken may not have grown by more than `allowed`."""
    usual = median(elapsed(before, raced) for before, _ in pairs) or 1
    lost = centre([(elapsed(b, raced) - elapsed(a, raced)) / usual for a, b in pairs])
    if lost.mean - lost.margin(_CLEAR) > allowed:
        return "slower"
    return "agrees" if last or lost.mean + lost.margin(_LIKELY) < allowed + _NEGLIGIBLE else "open"


def guess_scale(pairs: Sequence[RunPair]) -> float:
    """If a number without a unit is a time: the largest usual unit in which it fits the run."""
    value, wall = median(run.value for run, _ in pairs), median(run.wall for run, _ in pairs)
    return next((scale for scale in (1, 1e-3, 1e-6, 1e-9) if 0 < value * scale <= wall), 0)
