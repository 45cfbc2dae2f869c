"""Sending out what the user has opted in to. Nothing here can fail a tick."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.forges.delivery_context import Delivery
from automaton.loops.config import load_config
from automaton.loops.definition import Definition
from automaton.loops.trust import is_trusted, sends_out
from automaton.store.loop import Loop
from automaton.store.outbox import OUTBOX, Outbox
from automaton.store.records import Ended
from automaton.store.state import TIMING
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.system.text import one_line
from automaton.workspaces.context import Say

RETRY_SECONDS = 600
_ALLOWED_SECONDS = 300
_OFFERING = "Offering the changes"


def deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> None:
    """Bring the outside up to date with the loop. What fails is tried again by a later tick.

    The caller holds the tick's lock.
    """
    wake = None
    try:
        settings = load_config().notify
        # Without its record, GitHub would get every issue again. A damaged one raises.
        if settings.urls or sends_out(definition) or loop.store.read(OUTBOX) != Outbox():
            wake = _deliver(loop, definition, scope, say)
    except (AutomatonError, OSError) as error:
        say(f"Nothing was sent out. {error}")
    except (Interrupted, OutOfTime):
        wake = time.time() + RETRY_SECONDS
    # A scheduled tick that has nothing else to do still comes here after that time.
    with suppress(AutomatonError), loop.store.editing(TIMING) as timing:
        timing.deliver_at = wake


def listen(loop: Loop, definition: Definition, scope: Scope, say: Say) -> None:
    """Read the forge before an iteration, so that it works on what people have asked for."""
    land = definition.land
    if not (land.label or land.pull_request == "each"):
        return
    from automaton.forges import labelled
    from automaton.forges.requests import hearing

    steps = {
        "Reading the pull requests": (land.pull_request == "each", hearing.hear),
        "Reading the issues": (bool(land.label), labelled.take_labelled),
    }
    with suppress(AutomatonError, OSError, Interrupted):
        _take(steps, Delivery(loop, definition, scope, say, loop.store.read(OUTBOX)))


def _deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> float | None:
    """Returns when there is more to send."""
    from automaton.forges import issues, notifications, pull_request, push
    from automaton.forges.requests import offering

    outbox = loop.store.read(OUTBOX)
    land, trusted = definition.land, sends_out(definition) and is_trusted(loop, definition)
    rolling, each = land.pull_request is True, land.pull_request == "each"
    pushes = land.push or rolling or (definition.shared and not each and land.mode != "merge")
    steps = {
        "Reading the pull request": (trusted and rolling, pull_request.heed_closing),
        "Pushing": (trusted and pushes, push.push_branch),
        "The issues": (trusted and land.issues, issues.update_issues),
        "The pull request": (trusted and rolling, pull_request.update_pull_request),
        _OFFERING: (trusted and each, offering.offer),
        "Notifying": (True, notifications.notify),
    }
    if not each:
        outbox.troubles.pop("Reading the pull requests", None)
    if not land.label:
        outbox.troubles.pop("Reading the issues", None)
    _take(steps, Delivery(loop, definition, scope, say, outbox))
    retry = time.time() + RETRY_SECONDS if outbox.troubles else None
    since = load_config().notify.urls and notifications.untold_wait(loop, outbox.notices)
    long_wait = since + notifications.LONG_WAIT if since else None
    return min(filter(None, (retry, long_wait, outbox.notices.digest_due)), default=None)


def _take(steps: Mapping[str, tuple[bool, Callable[[Delivery], None]]], delivery: Delivery) -> None:
    troubles = delivery.outbox.troubles
    for name, (wanted, step) in steps.items():
        troubles.pop(name, None)
        gating = delivery.definition.limits.iteration_seconds if name == _OFFERING else 0
        with delivery.scope.limited(_ALLOWED_SECONDS + gating):
            if wanted and (trouble := _trouble_with(step, delivery)):
                troubles[name] = f"{name} has to wait, and is tried again. {trouble}"
                delivery.say(troubles[name])
    delivery.save()


def _trouble_with(step: Callable[[Delivery], None], delivery: Delivery) -> str | None:
    try:
        step(delivery)
    except AutomatonError as error:
        return redact(f"{one_line(error.cause, 500)} {error.remedy}")
    except Ended as ended:
        return redact(one_line(str(ended), 500))
    except OutOfTime:
        return "It took too long."
    except Exception as error:
        # Whatever a server answers, the tick's own work is done and has to be reported.
        return redact(one_line(f"{type(error).__name__}: {error}", 500))
    return None
