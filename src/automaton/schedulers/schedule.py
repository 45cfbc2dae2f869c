"""Putting a loop on a scheduler and taking it off."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from automaton.agents.calls.variables import keep_variables
from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.schedulers.control import Job, Scheduler
from automaton.schedulers.cron import Cron
from automaton.schedulers.launchd import Launchd
from automaton.schedulers.schedule_record import scheduled
from automaton.schedulers.schtasks import Schtasks
from automaton.schedulers.stub import terminal_variables, write_stub
from automaton.schedulers.systemd import Systemd
from automaton.store.local import SCHEDULE, UNITS, VARIABLES, Scheduled, Variables
from automaton.store.loop import Loop
from automaton.store.register import register
from automaton.system.files import locked

SCHEDULERS: dict[str, Scheduler] = {
    scheduler.name: scheduler for scheduler in (Cron(), Systemd(), Launchd(), Schtasks())
}
_BEST_FIRST = {"darwin": ("launchd", "cron"), "win32": ("schtasks",)}
_ELSEWHERE = ("systemd", "cron")
_GUARDED_ON_MACOS = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents")


def native_schedulers() -> list[Scheduler]:
    return [SCHEDULERS[name] for name in _BEST_FIRST.get(sys.platform, _ELSEWHERE)]


def choose_scheduler(loop: Loop, name: str | None) -> Scheduler:
    """The one that is named, else the one that the loop is on, else the best that works here."""
    current = scheduled(loop)
    name = name or (current.scheduler if current else None)
    problems, usable = [], []
    for scheduler in [SCHEDULERS[name]] if name else native_schedulers():
        if problem := scheduler.problem():
            problems.append(problem)
        elif name or not scheduler.caveat():
            return scheduler
        else:
            usable.append(scheduler)
    if usable:
        return usable[0]
    raise AutomatonError(
        f"{loop.name} cannot be scheduled: {'; '.join(problems)}.",
        f"Mend that, then run {loop.command('install-schedule')}, or add another --scheduler.",
    )


def job_of(loop: Loop, scheduler: Scheduler, interval: int) -> Job:
    return Job(loop.key, loop.stub(scheduler.stub_suffix), interval)


def install_schedule(loop: Loop, scheduler: Scheduler, interval: int) -> list[str]:
    """Leave the loop with one unit, on `scheduler`. Returns warnings, each with its remedy."""
    definition = load_definition(loop)
    register(loop)
    with _scheduling(loop):
        warnings = _install(loop, scheduler, interval, terminal_variables())
        warnings += keep_variables(loop, definition)
    return [*warnings, *caveats(loop, scheduler)]


def mend_schedule(loop: Loop) -> None:
    """Rewrite a scheduled loop's stub and unit in this release's way.

    The stub keeps its variables, because an update may be running under another PATH. A unit
    that the user has switched off stays off.
    """
    if not scheduled(loop):
        return
    with _scheduling(loop):
        if current := scheduled(loop):
            kept = {name: os.fsdecode(value) for name, value in current.variables.items()}
            scheduler = SCHEDULERS[current.scheduler]
            variables = kept or terminal_variables()
            write_stub(loop, scheduler.stub_suffix, variables)
            if not scheduler.switched_off(job_of(loop, scheduler, current.interval)):
                _install(loop, scheduler, current.interval, variables)


def uninstall_schedule(loop: Loop) -> bool:
    """Say whether there was a schedule."""
    if not (holders := _holders(loop)):
        return False
    with _scheduling(loop):
        for scheduler in holders:
            _withdraw(loop, scheduler, keep=None)
        for path in (loop.heartbeat, loop.output("scheduled-error")):
            path.unlink(missing_ok=True)
        loop.store.write(VARIABLES, Variables())
        loop.store.write(SCHEDULE, Scheduled())
    return True


def caveats(loop: Loop, scheduler: Scheduler) -> list[str]:
    """Why the loop's ticks may not come, though its unit is in place."""
    found = list(filter(None, [scheduler.caveat()]))
    on_macos = sys.platform == "darwin" or scheduler.name == "launchd"
    for name in _GUARDED_ON_MACOS if on_macos else ():
        if loop.project.is_relative_to(Path.home().resolve() / name):
            found.append(
                f"macOS keeps scheduled jobs out of ~/{name}. Move the project to a folder such as "
                f"~/code, or give /bin/sh Full Disk Access. Check with {loop.command('doctor')}."
            )
    return found


def _scheduling(loop: Loop) -> AbstractContextManager[None]:
    return locked(loop.lock("schedule"))


def _install(
    loop: Loop, scheduler: Scheduler, interval: int, variables: Mapping[str, str]
) -> list[str]:
    before = scheduled(loop)
    staying = SCHEDULERS[before.scheduler] if before else None
    job = job_of(loop, scheduler, interval)
    scheduler.render(job)
    write_stub(loop, scheduler.stub_suffix, variables)
    with loop.store.editing(UNITS) as units:
        units.schedulers = sorted({*units.schedulers, scheduler.name})
    try:
        scheduler.install(job)
    except AutomatonError:
        if scheduler is not staying:
            with suppress(AutomatonError):
                scheduler.remove(job)
            _forget(loop, scheduler, keep=staying)
        raise
    others = [other for other in _holders(loop) if other is not scheduler]
    same = before and (before.scheduler, before.interval) == (scheduler.name, interval)
    since = before.since if before and same else time.time()
    encoded = {name: os.fsencode(value) for name, value in variables.items()}
    if (after := Scheduled(scheduler.name, interval, since, encoded)) != before:
        loop.store.write(SCHEDULE, after)
    warnings = []
    for other in others:
        try:
            _withdraw(loop, other, keep=scheduler)
        except AutomatonError as error:
            warnings.append(f"The old {other.name} unit is still there. {error}")
    return warnings


def _holders(loop: Loop) -> list[Scheduler]:
    names = {*loop.store.read(UNITS).schedulers, (scheduled(loop) or Scheduled()).scheduler}
    return [scheduler for scheduler in SCHEDULERS.values() if scheduler.name in names]


def _withdraw(loop: Loop, scheduler: Scheduler, keep: Scheduler | None) -> None:
    scheduler.remove(job_of(loop, scheduler, interval=0))
    _forget(loop, scheduler, keep)


def _forget(loop: Loop, scheduler: Scheduler, keep: Scheduler | None) -> None:
    if not keep or keep.stub_suffix != scheduler.stub_suffix:
        loop.stub(scheduler.stub_suffix).unlink(missing_ok=True)
    with loop.store.editing(UNITS) as units:
        units.schedulers = [name for name in units.schedulers if name != scheduler.name]
