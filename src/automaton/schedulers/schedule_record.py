"""When a loop's scheduler fires, as far as that is known without asking it. Cheap to import.

It fires at least as often as the loop is due, and the tick sorts it out.
"""

import math
import os
import sys
import zlib
from datetime import datetime, timedelta

from automaton.store.database import Damaged
from automaton.store.local import SCHEDULE, Scheduled
from automaton.store.loop import Loop
from automaton.system.text import duration

_LATENESS = 300
_LONGEST_TICK = 86400


def scheduled(loop: Loop) -> Scheduled | None:
    """A damaged record counts as none, so that the unit can still be removed or made again."""
    try:
        schedule = loop.store.read(SCHEDULE)
    except Damaged:
        return None
    return schedule if schedule.scheduler else None


def last_firing(loop: Loop) -> float | None:
    try:
        return loop.heartbeat.stat().st_mtime
    except FileNotFoundError:
        return None


def overdue(loop: Loop, now: float) -> str | None:
    """If the scheduler has missed a firing: for how long, and what to do."""
    if not (schedule := scheduled(loop)):
        return None
    fired = last_firing(loop)
    silence = now - max(fired or 0, schedule.since)
    if silence <= 60 * step_minutes(schedule.interval) + _LATENESS:
        return None
    # These two wait for a tick to end before they fire again.
    waits = schedule.scheduler in ("systemd", "launchd")
    if waits and silence < _LONGEST_TICK and _stub_still_runs(loop):
        return None
    span = f"for {duration(silence)}" if fired else f"once in {duration(silence)}"
    return (
        f"It is overdue: {schedule.scheduler} has not fired {span}. "
        f"If the machine was awake, find the cause with {loop.command('doctor')}."
    )


def _stub_still_runs(loop: Loop) -> bool:
    if sys.platform == "win32":
        return False
    try:
        os.kill(int(loop.heartbeat.read_bytes()), 0)
    except (OSError, ValueError, OverflowError):
        return False
    return True


def scheduled_trouble(loop: Loop) -> str | None:
    """What the last scheduled tick printed, which it does only if it could leave no record."""
    path = loop.output("scheduled-error")
    return (path.read_text("utf-8", errors="replace").strip() or None) if path.exists() else None


def step_minutes(interval: int) -> int:
    """The longest step that divides both the hour and the interval.

    So a daily loop is woken each hour, which makes up a tick that was missed during sleep.
    """
    return math.gcd(max(1, round(interval / 60)), 60)


def firing_minutes(key: str, interval: int) -> list[int]:
    """The minutes of each hour. They depend on the loop, so that loops do not all start at once."""
    step = step_minutes(interval)
    return list(range(zlib.crc32(key.encode()) % step, 60, step))


def next_firing(key: str, interval: int, after: float) -> float:
    minutes = firing_minutes(key, interval)
    moment = datetime.fromtimestamp(after).astimezone().replace(second=0, microsecond=0)
    while moment.timestamp() < after or moment.minute not in minutes:
        moment += timedelta(minutes=1)
    return moment.timestamp()
