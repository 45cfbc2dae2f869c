"""When a scheduler fires. It fires at least as often as the loop is due; the tick sorts it out."""

import math
import zlib
from datetime import datetime, timedelta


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
