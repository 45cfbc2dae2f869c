"""Where each loop stands. No process is started and little is imported, so it answers at once."""

import math
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.due import due_at
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import is_trusted
from automaton.queue.unmerged import is_full
from automaton.reports.layout import Sheet, Styled, clip, tone, width_of
from automaton.reports.result import gain_of, result_of
from automaton.reports.trend import sparkline
from automaton.reports.waiting import waiting_commits
from automaton.schedulers.schedule_record import next_firing, overdue, scheduled, scheduled_trouble
from automaton.store.builds import builds_size
from automaton.store.doubts import DOUBTS, describe_doubts
from automaton.store.healing import HARM, WATCH
from automaton.store.local import UPGRADED
from automaton.store.log import history, logged
from automaton.store.loop import Loop
from automaton.store.money import spent_today
from automaton.store.outbox import OUTBOX
from automaton.store.outcomes import all_held
from automaton.store.records import Comparison, Cost, Iteration
from automaton.store.shared.sharing import SHARING
from automaton.store.state import JOURNAL, TIMING, State, load_state
from automaton.store.waits import ROOM
from automaton.store.wording import (
    count_outcomes,
    describe_cost,
    describe_metric,
    describe_outcome,
    subject,
)
from automaton.system.text import counted, duration, listing, one_line

RECENT = 100
"""How many of the latest iterations the trend covers."""


class LoopStatus(Struct, kw_only=True):
    name: str
    project: str
    status: str
    reason: str | None = None
    waiting_for: str | None = None
    """What keeps a running loop from its work. It goes on by itself once that has come."""
    waiting_since: datetime | None = None
    next_tick: datetime | None = None
    last_tick: datetime | None = None
    base: str | None = None
    waiting: int | None = None
    """How many of the loop's commits the base branch lacks."""
    held: list[int] = []
    reverts: list[int] = []
    """The iterations that are rolled back, and whose change the base branch still has."""
    queued_rollbacks: list[int] = []
    looked_at: str | None = None
    """What the latest tick looked at, if it found nothing to do."""
    working_on: int | None = None
    working_since: datetime | None = None
    watching: str | None = None
    watched_until: datetime | None = None
    recent: str | None = None
    trend: list[float] = []
    """The metric without the recent changes that stand, and then with each of them."""
    trend_since: int | None = None
    """Set if earlier landings are left out, because they cannot be told from later commits."""
    gain: float | None = None
    estimated: bool = False
    """The trend is worked out from the changes' own gains, and not measured from end to end."""
    noisy: bool = False
    unit: str | None = None
    spent_today: Cost | None = None
    unpriced_calls: int = 0
    usd_per_day: float | None = None
    last: Iteration | None = None
    doubtful_tests: dict[str, list[str]] = {}
    """The tests that are `flaky`, `failing` on the base, or `renamed` on each run."""
    build_cache_bytes: int = 0
    """The size of the build cache that the project's loops share."""
    shared: str | None = None
    """The remote in which the loop lives."""
    leased_until: datetime | None = None
    """Set while another runner is at work on a shared loop."""
    pull_requests: list[int] = []
    """The numbers of those that are open."""
    needs: list[str] = []
    """What the user has to do, each with its command."""


def status_of(loop: Loop, now: float, last: int = RECENT) -> LoopStatus:
    """Never raises for a damaged loop: the others still have to be shown."""
    status = LoopStatus(name=loop.name, project=str(loop.project), status="halted")
    try:
        state, definition = load_state(loop), load_definition(loop)
    except (AutomatonError, OSError) as error:
        status.reason = str(AutomatonError.of(error))
        return status
    status.status, status.reason, status.base = state.status, state.reason, definition.base
    status.looked_at = state.looked_at
    parts: tuple[Callable[[LoopStatus, Loop, Definition, State, float], None], ...]
    parts = (
        _standing,
        _schedule,
        partial(_work, most=last),
        _waiting,
        _decisions,
        _money,
        _deliveries,
    )
    for part in parts:
        try:
            part(status, loop, definition, state, now)
        except (AutomatonError, OSError) as error:
            status.needs.append(str(AutomatonError.of(error)))
    status.needs = list(dict.fromkeys(status.needs))
    return status


def _standing(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    timing = loop.store.read(TIMING)
    status.needs += [found.words for found in loop.store.read(UPGRADED).damage if found.stands()]
    status.build_cache_bytes = builds_size(loop.project)
    status.last_tick = _moment(timing.last_tick)
    if state.status == "halted" and "--resume-loop" not in (state.reason or ""):
        status.needs.append(f"Mend the cause, then run {loop.command('resume-loop')}.")
    if not is_trusted(loop, definition):
        status.needs.append(f"Approve its definition: {loop.command('trust-loop')}.")
    sharing = loop.store.read(SHARING)
    status.shared = definition.land.remote if definition.shared else None
    if (lease := sharing.lease) and lease.token != sharing.token and now < lease.until:
        status.leased_until = _moment(lease.until)
    elif (draft := loop.store.read(JOURNAL).in_flight) and draft.started:
        if loop.is_at_work():
            status.working_on, status.working_since = draft.iteration, draft.started
        # Its tick may have ended well since the state was read.
        elif loop.store.read(JOURNAL).in_flight == draft:
            status.needs.append(
                f"Iteration {draft.iteration} was cut off. "
                f"The next tick clears up after it: {loop.command('tick')}."
            )
    if now < (watch := loop.store.read(WATCH)).until:
        status.watching, status.watched_until = watch.commit, _moment(watch.until)
    if state.status == "running" and now < timing.wait_until:
        wait = duration(timing.wait_until - now)
        status.reason = status.reason or f"It waits for {wait} ({timing.wait_reason})."


def _schedule(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    if trouble := scheduled_trouble(loop):
        status.needs.append(f"The last scheduled tick could not work: {one_line(trouble, 500)}")
    if state.status != "running":
        return
    if not (schedule := scheduled(loop)):
        # Another machine may run a shared loop.
        if not definition.shared:
            status.needs.append(f"It is not scheduled: {loop.command('install-schedule')}.")
        return
    due = due_at(definition, loop.store.read(TIMING), state.stall, now, "scheduled")
    status.next_tick = _moment(next_firing(loop.key, schedule.interval, due))
    if late := overdue(loop, now):
        status.needs.append(late)


def _work(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float, most: int
) -> None:
    if not (entries := history(loop, last=most)):
        return
    status.last = last = entries[-1]
    if last.outcome == "failed" and last.reason != "untrusted" and state.status != "halted":
        status.needs.append(
            f"Iteration {last.iteration} failed: {one_line(last.detail or '', 600)}"
        )
    result = result_of(loop, definition, entries)
    status.recent = count_outcomes(result.entries)
    if len(entries) == most:
        status.recent += f" in the last {most}"
    status.last, trend = result.entries[-1], result.trend
    status.trend, status.unit, status.estimated = trend.levels, trend.unit, trend.estimated
    status.noisy = trend.noise is not None
    status.trend_since = result.total.since_iteration if result.total else None
    if trend.levels:
        status.gain = gain_of(trend.levels[0], trend.levels[-1], definition)


def _decisions(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    status.held = [entry.iteration or 0 for entry in all_held(loop)]
    status.queued_rollbacks = queued_rollbacks(loop)
    status.needs += decisions(loop, status)


def queued_rollbacks(loop: Loop) -> list[int]:
    asked = (logged(loop, number) for number in sorted(loop.store.read(HARM).why))
    return [entry.iteration or 0 for entry in asked if entry and entry.outcome == "landed"]


def decisions(loop: Loop, status: LoopStatus) -> list[str]:
    """Those of its needs for which the dashboard has buttons."""
    needs = [
        f"Iteration {number} is rolled back, but {status.base} still has its change. "
        f"Merge the revert with {loop.command('apply', '--only', number)}."
        for number in status.reverts
    ]
    if status.held:
        first, numbers = status.held[0], listing([str(number) for number in status.held])
        needs.append(
            f"Held for you: {numbers}. Read {loop.command('show', first)}, then "
            f"{loop.command('apply', first)} or {loop.command('drop', first)}."
        )
    return needs


def _waiting(
    status: LoopStatus, loop: Loop, definition: Definition, state: State, now: float
) -> None:
    if definition.base:
        waiting = waiting_commits(loop, definition.base) if status.last else []
        status.waiting = len(waiting)
        status.reverts = [each.iteration or 0 for each in waiting if each.is_revert]
    has_room = state.waiting_for == ROOM and not is_full(loop, definition)
    if state.status == "running" and not has_room:
        status.waiting_for, status.waiting_since = state.waiting_for, _moment(state.waiting_since)
        status.needs += [state.remedy] if state.waiting_for and state.remedy else []
    status.doubtful_tests = loop.store.read(DOUBTS).named()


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
    outbox = loop.store.read(OUTBOX)
    status.needs += outbox.troubles.values()
    posted = [each.posted for each in outbox.github.requests.values() if not each.merged_as]
    status.pull_requests = [p.number for p in (outbox.github.pull, *posted) if p and p.number]


def _moment(seconds: float | None) -> datetime | None:
    try:
        return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)
    except (OverflowError, ValueError):
        return None


_SPARKLINE = 16


def status_facts(status: LoopStatus, now: float, bars: bool = False) -> dict[str, str]:
    loop = Loop(status.name, Path(status.project))
    facts = {
        "Waiting": _describe_waiting(loop, status),
        "In review": listing([f"pull request {number}" for number in status.pull_requests]),
        "Shared": status.shared
        and f"in {status.shared}" + ", where another runner is at work" * bool(status.leased_until),
        "Waits for": status.waiting_since
        and f"{status.waiting_for}, for {_roughly(now - status.waiting_since.timestamp())} now",
        "Tests": "; ".join(describe_doubts(status.doubtful_tests)),
        "Now": status.working_since
        and f"iteration {status.working_on}, for {duration(now - status.working_since.timestamp())}"
        f": {loop.command('log', '--follow')}",
        "Watching": status.watching
        and status.watched_until
        and f"{status.watching[:10]}, for {_roughly(status.watched_until.timestamp() - now)} more",
        "Queued": status.queued_rollbacks
        and f"the rollback of iteration {listing([*map(str, status.queued_rollbacks)])}",
        "Looked at": status.looked_at and one_line(status.looked_at, 600),
        "Trend": _describe_trend(status, bars),
        "Lately": status.recent,
        "Last": status.last and _describe_last(status.last, now),
        "Spent": _describe_spending(status),
        "Builds": f"{math.ceil(status.build_cache_bytes / 1e6):,} MB in the cache"
        if status.build_cache_bytes
        else None,
        "Next tick": status.next_tick
        and f"{status.next_tick.astimezone():%a %H:%M}, "
        f"in {_roughly(status.next_tick.timestamp() - now)}",
    }
    return {label: text for label, text in facts.items() if text}


def _describe_waiting(loop: Loop, status: LoopStatus) -> str | None:
    if status.waiting is None:
        return None
    if not (status.last or status.looked_at):
        return f"nothing yet; try {loop.command('tick')}"
    if not status.waiting:
        return "nothing to merge"
    return f"{counted(status.waiting, 'commit')} for {status.base}: {loop.command('apply')}"


def _describe_trend(status: LoopStatus, bars: bool) -> str | None:
    if not status.trend:
        return None
    if len(status.trend) == 1:
        return f"steady at {describe_metric(Comparison(status.trend[0], unit=status.unit))}"
    first, last = status.trend[0], status.trend[-1]
    if status.noisy:
        first, last = (float(f"{value:.3g}") for value in (first, last))
    words = describe_metric(Comparison(first, last, status.gain, unit=status.unit))
    if status.estimated:
        words = words.replace("(", "(an estimated ", 1) if status.gain else f"about {words}"
    if status.trend_since:
        words += f", since iteration {status.trend_since}"
    return f"{sparkline(status.trend, _SPARKLINE)}  {words}" if bars else words


def _describe_last(entry: Iteration, now: float) -> str:
    when = f", {_roughly(now - entry.started.timestamp())} ago" if entry.started else ""
    what = "" if entry.outcome == "failed" else one_line(subject(entry), 100)
    return f"iteration {entry.iteration} {describe_outcome(entry)}{when}" + (what and f": {what}")


def _describe_spending(status: LoopStatus) -> str | None:
    if not (spent := status.spent_today):
        return None
    unknown = f"{counted(status.unpriced_calls, 'call')} of unknown cost"
    if spent.usd is None:
        return f"{unknown} today" + (f", {spent.tokens:,} tokens" if spent.tokens else "")
    if not (spent.usd or spent.tokens or status.unpriced_calls):
        return "nothing today"
    cap = "" if status.usd_per_day is None else f" of ${status.usd_per_day:,.2f}"
    words = f"{describe_cost(Cost(spent.usd))}{cap} today"
    return f"{words}, and {unknown}" if status.unpriced_calls else words


def _roughly(seconds: float) -> str:
    return duration(seconds // 60 * 60 if seconds >= 60 else max(seconds, 0))


def short_path(path: str) -> str:
    place, home = Path(path), Path.home()
    return str("~" / place.relative_to(home)) if place.is_relative_to(home) else path


def render_status(loops: list[LoopStatus], now: float) -> Styled:
    sheet = Sheet(label_width=11)
    bars = (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    if not loops:
        first = "`automaton --create-loop tidy --from-template lint`"
        sheet.text(f"No loops yet. In a project, try {first}.")
    for index, status in enumerate(loops):
        if index:
            sheet.line()
        _heading(sheet, status)
        if status.reason:
            sheet.text(status.reason, indent=2, style="bad" if status.status == "halted" else "")
        for label, text in status_facts(status, now, bars).items():
            sheet.fact(label, clip(text, 2 * sheet.width - 30) if label == "Last" else text)
        for need in status.needs:
            sheet.fact("Needs you", need, label_style="warn")
    return sheet.done()


def _heading(sheet: Sheet, status: LoopStatus) -> None:
    title = ((f"{status.name}: ", "bold"), (status.status, tone(status.status)))
    place = short_path(status.project).replace("\n", " ")
    if width_of(f"{status.name}: {status.status}  {place}") <= sheet.width:
        sheet.line(*title, (f"  {place}", "dim"))
    else:
        sheet.line(*title)
        sheet.line((f"  {place}", "dim"))
