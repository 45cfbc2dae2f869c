"""The dashboard's pages. A button runs the same command that the user could type."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from flask import Blueprint, abort, current_app, redirect, request, url_for
from flask.typing import ResponseReturnValue

from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.reports.chart import Chart, chart_of
from automaton.reports.evidence import diff_of, log_names, read_log, samples_of
from automaton.reports.formats import as_html
from automaton.reports.iterations import candidate_lines, diff_style, iteration_facts
from automaton.reports.pages import render_page
from automaton.reports.period import choose_period
from automaton.reports.report import build_report
from automaton.reports.result import result_of
from automaton.reports.status import RECENT, LoopStatus, short_path, status_facts, status_of
from automaton.store.log import find_iteration, history
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.register import known_loops
from automaton.store.state import JOURNAL
from automaton.system import process
from automaton.system.process import own_command
from automaton.system.text import tail

views = Blueprint("views", __name__)

_LISTED = 300
_MOST_LISTED = 10_000
_DIFF_LINES = 5000
_LOG_CHARACTERS = 100_000
_ACTION_SECONDS = 3600
_AT_ONCE = ("pause-loop", "resume-loop")


@dataclass(frozen=True)
class Card:
    key: str
    status: LoopStatus
    place: str
    facts: dict[str, str]
    link: Callable[[int], str]
    readable: bool = False
    goal: str = ""
    chart: Chart | None = None


@views.get("/")
def home() -> str:
    cards = [_card(each, RECENT)[0] for each in known_loops(current_app.config["PROJECT"])]
    return _page("home", "Automaton", cards=cards)


@views.get("/loops/<key>")
def loop(key: str) -> str:
    last = min(max(request.args.get("last", _LISTED, type=int), 1), _MOST_LISTED)
    card, entries = _card(_find(key), last)
    cut = len(entries) == last < _MOST_LISTED and entries[0].iteration != 1
    return _page("loop", card.status.name, card=card, entries=entries, more=cut and 4 * last)


@views.get("/loops/<key>/report")
def report(key: str) -> str:
    found = _find(key)
    return as_html(build_report(found, load_definition(found), choose_period(found, None)))


@views.get("/loops/<key>/<int:number>")
def iteration(key: str, number: int) -> str:
    found = _find(key)
    draft = found.store.read(JOURNAL).in_flight
    entry = draft if draft and draft.iteration == number else find_iteration(found, number)
    names = log_names(found, number)
    lines = diff_of(found, entry).split("\n")[:-1]
    if len(lines) > _DIFF_LINES:
        lines[_DIFF_LINES:] = [f"... The rest is in {found.command('show', number)}."]
    samples = {name: samples_of(found, number, name) for name in names if "samples" in name}
    pairs = {n: list(zip(s.before, s.after, strict=False)) for n, s in samples.items() if s}
    return _page(
        "iteration",
        f"{found.name} {number}",
        key=key,
        name=found.name,
        entry=entry,
        working=entry is draft and found.is_at_work(),
        facts=iteration_facts(entry),
        account=entry.summary.partition("\n")[2].strip(),
        candidates=candidate_lines(entry),
        diff=[(line, diff_style(line)) for line in lines],
        samples={name: rows for name, rows in pairs.items() if rows},
        logs={name: tail(read_log(found, number, name), _LOG_CHARACTERS) for name in names},
    )


@views.post("/loops/<key>/<any('pause-loop', 'resume-loop', apply, rollback, drop):action>")
def act(key: str, action: str) -> ResponseReturnValue:
    found, number = _find(key), request.args.get("number", type=int)
    if number is None and ("number" in request.args or action in ("rollback", "drop")):
        abort(400)
    arguments = [f"--{action}", found.name, "--project", str(found.project)]
    result = process.run(
        [*own_command(), *arguments, *([] if number is None else ["--", str(number)])],
        env={name: value for name, value in os.environ.items() if name != "COLUMNS"},
        timeout=_ACTION_SECONDS,
    )
    back = _url("loop", key=key)
    if result.ok and action in _AT_ONCE:
        came_from = request.referrer or ""
        return redirect(came_from if came_from.startswith(request.host_url) else back, 303)
    title, text = ("Done", result.out) if result.ok else ("That did not work", result.err)
    page = _page("message", title, ok=result.ok, text=tail(text, 4000), back=back)
    return page, 200 if result.ok else 409


@views.errorhandler(AutomatonError)
@views.errorhandler(OSError)
def problem(error: AutomatonError | OSError) -> ResponseReturnValue:
    text = str(AutomatonError.of(error))
    return _page("message", "That cannot be shown", ok=False, text=text, back=_url("home")), 404


def _find(key: str) -> Loop:
    for known in known_loops(current_app.config["PROJECT"]):
        if known.key == key:
            return known
    raise AutomatonError("There is no such loop.", "It may have been deleted.")


def _card(found: Loop, last: int) -> tuple[Card, list[Iteration]]:
    now = time.time()
    status = status_of(found, now)
    card = partial(
        Card,
        found.key,
        status,
        short_path(status.project),
        status_facts(status, now),
        lambda number: _url("iteration", key=found.key, number=number),
    )
    # The status already says what is wrong with a loop that cannot be read.
    with suppress(AutomatonError, OSError):
        definition, entries = load_definition(found), history(found, last)
        chart = chart_of(result_of(found, definition, entries).trend, definition.metric.direction)
        return card(True, definition.goal, chart), entries
    return card(), []


def _url(view: str, **values: Any) -> str:
    return url_for(f"views.{view}", token=current_app.config["TOKEN"], **values)


def _page(template: str, title: str, **facts: object) -> str:
    return render_page(template, title=title, url=_url, **facts)
