"""Sending out what the user has opted in to. Nothing here can fail a tick."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.loops.config import load_config
from automaton.loops.context import Say
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.outbox import Outbox, load_outbox, save_outbox
from automaton.loops.remote import sends_out
from automaton.loops.store import Damaged
from automaton.loops.trust import is_trusted
from automaton.outbound.errand import Errand
from automaton.system.files import locked
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.system.text import one_line

RETRY_SECONDS = 600
_ALLOWED_SECONDS = 300


def deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> None:
    """Bring the outside up to date with the loop. What fails is tried again by a later tick."""
    try:
        settings = load_config().notify
        if settings.urls or sends_out(definition) or (loop.folder / "outbox.json").exists():
            with locked(loop.private / "outbox.lock", wait=5), scope.limited(_ALLOWED_SECONDS):
                _deliver(loop, definition, scope, say)
    except (AutomatonError, OSError) as error:
        say(f"Nothing was sent out. {error}")
    except (Interrupted, OutOfTime):
        _wake_at(loop, time.time() + RETRY_SECONDS)


def _deliver(loop: Loop, definition: Definition, scope: Scope, say: Say) -> None:
    from automaton.outbound import issues, notifications, pull_request, push

    try:
        outbox = load_outbox(loop)
    except Damaged as error:
        # Without its record, GitHub would get every issue again. That is the user's to decide.
        say(f"Nothing was sent out. {error}")
        return
    land, trusted = definition.land, sends_out(definition) and is_trusted(loop, definition)
    errand = Errand(loop, definition, scope, say, outbox)
    steps: dict[str, tuple[bool, Callable[[Errand], None]]] = {
        "Pushing": (trusted and (land.push or land.pull_request), push.push_branch),
        "The issues": (trusted and land.issues, issues.update_issues),
        "The pull request": (trusted and land.pull_request, pull_request.update_pull_request),
        "Notifying": (True, notifications.notify),
    }
    for name, (wanted, step) in steps.items():
        outbox.troubles.pop(name, None)
        if wanted and (trouble := _trouble_with(step, errand)):
            outbox.troubles[name] = f"{name} has to wait, and is tried again. {trouble}"
            say(outbox.troubles[name])
    save_outbox(loop, outbox)
    _plan_wake(loop, outbox)


def _trouble_with(step: Callable[[Errand], None], errand: Errand) -> str | None:
    try:
        step(errand)
    except AutomatonError as error:
        return redact(f"{one_line(error.cause, 500)} {error.remedy}")
    except OutOfTime:
        return "It took too long."
    except Exception as error:
        # Whatever a server answers, the tick's own work is done and has to be reported.
        return redact(one_line(f"{type(error).__name__}: {error}", 500))
    return None


def _plan_wake(loop: Loop, outbox: Outbox) -> None:
    retry = time.time() + RETRY_SECONDS if outbox.troubles else None
    _wake_at(loop, min(filter(None, (retry, outbox.notices.digest_due)), default=None))


def _wake_at(loop: Loop, moment: float | None) -> None:
    """A scheduled tick that has nothing else to do still comes here after this file's time."""
    path = loop.folder / ".outbound-due"
    with suppress(OSError):
        if moment is None:
            path.unlink(missing_ok=True)
        else:
            path.touch()
            os.utime(path, (moment, moment))
