"""Putting a loop on a scheduler and taking it off."""

import time

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.register import register
from automaton.schedulers.cron import Cron
from automaton.schedulers.protocol import Job, Scheduler
from automaton.schedulers.standing import (
    Scheduled,
    heartbeat_file,
    schedule_file,
    scheduled,
    trouble_file,
)
from automaton.schedulers.stub import stub_file, write_stub

SCHEDULERS: dict[str, Scheduler] = {"cron": Cron()}


def choose_scheduler(loop: Loop, name: str | None) -> Scheduler:
    """The one that is named, else the one that the loop is on, else the best that works here."""
    current = scheduled(loop)
    name = name or (current.scheduler if current else None)
    problems = []
    for scheduler in [SCHEDULERS[name]] if name else SCHEDULERS.values():
        if (problem := scheduler.problem()) is None:
            return scheduler
        problems.append(problem)
    raise AutomatonError(
        f"{loop.name} cannot be scheduled: {'; '.join(problems)}.",
        f"Mend that, then run {loop.command('install-schedule')}.",
    )


def job_of(loop: Loop, interval: int) -> Job:
    return Job(loop.key, stub_file(loop), interval)


def install_schedule(loop: Loop, scheduler: Scheduler, interval: int) -> list[str]:
    """Returns warnings."""
    before = scheduled(loop)
    register(loop)
    write_stub(loop)
    try:
        warnings = scheduler.install(job_of(loop, interval))
    except AutomatonError:
        if not before:
            stub_file(loop).unlink()
        raise
    if not before or (before.scheduler, before.interval) != (scheduler.name, interval):
        store.write(schedule_file(loop), Scheduled(scheduler.name, interval, time.time()))
    return warnings


def uninstall_schedule(loop: Loop) -> bool:
    """Say whether there was a schedule."""
    if not (current := scheduled(loop)):
        return False
    SCHEDULERS[current.scheduler].remove(job_of(loop, current.interval))
    for path in (stub_file(loop), heartbeat_file(loop), trouble_file(loop), schedule_file(loop)):
        path.unlink(missing_ok=True)
    return True
