"""The watch: `watch.command`, run again and again on what landed.

What has to be watched is whatever landed beyond the last commit that was cleared. That is noted
before an iteration starts, so no kill lets a landing slip through, and `--apply N` is covered too.
"""

import time

from automaton.healing.harm import awaiting_rollback, demand_rollback, undo_harm
from automaton.loops.definition import Definition
from automaton.queue.branch import Branch
from automaton.store.healing import WATCH, Watching, now_serving
from automaton.store.log import newest_first
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import change_status
from automaton.system.process import Result
from automaton.system.scope import Scope
from automaton.system.text import duration, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT, prepare
from automaton.workspaces.shell import Shell

_RELOAD_SECONDS = 120
_START_SECONDS = 10
_POLL_SECONDS = 0.25


def keep_watch(context: Context) -> Iteration | None:
    """Watch what has landed and is not cleared yet. Returns the last rollback, if it makes any."""
    rolled_back = undo_harm(context)
    if not context.definition.watch.command:
        with context.loop.store.editing(WATCH) as watching:
            watching.cleared, watching.commit, watching.until = "", None, 0
        return rolled_back
    while landing := _unwatched(context):
        _watch(context, landing)
        rolled_back = undo_harm(context) or rolled_back
    return rolled_back


def _unwatched(context: Context) -> Iteration | None:
    """The newest landing that is not cleared. If there is none, the whole branch is."""
    loop, repo = context.loop, context.repo
    tip = repo.tip(loop.branch) or repo.tip(Branch.of(context).base)
    known = loop.store.read(WATCH)
    if not tip or known.cleared == tip:
        return None
    if known.cleared and repo.resolve(known.cleared):
        beyond = set(repo.ask("rev-list", f"{known.cleared}..{tip}").split())
        # Landings are logged in the branch's order, so all before a cleared one are cleared too.
        latest = next((entry for entry in newest_first(loop) if entry.outcome == "landed"), None)
        if latest and latest.commit in beyond:
            return latest
    loop.store.write(WATCH, Watching(cleared=tip))
    return None


def _watch(context: Context, landing: Iteration) -> None:
    """Ends with the branch cleared, or with a rollback demanded."""
    assert landing.commit and landing.iteration
    loop, settings = context.loop, context.definition.watch
    context = context.logging_to(loop.logs(landing.iteration))
    until = _begin(context.loop, context.definition, landing.commit)
    left = duration(max(0, until - time.time()))
    context.log.say(f"Watching iteration {landing.iteration} for {left}: {settings.command}")
    shell = prepare(context, CANDIDATE_SLOT, landing.commit)
    while not awaiting_rollback(loop):
        result = _run_once(context, shell, landing)
        if not result.ok and not awaiting_rollback(loop):
            _count_failure(context, landing.iteration, result)
        # A watch ends only on a run that passes, so a late harm cannot run out the clock.
        elif result.ok and time.time() >= until:
            _clear(context, landing)
            return
        pause = time.time() + settings.interval_seconds
        _pause(context.loop, context.scope, min(until, pause) if result.ok else pause)


def _count_failure(context: Context, number: int, result: Result) -> None:
    settings = context.definition.watch
    with context.loop.store.editing(WATCH) as watching:
        watching.failures += 1
        if watching.failures >= settings.failures:
            times = f"failed {watching.failures} times, and last " * (watching.failures > 1)
            why = f"The watch `{one_line(settings.command or '')}` {times}{result.explain()}"
            demand_rollback(context.loop, number, why)


def _begin(loop: Loop, definition: Definition, commit: str) -> float:
    """When this watch ends. One that is taken up again runs out its time, and at least once."""
    latest = time.time() + 60 * definition.watch.minutes
    with loop.store.editing(WATCH) as watching:
        watching.until = min(watching.until, latest) if watching.commit == commit else latest
        watching.failures = watching.failures if watching.commit == commit else 0
        watching.commit = commit
    # A loop that is done has no further tick, which could finish the watch after a kill.
    change_status(loop, "done", "running")
    return watching.until


def _clear(context: Context, landing: Iteration) -> None:
    assert landing.commit
    context.loop.store.write(WATCH, Watching(cleared=landing.commit))
    context.log.write("watch.log", "The watch has ended, and found no harm.")
    if context.definition.metric.has_reached(landing.metric.after if landing.metric else None):
        change_status(context.loop, "running", "done")


def _run_once(context: Context, shell: Shell, landing: Iteration) -> Result:
    """A supervised service first has to take the change, and may fail while it starts."""
    settings = context.definition.watch
    assert settings.command
    ready = _await_reload(context)
    while True:
        result = shell.run(
            settings.command,
            timeout=settings.timeout_seconds,
            network=settings.network,
            env={"AUTOMATON_ITERATION": str(landing.iteration)},
            until=lambda: bool(awaiting_rollback(context.loop)),
        )
        context.log.command("watch.log", settings.command, result)
        if result.ok or time.time() >= ready or awaiting_rollback(context.loop):
            return result
        _pause(context.loop, context.scope, time.time() + 1)


def _await_reload(context: Context) -> float:
    """The time by which the supervised service, if there is one, should be answering."""
    loop, give_up = context.loop, time.time() + _RELOAD_SECONDS
    while (serving := now_serving(loop)) and time.time() < give_up and not awaiting_rollback(loop):
        if serving.tree == context.repo.tree(Branch.of(context).latest()):
            return min(serving.since, time.time()) + _START_SECONDS
        context.scope.sleep(_POLL_SECONDS)
    return 0


def _pause(loop: Loop, scope: Scope, until: float) -> None:
    """Harm that somebody else has found does not wait for the next run."""
    while time.time() < until and not awaiting_rollback(loop):
        scope.sleep(min(_POLL_SECONDS, until - time.time()))
