"""Whether a tick may work: the loop's status, the time, the user's approval and the sandbox."""

import time
from datetime import datetime
from functools import partial

from automaton.agents import agents_key_stores
from automaton.errors import AutomatonError
from automaton.loops import trust
from automaton.loops.definition import Definition
from automaton.loops.due import Trigger, due_at
from automaton.loops.trust import is_trusted, was_ever_approved
from automaton.queue import journal
from automaton.store.loop import Loop
from automaton.store.records import Ended, Failure, Iteration, Skip, Verdict
from automaton.store.repository import open_repository
from automaton.store.state import TIMING, load_state
from automaton.system.sandbox import choose_sandbox
from automaton.system.sandbox.keystores import private_places
from automaton.system.scope import Scope, yield_to_user
from automaton.system.secrets import hold
from automaton.workspaces.context import Context, Log, Say, writable_folders
from automaton.workspaces.shell import confine_filter
from automaton.workspaces.variables import restore_proxies, secret_proxies

LOCKED = Iteration(outcome="skipped", reason="locked", detail="Another tick is running.")


def enter(
    loop: Loop, definition: Definition, trigger: Trigger, scope: Scope, say: Say
) -> Context | Iteration:
    """The context in which the tick works, or the record of why it does not."""
    try:
        if trigger == "scheduled":
            restore_proxies(loop)
            yield_to_user()
        admit(loop, definition, trigger, time.time())
        return open_context(loop, definition, scope, say)
    except Ended as ended:
        return journal.turn_away(loop, definition, ended.verdict)
    except AutomatonError as error:
        return journal.turn_away(loop, definition, Verdict("failed", "setup", str(error)))


def admit(loop: Loop, definition: Definition, trigger: Trigger, now: float) -> None:
    """Raise the reason for which this tick does nothing, if there is one."""
    state, timing = load_state(loop), loop.store.read(TIMING)
    if state.status == "paused":
        raise Skip("paused", f"Go on with {loop.command('resume-loop')}.")
    if state.status != "running":
        raise Skip(state.status, state.reason or "The metric has reached its target.")
    if now < timing.wait_until:
        raise Skip(timing.wait_reason or "not-due", f"It waits until {_clock(timing.wait_until)}.")
    if trigger != "manual" and now < (due := due_at(definition, timing, state.stall, now, trigger)):
        raise Skip("not-due", f"It is due at {_clock(due)}.")
    with loop.store.editing(TIMING) as timing:
        timing.last_tick = now
        if trigger == "scheduled":
            timing.last_scheduled = now
    if not is_trusted(loop, definition):
        cause = (
            "has changed since you approved it"
            if was_ever_approved(loop)
            else "is not approved yet"
        )
        raise Failure(
            "untrusted",
            f"The definition {cause}.\nRead and approve it with {loop.command('trust-loop')}.",
        )


def plan_next(loop: Loop, definition: Definition, now: float) -> None:
    """Note when the next scheduled tick is due, so that earlier ones can leave at once."""
    with loop.store.editing(TIMING) as timing:
        timing.due_at = due_at(definition, timing, load_state(loop).stall, now, "scheduled")


def _clock(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}"


def open_context(loop: Loop, definition: Definition, scope: Scope, say: Say) -> Context:
    sandbox, warning = choose_sandbox(definition.sandbox.mode)
    hold(*secret_proxies().values())
    repo = open_repository(loop)
    hidden = [*agents_key_stores(), *private_places(repo.project)]
    writable = writable_folders(loop.project, definition.sandbox)
    repo.confine = partial(confine_filter, sandbox, hidden, writable)
    log = Log(loop.logs("baseline"), say, [warning] if warning else [])
    digest = trust.digest(loop, definition)
    return Context(loop, definition, digest, repo, sandbox, hidden, scope, log)
