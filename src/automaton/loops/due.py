"""When a tick that nobody asked for may work. Pure: the time is passed in."""

import re
from datetime import datetime, time, timedelta
from typing import Literal

from automaton.loops.definition import Definition
from automaton.store.state import Timing

Trigger = Literal["manual", "scheduled", "failure"]
HOUR = 3600
BAD_TRIES = 3
"""After so many in a row, scheduled ticks back off and a run stops."""
_LONGEST_BACK_OFF = 24 * HOUR
_TIME = r"([01]?\d|2[0-3]|24(?=:00)):([0-5]\d)"


def parse_window(text: str) -> tuple[time, time] | None:
    match = re.fullmatch(rf"\s*{_TIME}\s*[-\u2013]\s*{_TIME}\s*", text)
    if not match:
        return None
    opens, closes = (time(int(match[hour]) % 24, int(match[hour + 1])) for hour in (1, 3))
    return (opens, closes) if opens != closes else None


def due_at(
    definition: Definition, timing: Timing, stall: int, now: float, trigger: Trigger
) -> float:
    """The first moment, from `now` on, at which this trigger may start an iteration."""
    interval = definition.schedule.interval_seconds
    # Schedulers fire a little late or early. Without slack an hourly loop skips every other hour.
    # Those of CI services, on which shared loops run, are often late by many minutes.
    slack = min(interval if definition.shared else 30, interval / 4) * (trigger == "scheduled")
    # If the clock was set back, the starts that now lie in the future are ignored.
    starts = [start for start in timing.recent_starts if start <= now]
    bounds = []
    if trigger == "scheduled" and timing.last_scheduled and timing.last_scheduled <= now:
        bounds.append(timing.last_scheduled + interval)
    if starts:
        bounds.append(starts[-1] + definition.min_gap)
    if starts and trigger == "scheduled":
        bounds.append(starts[-1] + back_off(definition, stall, timing.bad_tries))
    if len(starts) >= definition.per_hour:
        bounds.append(starts[-definition.per_hour] + HOUR)
    earliest = max(now, timing.wait_until, *(bound - slack for bound in bounds))
    return _in_window(earliest, definition.schedule.window)


def back_off(definition: Definition, stall: int, bad_tries: int = 0) -> float:
    """A loop that stalls or keeps going wrong doubles its interval each time, up to a day."""
    doublings = min(max(stall - definition.limits.stall, bad_tries - BAD_TRIES) + 1, 20)
    if doublings <= 0:
        return 0
    return float(min(definition.schedule.interval_seconds * 2**doublings, _LONGEST_BACK_OFF))


def _in_window(moment: float, window: str | None) -> float:
    if not window or not (times := parse_window(window)):
        return moment
    opens, closes = times
    local = datetime.fromtimestamp(moment)
    clock = local.time()
    overnight = closes < opens
    if (opens <= clock or clock < closes) if overnight else (opens <= clock < closes):
        return moment
    day = local.date() + timedelta(days=clock > opens)
    return max(moment, datetime.combine(day, opens).timestamp())
