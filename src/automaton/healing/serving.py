"""What the supervisor of a loop is serving, for other processes to see."""

from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.system.files import is_held

PROJECT_VARIABLE = "AUTOMATON_PROJECT"
"""Tells a supervised service, which runs outside its project, where that is."""


class Serving(store.Stored):
    tree: str = ""
    since: float = 0
    """When the service was first started from that tree."""


def service_folder(loop: Loop) -> Path:
    """Not in the cache, which may be deleted at any time: a service keeps data beside its code."""
    return loop.private / "service"


def supervisor_lock(loop: Loop) -> Path:
    return service_folder(loop) / "lock"


def announce(loop: Loop, serving: Serving) -> None:
    store.write(service_folder(loop) / "serving.json", serving)


def now_serving(loop: Loop) -> Serving | None:
    """None unless a supervisor is running."""
    serving = store.read_cache(service_folder(loop) / "serving.json", Serving)
    return serving if serving and is_held(supervisor_lock(loop)) else None
