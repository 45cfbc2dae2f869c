"""The tick that a repeated failure triggers.

Whoever reports must not wait for it, so a process of its own waits for quiet and then runs the
command. That process is this module, and there is at most one for each loop.
"""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.due import due_at
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import is_trusted
from automaton.store.healing import FAILURES, Ledger
from automaton.store.loop import Loop
from automaton.store.state import JOURNAL, TIMING, load_state
from automaton.store.tasks import all_tasks
from automaton.system.files import is_held, locked, write_atomic
from automaton.system.process import own_command

RETRY_SECONDS = 30
_PATIENCE = 6
"""Failures that never pause put the tick off for this many times `failures.quiet_seconds`."""
_MOST_TICKS = 40
_TICK_SECONDS = 24 * 3600


def claim(ledger: Ledger, now: float, urgent: bool) -> bool:
    """Whether this report is the one, of very many, that sees to the tick."""
    if urgent or not ledger.last_trigger <= now < ledger.last_trigger + RETRY_SECONDS:
        ledger.last_trigger = now
        return True
    return False


def arm(loop: Loop, definition: Definition) -> None:
    """Start the waiting process, if a tick would have a failure to work on after the quiet."""
    soon = time.time() + definition.failures.quiet_seconds
    if _is_wanted(loop, definition, soon) and not is_held(loop.lock("trigger")):
        from automaton.system.process import detach

        detach([sys.executable, "-P", "-m", __name__, loop.name, str(loop.project)])


def _is_wanted(loop: Loop, definition: Definition, when: float) -> bool:
    if not definition.failures.trigger or not any(
        task.source == "failure" and task.status == "open" for task in all_tasks(loop)
    ):
        return False
    state, timing = load_state(loop), loop.store.read(TIMING)
    if state.status != "running" or due_at(definition, timing, state.stall, when, "failure") > when:
        return False
    return (
        bool(definition.agent.name)
        and not definition.agent.is_free
        and is_trusted(loop, definition)
    )


def _await_quiet(loop: Loop, seconds: float) -> None:
    give_up = time.monotonic() + _PATIENCE * seconds
    while (
        time.monotonic() < give_up
        and time.time() < loop.store.read(FAILURES).last_counted + seconds
    ):
        time.sleep(0.1)


def _serve(loop: Loop) -> None:
    """Tick for as long as that is allowed and gets somewhere: a task may need another try.

    Another tick may hold the lock for a while, as it does during a watch.
    """
    from automaton.system import process

    command = [*own_command(), "--tick", loop.name, "--project", str(loop.project), "--triggered"]
    for _ in range(_MOST_TICKS):
        _await_quiet(loop, load_definition(loop).failures.quiet_seconds)
        if not _is_wanted(loop, load_definition(loop), time.time()):
            return
        before = loop.store.read(JOURNAL).last_iteration
        result = process.run(
            [*command, "--json"], cwd=loop.project, timeout=_TICK_SECONDS, limit=2**16
        )
        if loop.definition_file.exists():
            write_atomic(loop.output("triggered"), result.stdout + result.stderr)
        if result.ok and json.loads(result.out)["reason"] == "locked":
            time.sleep(RETRY_SECONDS)
        elif not result.ok or loop.store.read(JOURNAL).last_iteration == before:
            return


if __name__ == "__main__":
    # Another one is at it, or the loop is gone or damaged, which `--status` says.
    with suppress(AutomatonError, OSError):
        triggered = Loop(sys.argv[1], Path(sys.argv[2]))
        with locked(triggered.lock("trigger"), wait=1):
            _serve(triggered)
