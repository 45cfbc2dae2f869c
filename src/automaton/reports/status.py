"""Where each loop stands. No process is started and little is imported, so it answers at once."""

from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.budget import spent_today
from automaton.loops.definition import Definition
from automaton.loops.due import due_at
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Cost, Iteration
from automaton.loops.state import State, load_state
from automaton.loops.trust import is_trusted
from automaton.loops.waiting import count_unmerged
from automaton.loops.watching import Watching, watch_file
from automaton.loops.wording import count_outcomes
from automaton.schedulers.cadence import next_firing
from automaton.schedulers.standing import overdue, scheduled, scheduled_trouble
from automaton.system.text import duration, listing, one_line

RECENT = 100
"""How many of the latest iterations the trend and the list of held ones cover."""


class LoopStatus(Struct, kw_only=True):
    name: str
    project: str
    status: str
    reason: str | None = None
    next_tick: datetime | None = None
    last_tick: datetime | None = None
    base: str | None = None
    waiting: int | None = None
    """How many of the loop's commits the base branch lacks."""
    held: list[int] = []
    working_on: int | None = None
    working_since: datetime | None = None
    watching: str | None = None
    watched_until: datetime | None = None
    recent: str | None = None
    trend: list[float] = []
    """The metric as each recent landing left it, after the value that it started from."""
    gain: float | None = None
    estimated: bool = False
    """The trend multiplies noisy gains, which overstates them."""
    unit: str | None = None
    spent_today: Cost | None = None
    unpriced_calls: int = 0
    usd_per_day: float | None = None
    last: Iteration | None = None
    needs: list[str] = []
    """What the user has to do, each with its command."""


def status_of(loop: Loop, now: float) -> LoopStatus:
    """Never raises for a damaged loop: the others still have to be shown."""
    status = LoopStatus(name=loop.name, project=str(loop.project), status="halted")
    try:
        state, definition = load_state(loop), load_definition(loop)
    except (AutomatonError, OSError) as error:
        status.reason = str(AutomatonError.of(error))
        return status
    status.status, status.reason, status.base = state.status, state.reason, definition.base
    parts: tuple[Callable[[LoopStatus, Loop, Definition, State, float], None], ...]
    parts = (_standing, _schedule, _work, _waiting, _money, _deliveries)
    for part in parts:
        try:
            part(status, loop, definition, state, now)
        except (AutomatonError, OSError) as error:
            status.needs.append(str(AutomatonError.of(error)))
    return status


def _standing(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    status.last_tick = _moment(state.last_tick)
    if state.status == "halted" and "--resume-loop" not in (state.reason or ""):
        status.needs.append(f"Mend the cause, then run {loop.command('resume-loop')}.")
    if not is_trusted(loop, definition):
        status.needs.append(f"Approve its definition: {loop.command('trust-loop')}.")
    if (draft := state.in_flight) and draft.started:
        if loop.is_at_work():
            status.working_on, status.working_since = draft.iteration, draft.started
        # Its tick may have ended well since the state was read.
        elif load_state(loop).in_flight == draft:
            status.needs.append(
                f"Iteration {draft.iteration} was cut off. "
                f"The next tick clears up after it: {loop.command('tick')}."
            )
    if (watch := store.read_cache(watch_file(loop), Watching)) and now < watch.until:
        status.watching, status.watched_until = watch.commit, _moment(watch.until)
    if state.status == "running" and now < state.wait_until:
        wait = duration(state.wait_until - now)
        status.reason = status.reason or f"It waits for {wait} ({state.wait_reason})."


def _schedule(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    if trouble := scheduled_trouble(loop):
        status.needs.append(f"The last scheduled tick could not work: {one_line(trouble, 500)}")
    if state.status != "running":
        return
    if not (schedule := scheduled(loop)):
        status.needs.append(f"It is not scheduled: {loop.command('install-schedule')}.")
        return
    due = due_at(definition, state, now, "scheduled")
    status.next_tick = _moment(next_firing(loop.key, schedule.interval, due))
    if late := overdue(loop, now):
        status.needs.append(late)


def _work(status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float) -> None:
    if not (entries := history(loop, last=RECENT)):
        return
    status.last = last = entries[-1]
    status.recent = count_outcomes(entries)
    if len(entries) == RECENT:
        status.recent += f" in the last {RECENT}"
    status.held = [entry.iteration or 0 for entry in entries if entry.outcome == "held"]
    if status.held:
        first, numbers = status.held[0], listing([str(number) for number in status.held])
        status.needs.append(
            f"Held for you: {numbers}. Read {loop.command('show', first)}, then "
            f"{loop.command('apply', first)} or {loop.command('drop', first)}."
        )
    if last.outcome == "failed" and last.reason != "untrusted" and state.status != "halted":
        status.needs.append(
            f"Iteration {last.iteration} failed: {one_line(last.detail or '', 600)}"
        )
    if any(entry.metric for entry in entries):
        from automaton.reports.trend import trend_of

        trend = trend_of(entries)
        values = [value for _, value in trend.line]
        status.trend = [v for i, v in enumerate(values) if not i or v != values[i - 1]]
        status.unit, status.estimated = trend.unit, trend.noise is not None
        if values[0]:
            status.gain = (values[-1] - values[0]) * definition.metric.sign / abs(values[0])


def _waiting(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    if definition.base:
        status.waiting = count_unmerged(loop, definition.base) if status.last else 0


def _money(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    spent = spent_today(loop, now)
    status.unpriced_calls = spent.unknown_calls
    priced = spent.calls > spent.unknown_calls or not spent.calls
    status.spent_today = Cost(spent.usd if priced else None, spent.tokens)
    status.usd_per_day = definition.limits.usd_per_day


def _deliveries(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    if (loop.folder / "outbox.json").exists():
        from automaton.loops.outbox import load_outbox

        status.needs += load_outbox(loop).troubles.values()


def _moment(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)
    except (OverflowError, ValueError):
        return None
