"""Working on a shared loop: in step with its remote, and under its lease."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.due import Trigger, due_at
from automaton.loops.trust import confirmed_destination, is_trusted, require_approval
from automaton.store.loop import Loop
from automaton.store.money import SPENDING
from automaton.store.records import Failure, Skip
from automaton.store.shared.sharing import SHARING, Sharing
from automaton.store.state import POSITION, TIMING, Position, load_state
from automaton.system.scope import request_stop

if TYPE_CHECKING:
    from automaton.store.shared.syncing import Remote

_SHORTEST_LEASE = 10


def remote_of(loop: Loop, definition: Definition) -> "Remote | None":
    """None for a loop that is not shared. It also notes a change of the definition."""
    sharing = loop.store.read(SHARING)
    if not definition.shared:
        if sharing.remote:
            _come_home(loop, sharing)
        return None
    from automaton.store.shared.syncing import Remote

    with loop.store.editing(SHARING) as sharing:
        sharing.remote, sharing.base = definition.land.remote, definition.base or ""
        sharing.lease_seconds = max(definition.limits.iteration_seconds, _SHORTEST_LEASE)
    return Remote(loop)


def _come_home(loop: Loop, sharing: Sharing) -> None:
    """A loop that is no longer shared keeps the changes that wait."""
    from automaton.system.git.project import Project

    project = Project.containing(loop.project)
    if tip := project.resolve(sharing.branches(loop)[loop.branch]):
        project.git("branch", "--force", loop.branch, tip)
        project.git("update-ref", "-d", sharing.branches(loop)[loop.branch])
    with loop.store.transaction():
        loop.store.write(SHARING, Sharing())
        loop.store.write(POSITION, loop.store.read(POSITION) if tip else Position())


@contextmanager
def leased(loop: Loop, definition: Definition, trigger: Trigger | None = None) -> Iterator[None]:
    """Be the only runner of a shared loop, or raise `Leased`. The caller holds the tick's lock.

    For a tick, which has a `trigger`, it raises `Ended` if there is no cause to take the lease.
    """
    if not (remote := remote_of(loop, definition)):
        yield
        return
    if trigger and not is_trusted(loop, definition):
        remedy = f"Read and approve it with {loop.command('trust-loop')}."
        raise Failure("untrusted", f"The definition is not approved here as it stands.\n{remedy}")
    require_approval(loop, definition)
    confirmed_destination(loop, definition)
    remote.pull()
    if trigger == "scheduled":
        _require_work(loop, definition, time.time())
    remote.take_lease()
    is_over = threading.Event()
    keeper = threading.Thread(target=_keep, args=(remote, is_over), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        is_over.set()
        keeper.join()
        with loop.store.editing(SPENDING) as spending:
            spending.promised = {}
        remote.give_back()


def _require_work(loop: Loop, definition: Definition, now: float) -> None:
    state, timing = load_state(loop), loop.store.read(TIMING)
    if state.status == "running" and now < due_at(
        definition, timing, state.stall, now, "scheduled"
    ):
        raise Skip("not-due", "Its last tick, here or on another runner, was too recent.")


def _keep(remote: "Remote", is_over: threading.Event) -> None:
    """Renew the lease for work that outlasts it, such as a run, and end work that has lost it."""
    while not is_over.wait(remote.sharing.lease_seconds / 3):
        with suppress(AutomatonError, OSError):
            remote.save()
        if not remote.sharing.token:
            request_stop(remote.loop.private)
            return
