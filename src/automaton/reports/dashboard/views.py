"""The dashboard's pages."""

import re
from functools import lru_cache
from typing import Any

from flask import Blueprint, abort, current_app, redirect, request, url_for
from flask.typing import ResponseReturnValue

from automaton.errors import AutomatonError
from automaton.loops.loop_json import load_definition
from automaton.reports.dashboard.actions import AT_ONCE, Action, News
from automaton.reports.dashboard.cards import by_urgency, card_of
from automaton.reports.diffs import files_of
from automaton.reports.evidence import find_candidate, log_names, read_log, samples_of
from automaton.reports.formats import as_html
from automaton.reports.iterations import other_facts, trust_facts
from automaton.reports.pages import render_page
from automaton.reports.pages.highlighting import Fold, folds_of
from automaton.reports.period import choose_period
from automaton.reports.report import build_report
from automaton.reports.status import RECENT, queued_rollbacks
from automaton.reports.waiting import waiting_commits
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.outcomes import history_before
from automaton.store.register import known_loops
from automaton.store.repository import open_repository
from automaton.store.state import JOURNAL
from automaton.system.text import tail

views = Blueprint("views", __name__)

_LISTED = 300
_HELD_ON_A_CARD = 5
_LOG_CHARACTERS = 100_000
_PATIENCE_SECONDS = 3
_COMMIT_NAME = re.compile(r"r?\d{1,9}|[0-9a-f]{40,64}")


@views.get("/")
def home() -> str:
    loops = known_loops(current_app.config["PROJECT"])
    cards = by_urgency([card_of(each, RECENT, _HELD_ON_A_CARD) for each in loops])
    return _page("home", "Automaton", cards=cards)


@views.get("/loops/<key>")
def loop(key: str) -> str:
    card = card_of(found := _find(key), _LISTED, _LISTED)
    before = min(max(request.args.get("before", 0, type=int), 0), 2**62)
    entries = history_before(found, before, _LISTED) if before else card.entries
    has_older = len(entries) == _LISTED and history_before(found, entries[0].iteration or 0, 1)
    return _page("loop", found.name, card=card, entries=entries, before=before, older=has_older)


@views.get("/loops/<key>/report")
def report(key: str) -> str:
    found = _find(key)
    facts = build_report(found, load_definition(found), choose_period(found, None))
    return as_html(facts, lambda view, **values: _url(view, key=key, **values))


@views.get("/loops/<key>/<int:number>")
@views.get("/loops/<key>/<int:number>.<int:candidate>")
def iteration(key: str, number: int, candidate: int | None = None) -> str:
    found = _find(key)
    draft = found.store.read(JOURNAL).in_flight
    whole = draft if draft and draft.iteration == number else find_iteration(found, number)
    entry = whole if candidate is None else find_candidate(found, whole, candidate)
    label = str(number) if candidate is None else f"{number}.{candidate}"
    names = log_names(found, number, candidate)
    samples = {name: samples_of(found, number, name) for name in names if "samples" in name}
    pairs = {n: list(zip(s.before, s.after, strict=False)) for n, s in samples.items() if s}
    base = load_definition(found).base or ""
    is_on_branch = entry is whole and entry.commit and entry.outcome in ("landed", "rolled-back")
    waiting = waiting_commits(found, base) if is_on_branch else []
    return _page(
        "iteration",
        f"{found.name} {label}",
        key=key,
        name=found.name,
        base=base,
        label=label,
        entry=entry,
        is_rival=entry is not whole,
        working=entry is draft and found.is_at_work(),
        queued=entry is whole and number in queued_rollbacks(found),
        waiting=next((each for each in waiting if each.iteration == number), None),
        trust=trust_facts(entry),
        facts=other_facts(entry),
        account=entry.summary.partition("\n")[2].strip(),
        candidates=whole.candidates if len(whole.candidates) > 1 else [],
        folds=_folds(found, entry.baseline, entry.commit),
        whole_diff=found.command("show", label),
        samples={name: rows for name, rows in pairs.items() if rows},
        logs={name: tail(read_log(found, number, name), _LOG_CHARACTERS) for name in names},
    )


@lru_cache(maxsize=8)
def _folds(found: Loop, before: str | None, after: str | None) -> list[Fold]:
    """An open page is asked for again every few seconds."""
    return folds_of(files_of(open_repository(found), before, after)) if before and after else []


@views.post("/loops/<key>/<any('pause-loop', 'resume-loop', apply, rollback, drop):verb>")
def act(key: str, verb: str) -> ResponseReturnValue:
    found, number = _find(key), request.args.get("number", type=int)
    shown = request.form.get("shown", "").split()
    is_merge = verb == "apply" and "number" not in request.args
    if is_merge and not (shown and all(map(_COMMIT_NAME.fullmatch, shown))):
        abort(400)
    if not is_merge and (number is None) != (verb in AT_ONCE):
        abort(400)
    name = current_app.config["ACTIONS"].start(action := Action(found, verb, number, shown))
    action.ended.wait(None if verb in AT_ONCE else _PATIENCE_SECONDS)
    if verb in AT_ONCE and action.news().tone == "good":
        came_from = request.referrer or ""
        is_ours = came_from.startswith(request.host_url)
        return redirect(f"{came_from if is_ours else _url('loop', key=key)}#toggle-{key}", 303)
    return redirect(_url("result", name=name), 303)


@views.get("/results/<name>")
def result(name: str) -> str:
    action: Action = current_app.config["ACTIONS"].find(name)
    card = card_of(_find(action.loop.key), RECENT, _HELD_ON_A_CARD)
    news, back = action.news(), _url("loop", key=card.key)
    return _page("message", news.title, news=news, back=back, card=card)


@views.errorhandler(AutomatonError)
@views.errorhandler(OSError)
def problem(error: AutomatonError | OSError) -> ResponseReturnValue:
    news = News("That cannot be shown", str(AutomatonError.of(error)), "bad")
    return _page("message", news.title, news=news, back=_url("home"), card=None), 404


def _find(key: str) -> Loop:
    for known in known_loops(current_app.config["PROJECT"]):
        if known.key == key:
            return known
    raise AutomatonError(
        f"The loop {key.rpartition('-')[0] or key} has been deleted, or never was here.",
        "The home page has the others.",
    )


def _url(view: str, **values: Any) -> str:
    return url_for(f"views.{view}", token=current_app.config["TOKEN"], **values)


def _page(template: str, title: str, **facts: object) -> str:
    return render_page(template, title=title, url=_url, **facts)
