"""What is known of a loop's schedule without asking the scheduler. Cheap to import."""

import os
import sys
from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.schedulers.cadence import step_minutes
from automaton.system.text import duration

_LATENESS = 300
_LONGEST_TICK = 86400


class Scheduled(store.Stored):
    scheduler: str
    interval: int
    since: float
    variables: dict[str, bytes] = {}
    """What the stub took from the user's terminal."""


def schedule_file(loop: Loop) -> Path:
    return loop.private / "schedule.json"


def scheduled(loop: Loop) -> Scheduled | None:
    return store.read_cache(schedule_file(loop), Scheduled)


def heartbeat_file(loop: Loop) -> Path:
    """Touched each time that the scheduler fires, which is the only portable proof that it does."""
    return loop.private / "heartbeat"


def last_firing(loop: Loop) -> float | None:
    try:
        return heartbeat_file(loop).stat().st_mtime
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
        os.kill(int(heartbeat_file(loop).read_bytes()), 0)
    except (OSError, ValueError, OverflowError):
        return False
    return True


def probe_file(loop: Loop, kind: str) -> Path:
    """What the stub leaves after a probe: findings (json), stderr (log) and the exit code (end)."""
    return loop.private / f"probe.{kind}"


def trouble_file(loop: Loop) -> Path:
    """What the last scheduled tick printed, which it does only if it could not leave a record."""
    return loop.private / "scheduled-error.log"


def scheduled_trouble(loop: Loop) -> str | None:
    path = trouble_file(loop)
    return (path.read_text("utf-8", errors="replace").strip() or None) if path.exists() else None
