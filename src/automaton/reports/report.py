"""The facts of a report, gathered once for all of its formats."""

import re
import shlex
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.queue.candidate_refs import ROUND, candidate_ref
from automaton.queue.unmerged import unmerged
from automaton.reports.evidence import new_imports
from automaton.reports.scores import score
from automaton.reports.total import Total, total_of
from automaton.reports.trend import Trend, trend_of
from automaton.store.healing import HealerNote, Score, healer_notes
from automaton.store.log import history, of_run, since
from automaton.store.loop import Loop
from automaton.store.outbox import OUTBOX
from automaton.store.records import Behaviour, Comparison, Cost, Iteration, Tests, sum_costs
from automaton.store.repository import open_repository
from automaton.store.runs import Run, is_going, last_run
from automaton.store.state import JOURNAL, State, load_state
from automaton.store.tasks import all_tasks
from automaton.store.wording import count_outcomes, describe_outcome, subject, total_cost
from automaton.system.git.repo import Repo
from automaton.system.text import counted

Kind = Literal["run", "night", "all"]
_NIGHT = timedelta(hours=24)


class Period(Struct):
    kind: Kind
    title: str
    entries: list[Iteration]
    run: Run | None = None


def choose_period(loop: Loop, kind: Kind | None) -> Period:
    """Without a `kind`: the last run if nothing has happened since, else the last night."""
    if kind == "all":
        return Period("all", "the whole loop", history(loop))
    latest = next(iter(history(loop, last=1)), None)
    run = last_run(loop)
    if kind == "run" and not run:
        raise AutomatonError(
            f"{loop.name} has had no run.",
            f"Start one with {loop.command('run')}, or report with --period night.",
        )
    if run and (kind == "run" or (kind is None and (not latest or latest.run == run.id))):
        return run_period(loop, run)
    if not latest or not latest.started:
        return Period("night", "the last night", [latest] if latest else [])
    start = latest.started - _NIGHT
    entries = [e for e in since(loop, start.timestamp()) if not e.started or e.started >= start]
    return Period("night", "the last night", entries)


def run_period(loop: Loop, run: Run) -> Period:
    return Period("run", f"run {run.id}", of_run(loop, run), run)


MOST_DETAILED = 2000
"""A report counts all of its iterations, but lists and draws only this many of the latest."""


class Attempt(Struct):
    slug: str
    issue: int | None
    branch: str | None
    """The project's ref for the commit, while it has one."""
    result: str
    commit: str | None


class Landing(Struct, kw_only=True):
    iteration: int
    commit: str
    subject: str
    metric: Comparison | None
    tests: Tests | None
    behaviour: Behaviour | None = None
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
    notes: list[HealerNote]
    scores: list[Score]
    next_step: str
    commands: dict[str, str]
    trend: Trend


def build_report(loop: Loop, definition: Definition, period: Period) -> Report:
    repo, state = open_repository(loop), load_state(loop)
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
        notes=[note for note in healer_notes(loop) if first <= note.iteration <= last][-5:],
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
        issues = {
            key: posted.number for key, posted in loop.store.read(OUTBOX).github.issues.items()
        }
    except AutomatonError:
        issues = {}
    rows, latest = [], loop.store.read(JOURNAL).last_iteration

    def ref_of(number: int, label: int) -> str | None:
        return candidate_ref(loop, number, label) if number > latest - ROUND else None

    for entry in entries:
        number = entry.iteration or 0
        issue = issues.get(f"task {entry.task}") or issues.get(f"run {entry.run}")
        several = entry.candidates if len(entry.candidates) > 1 else []
        best = next((c for c in entry.candidates if c.commit and c.commit == entry.commit), None)
        for other in (candidate for candidate in several if candidate is not best):
            label, verdict = f"{number}.{other.number}", other.verdict
            result = describe_outcome(verdict)
            ref = other.commit and ref_of(number, other.number)
            result = "passed, not chosen" if verdict.outcome == "landed" else result
            rows.append(Attempt(slug(label, other.summary), issue, ref, result, other.commit))
        if several and not entry.commit:
            continue
        winner = best.number if best else 1
        on_branch = entry.outcome in ("landed", "rolled-back")
        ref = entry.commit and (loop.branch if on_branch else ref_of(number, winner))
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
            behaviour=entry.behaviour,
            new_imports=imports.get(commit, []),
            reproduce=typed(loop, "remeasure", entry.iteration) if entry.metric else None,
            waiting=commit in waiting,
        )
        for commit, entry in landed.items()
    ]


def next_step(
    loop: Loop, definition: Definition, state: State, entries: list[Iteration], waiting: int
) -> str:
    """The one thing that is most worth doing now."""
    held = [entry.iteration for entry in entries if entry.outcome == "held"]
    if waiting:
        commits = counted(waiting, "commit")
        return f"Merge {commits} into {definition.base} with {loop.command('apply')}."
    if state.status == "halted":
        return f"Mend what halted the loop, then run {loop.command('resume-loop')}."
    if held:
        return f"Decide on iteration {held[0]}: read it with {loop.command('show', held[0])}."
    if not entries:
        return f"Nothing has been tried yet. Start with {loop.command('tick')}."
    if entries[-1].outcome == "failed":
        return f"Find out why it fails with {loop.command('show', entries[-1].iteration)}."
    if state.status == "done":
        higher = loop.command("configure-loop", "--set", "metric.target=NUMBER")
        return f"Set a new target with {higher}, or leave it at that."
    if state.status == "paused":
        return f"Let it go on with {loop.command('resume-loop')}."
    if not any(entry.outcome == "landed" for entry in entries[-definition.limits.stall :]):
        goal = loop.command("configure-loop", "--set", "goal=TEXT")
        return f"Nothing is landing. Tell the agent where to look with {goal}."
    return "All of its work is merged. Leave it running."


def commands_for(
    loop: Loop, definition: Definition, entries: list[Iteration], waiting: set[str]
) -> dict[str, str]:
    landings = [entry for entry in entries if entry.outcome == "landed"]
    held = [entry for entry in entries if entry.outcome == "held"]
    commands = {"Inspect the log": typed(loop, "log")}
    if waiting:
        commands["Inspect the diff"] = shlex.join(
            ["git", "diff", f"{definition.base}...{loop.branch}"]
        )
        commands["Keep all"] = typed(loop, "apply")
        commands["Keep as one"] = typed(loop, "apply", "--squash")
    if open_ones := [landing.iteration for landing in landings if landing.commit in waiting]:
        commands["Keep some"] = typed(loop, "apply", "--only", open_ones[0])
    if held:
        commands["Keep a held one"] = typed(loop, "apply", held[0].iteration)
    if landings:
        commands["Undo one"] = typed(loop, "rollback", landings[-1].iteration)
    return commands


def typed(loop: Loop, verb: str, *arguments: object) -> str:
    return loop.command(verb, *arguments).strip("`")
