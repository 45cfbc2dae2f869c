"""Sending out what the user has opted in to. Nothing here can fail a tick."""

import time
from collections.abc import Callable
from contextlib import suppress

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.forges.delivery_context import Delivery
from automaton.loops.config import load_config
from automaton.loops.definition import Definition
from automaton.loops.trust import is_trusted, sends_out
from automaton.store.loop import Loop
from automaton.store.outbox import OUTBOX, Outbox
from automaton.store.state import TIMING
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.system.text import one_line
from automaton.workspaces.context import Say

RETRY_SECONDS = 600
_ALLOWED_SECONDS = 300


def deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> None:
    """Bring the outside up to date with the loop. What fails is tried again by a later tick.

    The caller holds the tick's lock.
    """
    wake = None
    try:
        settings = load_config().notify
        # Without its record, GitHub would get every issue again. A damaged one raises.
        if settings.urls or sends_out(definition) or loop.store.read(OUTBOX) != Outbox():
            with scope.limited(_ALLOWED_SECONDS):
                wake = _deliver(loop, definition, scope, say)
    except (AutomatonError, OSError) as error:
        say(f"Nothing was sent out. {error}")
    except (Interrupted, OutOfTime):
        wake = time.time() + RETRY_SECONDS
    # A scheduled tick that has nothing else to do still comes here after that time.
    with suppress(AutomatonError), loop.store.editing(TIMING) as timing:
        timing.deliver_at = wake


def _deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> float | None:
    """Returns when there is more to send."""
    from automaton.forges import issues, notifications, pull_request, push

    outbox = loop.store.read(OUTBOX)
    land, trusted = definition.land, sends_out(definition) and is_trusted(loop, definition)
    delivery = Delivery(loop, definition, scope, say, outbox)
    steps: dict[str, tuple[bool, Callable[[Delivery], None]]] = {
        "Reading the pull request": (trusted and land.pull_request, pull_request.heed_closing),
        "Pushing": (trusted and (land.push or land.pull_request), push.push_branch),
        "The issues": (trusted and land.issues, issues.update_issues),
        "The pull request": (trusted and land.pull_request, pull_request.update_pull_request),
        "Notifying": (True, notifications.notify),
    }
    for name, (wanted, step) in steps.items():
        outbox.troubles.pop(name, None)
        if wanted and (trouble := _trouble_with(step, delivery)):
            outbox.troubles[name] = f"{name} has to wait, and is tried again. {trouble}"
            say(outbox.troubles[name])
    loop.store.write(OUTBOX, outbox)
    retry = time.time() + RETRY_SECONDS if outbox.troubles else None
    since = load_config().notify.urls and notifications.untold_wait(loop, outbox.notices)
    long_wait = since + notifications.LONG_WAIT if since else None
    return min(filter(None, (retry, long_wait, outbox.notices.digest_due)), default=None)


def _trouble_with(step: Callable[[Delivery], None], delivery: Delivery) -> str | None:
    try:
        step(delivery)
    except AutomatonError as error:
        return redact(f"{one_line(error.cause, 500)} {error.remedy}")
    except OutOfTime:
        return "It took too long."
    except Exception as error:
        # Whatever a server answers, the tick's own work is done and has to be reported.
        return redact(one_line(f"{type(error).__name__}: {error}", 500))
    return None
