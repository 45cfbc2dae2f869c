"""A change to a loop's definition, as a held iteration: proposed, then made or turned down."""

import json
import time
from collections.abc import Sequence

from msgspec.structs import replace

from automaton.checks.baseline.establishing import establish
from automaton.errors import AutomatonError
from automaton.iteration.admission import open_context
from automaton.iteration.own.recording import write_down
from automaton.loops import trust
from automaton.loops.definition import Definition
from automaton.loops.lifecycle import configure_loop
from automaton.loops.loop_json import Raw, parse_definition, read_raw, with_settings
from automaton.queue.branch import Branch
from automaton.schedulers.schedule import choose_scheduler, install_schedule, uninstall_schedule
from automaton.schedulers.schedule_record import scheduled
from automaton.store import log
from automaton.store.loop import Loop
from automaton.store.records import Ended, Iteration, Outcome, Verdict
from automaton.store.state import JOURNAL, load_state
from automaton.store.upkeep import UNSCHEDULE, Remedy, Setting, save_remedy
from automaton.system.secrets import redact
from automaton.system.text import one_line
from automaton.workspaces.context import Context


def value_of(raw: Raw, key: str) -> object:
    value: object = raw
    for part in key.split("."):
        value = value.get(part) if isinstance(value, dict) else None
    return value


def propose(loop: Loop, remedy: Remedy, account: str, run: str | None = None) -> Iteration:
    with loop.store.transaction():
        record = write_down(loop, Verdict("held", "review", account), run=run)
        remedy.iteration = record.iteration or 0
        save_remedy(loop, remedy)
    return record


def outdated(remedy: Remedy) -> str | None:
    """Why the change can no longer be made as it was proposed."""
    other = remedy.loop
    if not other.definition_file.exists():
        return f"The loop {other.name} is gone."
    raw = read_raw(other.definition_file)
    for key, old, new in ((each.key, each.old, each.new) for each in remedy.settings):
        if key == UNSCHEDULE:
            return None if load_state(other).status == "done" else f"{other.name} has work again."
        if value_of(raw, key) not in (old, new):
            return f"{key} of {other.name} has been changed since."
    return None


def withdraw(loop: Loop, remedy: Remedy, why: str) -> Iteration:
    remedy.stage = "withdrawn"
    return _settle(loop, remedy, "rejected", "conflict", f"It is withdrawn. {why}")


def accept(context: Context, remedy: Remedy, skip_checks: bool) -> Iteration:
    """Make the change. The other loop is approved afterwards only if it was before."""
    loop, other, number = context.loop, remedy.loop, remedy.iteration
    if remedy.stage != "held":
        raise AutomatonError(
            f"Iteration {number} is not held: its outcome is {_record(loop, remedy).outcome}.",
            f"See it with {loop.command('show', number)}.",
        )
    if why := outdated(remedy):
        withdraw(loop, remedy, why)
        raise AutomatonError(
            f"Iteration {number} is withdrawn. {why}",
            "If the cause is still there, a later tick proposes a change again.",
        )
    if not skip_checks and other != loop and any(each.key == "gates" for each in remedy.settings):
        _try_gates(context, remedy)
    _change(other, remedy.settings)
    remedy.stage, remedy.made_at = "made", time.time()
    remedy.made_after = other.store.read(JOURNAL).last_iteration
    return _settle(loop, remedy, "landed", None, "Accepted, and the change is made.")


def refuse(loop: Loop, remedy: Remedy, why: str) -> Iteration:
    """Turn it down or, if it was made, undo it. The same is not proposed for that loop again."""
    words = f"Dropped by the user: {one_line(redact(why))}" if why else "Dropped by the user."
    stage, remedy.stage = remedy.stage, "refused"
    if stage == "held":
        return _settle(loop, remedy, "rejected", "dropped", words)
    if stage not in ("made", "helped", "useless"):
        raise AutomatonError(
            f"Iteration {remedy.iteration} has nothing to take back: its outcome is "
            f"{_record(loop, remedy).outcome}.",
            f"Choose one that is held or has landed, from {loop.command('log')}.",
        )
    if remedy.settings[0].key != UNSCHEDULE and (changed := outdated(remedy)):
        raise AutomatonError(
            f"Iteration {remedy.iteration} cannot be taken back. {changed}",
            f"Set it yourself with {remedy.loop.command('configure-loop', '--set', 'KEY=VALUE')}.",
        )
    _change(remedy.loop, [Setting(each.key, each.new, each.old) for each in remedy.settings])
    return _settle(loop, remedy, "rolled-back", None, f"{words} The change is undone.")


def _record(loop: Loop, remedy: Remedy) -> Iteration:
    return log.find_iteration(loop, remedy.iteration)


def _settle(
    loop: Loop, remedy: Remedy, outcome: Outcome, reason: str | None, news: str
) -> Iteration:
    held = _record(loop, remedy)
    record = replace(held, outcome=outcome, reason=reason, detail=f"{held.detail}\n{news}")
    with loop.store.transaction():
        log.record(loop, record)
        save_remedy(loop, remedy)
    return record


def _words(settings: Sequence[Setting], side: str) -> list[str]:
    return [f"{each.key}={json.dumps(getattr(each, side))}" for each in settings]


def _definition(loop: Loop, settings: Sequence[Setting], side: str) -> Definition:
    raw = with_settings(read_raw(loop.definition_file), _words(settings, side))
    return parse_definition(raw, loop.name, "The definition")


def _change(loop: Loop, settings: Sequence[Setting]) -> None:
    """Repeating this completes what a kill left half done."""
    if settings[0].key == UNSCHEDULE:
        if settings[0].new:
            install_schedule(loop, choose_scheduler(loop, None), settings[0].new)
        else:
            uninstall_schedule(loop)
        return
    was_approved = trust.is_trusted(loop, _definition(loop, settings, "old"))
    definition = configure_loop(loop, _words(settings, "new"))
    if was_approved:
        trust.approve(loop, definition)
    interval = definition.schedule.interval_seconds
    if (schedule := scheduled(loop)) and schedule.interval != interval:
        install_schedule(loop, choose_scheduler(loop, None), interval)


def _try_gates(context: Context, remedy: Remedy) -> None:
    """A gate may need what an earlier one builds, which only a run in the new order shows."""
    other = remedy.loop
    if not trust.is_trusted(other, _definition(other, remedy.settings, "old")):
        return
    definition = _definition(other, remedy.settings, "new")
    with other.locked(wait=10):
        trial = open_context(other, definition, context.scope, context.log.say)
        try:
            establish(trial, Branch.of(trial).latest())
        except Ended as ended:
            raise AutomatonError(
                f"The gates of {other.name} do not pass in the new order, and nothing was changed. "
                f"{ended}",
                "If one needs what another builds, turn the change down with "
                f"{context.loop.command('drop', remedy.iteration)}.",
            ) from None
