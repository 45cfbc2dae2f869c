"""The facts of a report, gathered once for all of its formats."""

import re
from datetime import datetime, timedelta

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.audit import audit_ref
from automaton.loops.definition import Definition
from automaton.loops.healer_journal import Note, notes
from automaton.loops.loop import Loop
from automaton.loops.outbox import load_outbox
from automaton.loops.records import Comparison, Cost, Iteration, Tests, sum_costs
from automaton.loops.runs import is_going
from automaton.loops.scores import Score, score
from automaton.loops.state import State, load_state
from automaton.loops.tasks import all_tasks
from automaton.loops.waiting import unmerged
from automaton.loops.wording import count_outcomes, describe_outcome, subject, total_cost
from automaton.reports.advice import commands_for, next_step, typed
from automaton.reports.evidence import new_imports
from automaton.reports.period import Period
from automaton.reports.total import Total, total_of
from automaton.reports.trend import Trend, trend_of
from automaton.system.repo import Repo

MOST_DETAILED = 2000
"""A report counts all of its iterations, but lists and draws only this many of the latest."""


class Attempt(Struct):
    slug: str
    issue: int | None
    branch: str | None
    """The ref from which the commit can be reached."""
    result: str
    commit: str | None


class Landing(Struct, kw_only=True):
    iteration: int
    commit: str
    subject: str
    metric: Comparison | None
    tests: Tests | None
    new_imports: list[str]
    reproduce: str | None
    waiting: bool


class Report(Struct, kw_only=True):
    name: str
    project: str
    goal: str
    base: str | None
    direction: str
    period: str
    title: str
    started: datetime | None
    seconds: float
    stopped: str
    iterations: int
    outcomes: str
    total: Total | None
    cost: Cost | None
    cost_in_words: str
    waiting: int
    attempts: list[Attempt]
    landings: list[Landing]
    rollbacks: list[Iteration]
    held: list[Iteration]
    notes: list[Note]
    scores: list[Score]
    next_step: str
    commands: dict[str, str]
    trend: Trend


def build_report(loop: Loop, definition: Definition, period: Period) -> Report:
    repo, state = Repo.containing(loop.project), load_state(loop)
    entries, shown = period.entries, period.entries[-MOST_DETAILED:]
    waiting = {each.commit for each in unmerged(repo, loop, definition.base or "")}
    landings = _landings(loop, repo, shown, waiting)
    held = [entry for entry in shown if entry.outcome == "held"]
    first, last = (entries[0].iteration or 0, entries[-1].iteration or 0) if entries else (1, 0)
    started, seconds = _span(period)
    return Report(
        name=loop.name,
        project=str(loop.project),
        goal=definition.goal,
        base=definition.base,
        direction=definition.metric.direction,
        period=period.kind,
        title=f"{loop.name}: {period.title}",
        started=started,
        seconds=seconds,
        stopped=_why_stopped(period, state),
        iterations=len(entries),
        outcomes=count_outcomes(entries),
        total=total_of(loop, definition, repo, entries),
        cost=sum_costs(entry.cost for entry in entries),
        cost_in_words=total_cost(entries),
        waiting=len(waiting),
        attempts=_attempts(loop, shown),
        landings=landings,
        rollbacks=[entry for entry in shown if entry.outcome == "rolled-back"],
        held=held,
        notes=[note for note in notes(loop) if first <= note.iteration <= last][-5:],
        scores=score(entries, all_tasks(loop)) if entries else [],
        next_step=next_step(loop, definition, state, entries, len(waiting)),
        commands=commands_for(loop, definition, shown, waiting),
        trend=trend_of(shown),
    )


def _span(period: Period) -> tuple[datetime | None, float]:
    if period.run:
        return period.run.started, period.run.seconds
    timed = [(entry.started, entry.seconds or 0) for entry in period.entries if entry.started]
    if not timed:
        return None, 0
    end = timed[-1][0] + timedelta(seconds=timed[-1][1])
    return timed[0][0], max((end - timed[0][0]).total_seconds(), 0)


def _why_stopped(period: Period, state: State) -> str:
    if run := period.run:
        if run.ended:
            return run.detail or f"It stopped: {run.reason}."
        return "It is still going." if is_going(run) else "It was killed."
    return {
        "running": "It has not: the loop is running.",
        "paused": "You paused it.",
        "halted": f"It halted. {state.reason}",
        "done": "The metric reached its target.",
    }[state.status]


def _attempts(loop: Loop, entries: list[Iteration]) -> list[Attempt]:
    """One for each candidate, or for an iteration that never had one."""
    try:
        issues = {key: posted.number for key, posted in load_outbox(loop).github.issues.items()}
    except AutomatonError:
        issues = {}
    rows = []
    for entry in entries:
        number = entry.iteration or 0
        issue = issues.get(f"task {entry.task}") or issues.get(f"run {entry.run}")
        several = entry.candidates if len(entry.candidates) > 1 else []
        best = next((c for c in entry.candidates if c.commit and c.commit == entry.commit), None)
        for other in (candidate for candidate in several if candidate is not best):
            label, verdict = f"{number}.{other.number}", other.verdict
            result = describe_outcome(verdict)
            ref = other.commit and audit_ref(loop, number, other.number)
            result = "passed, not chosen" if verdict.outcome == "landed" else result
            rows.append(Attempt(slug(label, other.summary), issue, ref, result, other.commit))
        if several and not entry.commit:
            continue
        winner = best.number if best else 1
        on_branch = entry.outcome in ("landed", "rolled-back")
        ref = entry.commit and (loop.branch if on_branch else audit_ref(loop, number, winner))
        name = slug(
            f"{number}.{winner}" if several else str(number), entry.summary if entry.commit else ""
        )
        rows.append(Attempt(name, issue, ref, describe_outcome(entry), entry.commit))
    return rows


def slug(label: str, summary: str) -> str:
    words = re.findall(r"[^\W_]+", summary.partition("\n")[0].lower())
    return "-".join([label, *words[:5]])[:36].rstrip("-")


def _landings(loop: Loop, repo: Repo, entries: list[Iteration], waiting: set[str]) -> list[Landing]:
    landed = {e.commit: e for e in entries if e.outcome == "landed" and e.commit}
    imports = new_imports(repo, list(landed))
    return [
        Landing(
            iteration=entry.iteration or 0,
            commit=commit,
            subject=subject(entry),
            metric=entry.metric,
            tests=entry.tests,
            new_imports=imports.get(commit, []),
            reproduce=typed(loop, "remeasure", entry.iteration) if entry.metric else None,
            waiting=commit in waiting,
        )
        for commit, entry in landed.items()
    ]
