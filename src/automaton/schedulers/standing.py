"""What is known of a loop's schedule without asking the scheduler. Cheap to import."""

from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop


class Scheduled(store.Stored):
    scheduler: str
    interval: int
    since: float


def schedule_file(loop: Loop) -> Path:
    return loop.private / "schedule.json"


def scheduled(loop: Loop) -> Scheduled | None:
    return store.read_cache(schedule_file(loop), Scheduled)


def heartbeat_file(loop: Loop) -> Path:
    """Touched each time that the scheduler fires, which is the only portable proof that it does."""
    return loop.private / "heartbeat"


def trouble_file(loop: Loop) -> Path:
    """What the last scheduled tick printed, which it does only if it could not leave a record."""
    return loop.private / "scheduled-error.log"


def scheduled_trouble(loop: Loop) -> str | None:
    path = trouble_file(loop)
    return (path.read_text(errors="replace").strip() or None) if path.exists() else None
