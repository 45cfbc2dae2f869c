"""A loop's status in words, for the terminal, the dashboard and the digest."""

import sys
from pathlib import Path

from automaton.loops.loop import Loop
from automaton.loops.records import Comparison, Cost, Iteration
from automaton.loops.wording import (
    describe_cost,
    describe_metric,
    describe_outcome,
    subject,
)
from automaton.reports.layout import Sheet, Styled, clip, tone, width_of
from automaton.reports.status import LoopStatus
from automaton.system.text import counted, duration, one_line

_SPARKLINE = 16


def status_facts(status: LoopStatus, now: float, bars: bool = False) -> dict[str, str]:
    loop = Loop(status.name, Path(status.project))
    facts = {
        "Waiting": _describe_waiting(loop, status),
        "Now": status.working_since
        and f"iteration {status.working_on}, for {duration(now - status.working_since.timestamp())}"
        f": {loop.command('log', '--follow')}",
        "Watching": status.watching
        and status.watched_until
        and f"{status.watching[:10]}, for {_roughly(status.watched_until.timestamp() - now)} more",
        "Trend": _describe_trend(status, bars),
        "Lately": status.recent,
        "Last": status.last and _describe_last(status.last, now),
        "Spent": _describe_spending(status),
        "Next tick": status.next_tick
        and f"{status.next_tick.astimezone():%a %H:%M}, "
        f"in {_roughly(status.next_tick.timestamp() - now)}",
    }
    return {label: text for label, text in facts.items() if text}


def _describe_waiting(loop: Loop, status: LoopStatus) -> str | None:
    if status.waiting is None:
        return None
    if not status.last:
        return f"nothing yet; try {loop.command('tick')}"
    if not status.waiting:
        return "nothing to merge"
    return f"{counted(status.waiting, 'commit')} for {status.base}: {loop.command('apply')}"


def _describe_trend(status: LoopStatus, bars: bool) -> str | None:
    if not status.trend:
        return None
    if len(status.trend) == 1:
        return f"steady at {describe_metric(Comparison(status.trend[0], unit=status.unit))}"
    from automaton.reports.trend import sparkline

    first, last = status.trend[0], status.trend[-1]
    if status.estimated:
        first, last = (float(f"{value:.3g}") for value in (first, last))
    words = describe_metric(Comparison(first, last, status.gain, unit=status.unit))
    if status.estimated:
        words = words.replace("(", "(an estimated ")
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
