"""Where each loop stands. No process is started and little is imported, so it answers at once."""

from datetime import UTC, datetime

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.due import due_at
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Iteration
from automaton.loops.state import load_state
from automaton.loops.trust import is_trusted
from automaton.loops.wording import describe_outcome
from automaton.schedulers.cadence import next_firing
from automaton.schedulers.standing import scheduled, scheduled_trouble
from automaton.system.text import one_line


class LoopStatus(Struct, kw_only=True):
    name: str
    project: str
    status: str
    reason: str | None = None
    next_tick: datetime | None = None
    last_tick: datetime | None = None
    last: Iteration | None = None
    needs: list[str] = []
    """What the user has to do, each with its command."""


def status_of(loop: Loop, now: float) -> LoopStatus:
    status = LoopStatus(name=loop.name, project=str(loop.project), status="halted")
    try:
        state, definition = load_state(loop), load_definition(loop)
    except AutomatonError as error:
        status.reason = str(error)
        return status
    status.status, status.reason = state.status, state.reason
    status.last_tick = _moment(state.last_tick)
    status.last = next(iter(history(loop, last=1)), None)
    if not is_trusted(loop, definition):
        status.needs.append(f"Approve its definition: {loop.command('trust-loop')}.")
    if state.status == "halted":
        status.needs.append(f"Mend the cause, then run {loop.command('resume-loop')}.")
    if trouble := scheduled_trouble(loop):
        status.needs.append(f"The last scheduled tick could not work: {one_line(trouble, 500)}")
    if not (schedule := scheduled(loop)):
        status.needs.append(f"It is not scheduled: {loop.command('install-schedule')}.")
    elif state.status == "running":
        due = due_at(definition, state, now, "scheduled")
        status.next_tick = _moment(next_firing(loop.key, schedule.interval, due))
    return status


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)


def render_status(loops: list[LoopStatus]) -> str:
    if not loops:
        return (
            "No loops yet. In a project, try `automaton --create-loop tidy --from-template lint`."
        )
    return "\n\n".join("\n  ".join(_lines(loop)) for loop in loops)


def _lines(loop: LoopStatus) -> list[str]:
    lines = [f"{loop.name}: {loop.status}", loop.project, *filter(None, [loop.reason])]
    if loop.last:
        lines.append(f"Iteration {loop.last.iteration}: {describe_outcome(loop.last)}")
    if loop.next_tick:
        lines.append(f"Next tick: {loop.next_tick.astimezone():%a %H:%M}")
    return lines + loop.needs
