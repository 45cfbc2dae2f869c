"""Telling the user of a landing, a halt, a long wait and the night, through apprise."""

import time
from datetime import datetime, timedelta

from automaton.errors import AutomatonError
from automaton.forges.delivery_context import Delivery
from automaton.forges.sending import send, service_of
from automaton.loops.config import Notify, config_file, load_config
from automaton.reports.iterations import iteration_facts
from automaton.reports.period import Period
from automaton.reports.spending import describe_spending, spending_of
from automaton.reports.status import status_facts, status_of
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.outbox import Message, Notices
from automaton.store.records import Iteration
from automaton.store.state import load_state
from automaton.store.wording import count_outcomes, subject
from automaton.system.text import counted, duration, fingerprint, one_line

LONG_WAIT = 86400
_MOST_PENDING = 50
_LOOK_BACK = 100
_MOST_DIGESTED = 5000


def notify(delivery: Delivery) -> None:
    settings, outbox = load_config().notify, delivery.outbox
    if not settings.urls:
        outbox.notices = Notices()
        return
    _queue_news(delivery, settings, time.time())
    delivery.save()
    _send_pending(delivery, settings)


def _queue_news(delivery: Delivery, settings: Notify, now: float) -> None:
    loop, notices, state = delivery.loop, delivery.outbox.notices, load_state(delivery.loop)
    news: list[tuple[str, str, str, str]] = []
    recent = history(loop, last=_LOOK_BACK)
    if notices.seen is None:
        _start(notices, recent)
    landed = [entry for entry in recent if entry.outcome == "landed"]
    news += [_landing(loop, e) for e in landed if e.iteration not in notices.announced]
    notices.announced = [entry.iteration or 0 for entry in landed]
    notices.seen = (recent[-1].iteration or 0) if recent else 0
    halt = (state.reason or "It gave no reason.") if state.status == "halted" else None
    if halt and halt != notices.halt:
        onward = "" if "--resume-loop" in halt else f"\nGo on with {loop.command('resume-loop')}."
        news.append(("halt", f"{_name(loop)} halted", one_line(halt, 700) + onward, "failure"))
    notices.halt = halt
    if (since := untold_wait(loop, notices)) and now - since >= LONG_WAIT:
        body = (
            f"For {duration(now - since)} it has waited for {state.waiting_for}. "
            f"After that it goes on by itself.\nMore: {loop.command('status')}"
        )
        news.append(("halt", f"{_name(loop)} is waiting", body, "warning"))
        notices.wait = since
    if notices.digest_due and notices.digest_due <= now and notices.seen > notices.digested:
        news.append(_digest(loop, notices, now))
        notices.digested = notices.seen
    notices.digest_due = (
        next_digest(settings.digest_at, now) if "digest" in settings.events else None
    )
    to = [_alias(url) for url in settings.urls]
    wanted = [
        Message(title, body, kind, [*to])
        for event, title, body, kind in news
        if event in settings.events
    ]
    notices.pending = [*notices.pending, *wanted][-_MOST_PENDING:]


def untold_wait(loop: Loop, notices: Notices) -> float | None:
    """When the loop began to wait, unless the user has been told of that."""
    state = load_state(loop)
    is_news = state.status == "running" and state.waiting_since != notices.wait
    return state.waiting_since if is_news else None


def _start(notices: Notices, recent: list[Iteration]) -> None:
    """What was over before the user gave an address is no news."""
    given = config_file().stat().st_mtime
    old = [e for e in recent if not e.started or e.started.timestamp() + (e.seconds or 0) < given]
    notices.announced = [entry.iteration or 0 for entry in old if entry.outcome == "landed"]
    notices.digested = (old[-1].iteration or 0) if old else 0


def next_digest(clock: str, now: float) -> float:
    hour, minute = map(int, clock.split(":"))
    today = datetime.fromtimestamp(now).replace(hour=hour, minute=minute, second=0, microsecond=0)
    return (today if today.timestamp() > now else today + timedelta(days=1)).timestamp()


def _name(loop: Loop) -> str:
    return f"{loop.name} ({one_line(loop.project.name, 40)})"


def _landing(loop: Loop, entry: Iteration) -> tuple[str, str, str, str]:
    facts = iteration_facts(entry)
    lines = [f"{label}: {facts[label]}" for label in ("Metric", "Tests", "Cost") if label in facts]
    body = [one_line(subject(entry)), *lines, f"See it: {loop.command('show', entry.iteration)}"]
    return (
        "landing",
        f"{_name(loop)} landed iteration {entry.iteration}",
        "\n".join(body),
        "success",
    )


def _digest(loop: Loop, notices: Notices, now: float) -> tuple[str, str, str, str]:
    count = min((notices.seen or 0) - notices.digested, _MOST_DIGESTED)
    entries = [e for e in history(loop, last=count) if (e.iteration or 0) > notices.digested]
    status = status_of(loop, now)
    facts = status_facts(status, now)
    landed = [entry for entry in entries if entry.outcome == "landed"]
    lines = [
        f"{counted(len(entries), 'iteration')}: {count_outcomes(entries)}",
        *(f"Landed {entry.iteration}: {one_line(subject(entry))}" for entry in landed[-5:]),
        *(f"{label}: {facts[label]}" for label in ("Waiting", "Trend") if label in facts),
        f"Cost: {describe_spending(spending_of(loop, Period('night', '', entries)))}",
        *(f"Needs you: {one_line(need, 300)}" for need in status.needs[:3]),
        f"More: {loop.command('report')}",
    ]
    return "digest", f"{_name(loop)} this morning: {status.status}", "\n".join(lines), "info"


def _send_pending(delivery: Delivery, settings: Notify) -> None:
    """Each address has its own backlog, so one that is down repeats nothing at the others."""
    notices, failed = delivery.outbox.notices, []
    urls = {_alias(url): url for url in settings.urls}
    for alias, url in urls.items():
        for message in (message for message in notices.pending if alias in message.to):
            try:
                send(url, message.title, message.body, message.kind, delivery.scope)
            except AutomatonError as error:
                failed.append(error)
                break
            message.to.remove(alias)
            delivery.save()
    notices.pending = [message for message in notices.pending if urls.keys() & message.to]
    if failed:
        raise failed[0]


def _alias(url: str) -> str:
    return f"{service_of(url)} {fingerprint(url, 12)}"
