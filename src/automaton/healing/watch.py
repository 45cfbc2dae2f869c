"""The watch: `watch.command`, run again and again on what landed.

What has to be watched is whatever landed beyond the last commit that was cleared. That is noted
before an iteration starts, so no kill lets a landing slip through, and `--apply N` is covered too.
"""

import time

from automaton.healing.harm import awaiting_rollback, demand_rollback, undo_harm
from automaton.healing.serving import now_serving
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.log import newest_first
from automaton.loops.records import Iteration
from automaton.loops.state import editing_state
from automaton.loops.tally import reached
from automaton.loops.watching import Watching, watch_file
from automaton.loops.workspaces import CANDIDATE_SLOT, prepare
from automaton.system.process import Result
from automaton.system.shell import Shell
from automaton.system.text import duration, one_line

_RELOAD_SECONDS = 120
_START_SECONDS = 10
_POLL_SECONDS = 0.25


def keep_watch(context: Context) -> Iteration | None:
    """Watch what has landed and is not cleared yet. Returns the last rollback, if it makes any."""
    rolled_back = undo_harm(context)
    if not context.definition.watch.command:
        watch_file(context.loop).unlink(missing_ok=True)
        return rolled_back
    while landing := _unwatched(context):
        _watch(context, landing)
        rolled_back = undo_harm(context) or rolled_back
    return rolled_back


def _unwatched(context: Context) -> Iteration | None:
    """The newest landing that is not cleared. If there is none, the whole branch is."""
    loop, repo = context.loop, context.repo
    tip = repo.tip(loop.branch) or repo.tip(context.base)
    known = store.read_cache(watch_file(loop), Watching)
    if not tip or (known and known.cleared == tip):
        return None
    if known and repo.resolve(known.cleared):
        beyond = set(repo.ask("rev-list", f"{known.cleared}..{tip}").split())
        # Landings are logged in the branch's order, so all before a cleared one are cleared too.
        latest = next((entry for entry in newest_first(loop) if entry.outcome == "landed"), None)
        if latest and latest.commit in beyond:
            return latest
    store.write(watch_file(loop), Watching(cleared=tip))
    return None


def _watch(context: Context, landing: Iteration) -> None:
    """Ends with the branch cleared, or with a rollback demanded."""
    assert landing.commit and landing.iteration
    loop, settings = context.loop, context.definition.watch
    context = context.logging_to(loop.logs(landing.iteration))
    until = _begin(context, landing.commit)
    left = duration(max(0, until - time.time()))
    context.say(f"Watching iteration {landing.iteration} for {left}: {settings.command}")
    shell = prepare(context, CANDIDATE_SLOT, landing.commit)
    while not awaiting_rollback(loop):
        result = _run_once(context, shell, landing)
        if not result.ok and not awaiting_rollback(loop):
            why = f"The watch `{one_line(settings.command or '')}` {result.explain()}"
            demand_rollback(loop, landing.iteration, why)
        elif result.ok and time.time() >= until:
            _clear(context, landing)
            return
        _pause(context, min(until, time.time() + settings.interval_seconds))


def _begin(context: Context, commit: str) -> float:
    """When this watch ends. One that is taken up again runs out its time, and at least once."""
    latest = time.time() + 60 * context.definition.watch.minutes
    with store.editing(watch_file(context.loop), Watching) as watching:
        watching.until = min(watching.until, latest) if watching.commit == commit else latest
        watching.commit = commit
    # A loop that is done has no further tick, which could finish the watch after a kill.
    with editing_state(context.loop) as state:
        if state.status == "done":
            state.status = "running"
    return watching.until


def _clear(context: Context, landing: Iteration) -> None:
    assert landing.commit
    store.write(watch_file(context.loop), Watching(cleared=landing.commit))
    context.write_log("watch.log", "The watch has ended, and found no harm.")
    with editing_state(context.loop) as state:
        value = landing.metric.after if landing.metric else None
        if state.status == "running" and reached(context.definition, value):
            state.status = "done"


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
        context.log_command("watch.log", settings.command, result)
        if result.ok or time.time() >= ready or awaiting_rollback(context.loop):
            return result
        _pause(context, time.time() + 1)


def _await_reload(context: Context) -> float:
    """The time by which the supervised service, if there is one, should be answering."""
    loop, give_up = context.loop, time.time() + _RELOAD_SECONDS
    while (serving := now_serving(loop)) and time.time() < give_up and not awaiting_rollback(loop):
        if serving.tree == context.repo.tree(f"refs/heads/{loop.branch}"):
            return min(serving.since, time.time()) + _START_SECONDS
        context.scope.sleep(_POLL_SECONDS)
    return 0


def _pause(context: Context, until: float) -> None:
    """Harm that somebody else has found does not wait for the next run."""
    while time.time() < until and not awaiting_rollback(context.loop):
        context.scope.sleep(min(_POLL_SECONDS, until - time.time()))
