"""When a run stops, and how long it waits between iterations. Pure: the time is passed in."""

import math
import re
from typing import NamedTuple

from automaton.loops.due import BAD_TRIES
from automaton.store.records import Iteration
from automaton.store.runs import Reason, Run
from automaton.store.state import State
from automaton.system.text import counted, duration, one_line

_LONGEST_REST = 900
_SHORTEST_WAIT = 5
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_PART = re.compile(
    r"\s*(\d+(?:\.\d+)?|\.\d+)\s*(d(?:ays?)?|h(?:rs?|ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)
PASSING = ("usage-limit", "overloaded", "not-due")
_SKIPS: dict[str | None, Reason] = {
    "paused": "paused",
    "done": "target",
    "budget": "money",
    "nothing-to-do": "nothing-to-do",
}


class Stop(NamedTuple):
    reason: Reason
    detail: str


def parse_duration(text: str) -> float | None:
    """`2h`, `1h30m`, `90 min` or `45s` in seconds. A bare number is ambiguous, and so is None."""
    text = text.strip().lower()
    if _PART.sub("", text):
        return None
    seconds = sum(float(amount) * _UNITS[unit[0]] for amount, unit in _PART.findall(text))
    return seconds if 0 < seconds <= 366 * 86400 else None


def time_left(run: Run) -> float:
    return math.inf if run.budget.seconds is None else run.budget.seconds - run.seconds


def spent(run: Run) -> Stop | None:
    """The part of its own budget that leaves no room for another iteration."""
    budget, usd = run.budget, run.cost.usd if run.cost else 0.0
    if budget.until_landed and run.landed:
        return Stop("landed", "A change landed.")
    if budget.iterations is not None and run.iterations >= budget.iterations:
        return Stop("iterations", f"It has had its {counted(budget.iterations, 'iteration')}.")
    if budget.seconds is not None and time_left(run) <= 0:
        return Stop("time", f"Its time of {duration(budget.seconds)} is up.")
    if budget.usd is None or not run.iterations:
        return None
    if usd is None:
        return Stop("money", "The agent reports no cost, which --usd needs. Set agent.prices.")
    # A run that only stopped once it was over would overspend every time.
    if round(usd + usd / run.iterations, 9) > budget.usd:
        return Stop("money", f"It has spent ${usd:.2f} of ${budget.usd:.2f}: too much for another.")
    return None


def after(run: Run, record: Iteration, state: State, wait: float, failures: int = 0) -> Stop | None:
    """Why the run ends with this record, which it has already counted.

    `wait` is the time until the agent may be called again. `failures` are those in a row that
    count against the run.
    """
    detail = record.detail or ""
    if state.status == "done":
        return Stop("target", "The metric has reached its target.")
    if state.status == "halted":
        return Stop("failures", state.reason or detail)
    if failures >= BAD_TRIES:
        return Stop("failures", went_wrong(failures, record))
    if record.reason in ("untrusted", "auth"):
        return Stop("failures", detail)
    if record.outcome != "skipped":
        return spent(run) or (
            Stop("paused", "It was paused.") if state.status == "paused" else None
        )
    if record.reason == "budget" and "limits.iterations" in detail:
        return Stop("iterations", detail)
    if record.reason not in PASSING:
        return Stop(_SKIPS.get(record.reason, "blocked"), detail)
    if wait >= time_left(run):
        return Stop("time", f"The agent cannot work again before the run's time is up. {detail}")
    return None


def went_wrong(count: int, last: Iteration) -> str:
    return (
        f"{count} iterations in a row went wrong, the last with {last.reason}: "
        f"{one_line(last.detail or '', 300)}"
    )


def rest(run: Run, record: Iteration, wait: float, idle: int) -> float:
    """Seconds to wait after `record`. `idle` iterations in a row have brought nothing new."""
    if record.outcome == "skipped":
        return min(max(wait, _SHORTEST_WAIT), time_left(run))
    # Where only the clock ends the run, an agent without ideas would be called all night.
    if run.budget.iterations is None and idle >= 3:
        return min(2.0 ** min(idle - 2, 10), _LONGEST_REST, time_left(run))
    return 0


def is_idle(record: Iteration) -> bool:
    return record.outcome == "no-change" or record.reason == "duplicate"


def grace(seconds: float) -> float:
    """How long past the end of a run its last iteration, which is paid for, may take."""
    return max(30, seconds / 10)
