"""Whether a loop's ticks come at all: its approval, its status, its unit and its heartbeat."""

from collections.abc import Iterator

from automaton.install.doctor.findings import Finding, advice, fine, problem, warning
from automaton.loops.definition import Definition
from automaton.loops.trust import is_trusted
from automaton.schedulers.schedule import SCHEDULERS, caveats, job_of
from automaton.schedulers.schedule_record import (
    last_firing,
    next_firing,
    overdue,
    scheduled,
    scheduled_trouble,
)
from automaton.store.local import Scheduled
from automaton.store.loop import Loop
from automaton.store.state import load_state
from automaton.system.text import duration, tail

_WHERE_TO_LOOK = {
    "cron": "check that the daemon runs and that /etc/cron.allow and cron.deny admit you",
    "systemd": "read `systemctl --user list-timers` and `journalctl --user -e`",
    "launchd": "allow `sh` under System Settings, General, Login Items",
    "schtasks": "check that you are logged on and that the task is enabled in Task Scheduler",
}


def standing(loop: Loop, definition: Definition) -> Iterator[Finding]:
    state, resume = load_state(loop), loop.command("resume-loop")
    if not is_trusted(loop, definition):
        yield problem(
            "loop",
            "Its definition is not approved, so none of its commands were tried.",
            f"Read and approve it with {loop.command('trust-loop')}.",
        )
    elif state.status == "halted":
        yield problem("loop", f"It has halted: {state.reason}", f"Mend that, then run {resume}.")
    elif state.status == "paused":
        yield warning("loop", "It is paused.", f"Go on with {resume}.")
    else:
        yield fine("loop", f"It is approved and {state.status}.")


def schedule(loop: Loop, definition: Definition, now: float) -> Iterator[Finding]:
    again = f"Run {loop.command('install-schedule')}."
    if not (current := scheduled(loop)):
        yield warning("schedule", "It is not scheduled.", again)
        return
    scheduler = SCHEDULERS[current.scheduler]
    job = job_of(loop, scheduler, current.interval)
    if reason := scheduler.problem():
        remedy = f"Mend that, or run {loop.command('install-schedule', '--scheduler', 'OTHER')}."
        yield problem("schedule", f"{scheduler.name} cannot be used: {reason}.", remedy)
    elif scheduler.switched_off(job):
        yield problem("schedule", f"Its unit has been switched off in {scheduler.name}.", again)
    elif not scheduler.holds(job):
        yield problem("schedule", f"{scheduler.name} no longer has its unit.", again)
    elif not job.stub.is_file():
        yield problem("schedule", f"The stub {job.stub} is gone.", again)
    elif current.interval != definition.schedule.interval_seconds:
        yield warning("schedule", "loop.json has another interval than the unit.", again)
    else:
        yield fine("schedule", f"Every {duration(max(current.interval, 60))}, by {scheduler.name}.")
    for caveat in caveats(loop, scheduler):
        yield advice("schedule", "warning", caveat)
    yield _heartbeat(loop, current, now)
    if trouble := scheduled_trouble(loop):
        detail = f"The last scheduled tick could not work:\n{tail(trouble, 600)}"
        yield problem("heartbeat", detail, f"Mend that. If a program has moved: {again}")


def _heartbeat(loop: Loop, current: Scheduled, now: float) -> Finding:
    if late := overdue(loop, now):
        remedy = f"If the machine was awake, {_WHERE_TO_LOOK[current.scheduler]}."
        return problem("heartbeat", advice("heartbeat", "problem", late).detail, remedy)
    if fired := last_firing(loop):
        return fine("heartbeat", f"{current.scheduler} fired {duration(max(now - fired, 0))} ago.")
    wait = duration(max(next_firing(loop.key, current.interval, now) - now, 1))
    return warning("heartbeat", f"{current.scheduler} has not fired yet.", f"Look again in {wait}.")
