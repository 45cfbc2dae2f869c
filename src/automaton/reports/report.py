"""The facts of a report, gathered once for all of its formats."""

import re
import shlex
import time
from datetime import datetime, timedelta

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.definition import Definition
from automaton.loops.trust import is_trusted
from automaton.queue.candidate_refs import ROUND, candidate_ref
from automaton.reports.evidence import new_imports
from automaton.reports.period import Period as Period
from automaton.reports.period import run_period as run_period
from automaton.reports.result import Total, gain_of, result_of
from automaton.reports.scores import score
from automaton.reports.spending import all_costs, by_role, describe_spending, spending_of
from automaton.reports.trend import MOST_DETAILED, Trend
from automaton.reports.waiting import Waiting, waiting_commits
from automaton.schedulers.schedule_record import overdue, scheduled
from automaton.store.healing import HealerNote, Score, healer_notes
from automaton.store.loop import Loop
from automaton.store.outbox import OUTBOX
from automaton.store.outcomes import all_held
from automaton.store.records import Behaviour, Comparison, Cost, Iteration, Tests, sum_costs
from automaton.store.repository import open_repository
from automaton.store.runs import is_going
from automaton.store.shared.sharing import SHARING
from automaton.store.state import JOURNAL, State, load_state
from automaton.store.tasks import all_tasks
from automaton.store.wording import count_outcomes, describe_outcome, subject
from automaton.system.git.repo import Repo
from automaton.system.text import counted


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
    replayed: bool = False
    """Whether it has been moved onto other commits since it was measured."""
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
    estimate: Comparison | None
    """What the changes' own gains come to, for as long as the total is not measured."""
    cost: Cost | None
    cost_by_role: dict[str, Cost]
    cost_in_words: str
    waiting: int
    attempts: list[Attempt]
    landings: list[Landing]
    rollbacks: list[Iteration]
    held: list[Iteration]
    notes: list[HealerNote]
    scores: list[Score]
    next_step: str
    measure: str
    """The command that measures the total."""
    commands: dict[str, str]
    trend: Trend


def build_report(loop: Loop, definition: Definition, period: Period) -> Report:
    repo, state = open_repository(loop), load_state(loop)
    result, spending = result_of(loop, definition, period.entries), spending_of(loop, period)
    entries, shown = result.entries, result.entries[-MOST_DETAILED:]
    queue = waiting_commits(loop, definition.base or "")
    waiting = {each.commit for each in queue}
    landings = _landings(loop, repo, shown, waiting)
    held, trend = all_held(loop)[-MOST_DETAILED:], result.trend
    hindrance = _hindrance(loop, definition, state)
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
        stopped=_why_stopped(period, hindrance and hindrance[0]),
        iterations=len(entries),
        outcomes=count_outcomes(entries),
        total=result.total,
        estimate=_estimate(trend, definition),
        cost=sum_costs(all_costs(spending)),
        cost_by_role=by_role(spending),
        cost_in_words=describe_spending(spending),
        waiting=len(waiting),
        attempts=_attempts(loop, shown),
        landings=landings,
        rollbacks=[entry for entry in shown if entry.outcome == "rolled-back"],
        held=held,
        notes=[note for note in healer_notes(loop) if first <= note.iteration <= last][-5:],
        scores=score(entries, all_tasks(loop)) if entries else [],
        next_step=next_step(loop, definition, state, entries, queue, held),
        measure=loop.command("report", "--period", period.kind),
        commands=commands_for(loop, definition, shown, waiting, held),
        trend=trend,
    )


def _estimate(trend: Trend, definition: Definition) -> Comparison | None:
    if not trend.estimated:
        return None
    before, after = trend.levels[0], trend.levels[-1]
    return Comparison(before, after, gain_of(before, after, definition), unit=trend.unit)


def _span(period: Period) -> tuple[datetime | None, float]:
    if period.run:
        return period.run.started, period.run.seconds
    timed = [(entry.started, entry.seconds or 0) for entry in period.entries if entry.started]
    if not timed:
        return None, 0
    end = timed[-1][0] + timedelta(seconds=timed[-1][1])
    return timed[0][0], max((end - timed[0][0]).total_seconds(), 0)


def _hindrance(loop: Loop, definition: Definition, state: State) -> tuple[str, str] | None:
    """What keeps the loop from going on by itself, and the step that ends that."""
    resume = loop.command("resume-loop")
    if state.status == "halted":
        return (
            f"The loop is halted. {state.reason or ''}",
            f"Mend what halted it, then run {resume}.",
        )
    if state.status == "paused":
        return "You paused the loop.", f"Let it go on with {resume}."
    if state.status == "done":
        higher = loop.command("configure-loop", "--set", "metric.target=NUMBER")
        step = f"Set a new target with {higher}, or leave it at that."
        return "The metric has reached its target.", step
    if not is_trusted(loop, definition):
        return "Its definition is not approved.", f"Approve it with {loop.command('trust-loop')}."
    if not scheduled(loop):
        step = f"Schedule it with {loop.command('install-schedule')}."
        return "The loop is not scheduled, so no tick comes by itself.", step
    if overdue(loop, time.time()):
        step = f"Find out why with {loop.command('doctor')}."
        return "The scheduler has stopped firing.", step
    if state.waiting_for:
        step = f"It goes on when it no longer has to wait for {state.waiting_for}."
        return f"The loop waits for {state.waiting_for}.", state.remedy or step
    return None


def _why_stopped(period: Period, hindrance: str | None) -> str:
    if not (run := period.run):
        return hindrance or "It has not: the loop is running."
    if is_going(run):
        return "It is still going."
    ending = (run.detail or f"It stopped: {run.reason}.") if run.ended else "It was killed."
    return f"{ending} {hindrance}" if hindrance else ending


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
            result = "not chosen" if verdict.outcome == "landed" else result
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
            replayed=bool(entry.measured_on),
            waiting=commit in waiting,
        )
        for commit, entry in landed.items()
    ]


def next_step(
    loop: Loop,
    definition: Definition,
    state: State,
    entries: list[Iteration],
    waiting: list[Waiting],
    held: list[Iteration],
) -> str:
    """The one thing that is most worth doing now, and what else keeps the loop from going on."""
    decision = _decision(loop, definition, entries, waiting, held)
    if hindrance := _hindrance(loop, definition, state):
        return f"{decision} {hindrance[1]}" if decision else hindrance[1]
    if decision:
        return decision
    if not any(entry.outcome == "landed" for entry in entries[-definition.limits.stall :]):
        goal = loop.command("configure-loop", "--set", "goal=TEXT")
        return f"Nothing is landing. Tell the agent where to look with {goal}."
    return "All of its work is merged. Leave it running."


def _decision(
    loop: Loop,
    definition: Definition,
    entries: list[Iteration],
    waiting: list[Waiting],
    held: list[Iteration],
) -> str | None:
    if number := next((each.iteration for each in waiting if each.is_revert), None):
        alone = loop.command("apply", "--only", number)
        return f"{definition.base} still has iteration {number}. Merge its revert with {alone}."
    if waiting:
        commits = counted(len(waiting), "commit")
        return f"Merge {commits} into {definition.base} with {loop.command('apply')}."
    if held and (number := held[0].iteration):
        return f"Decide on iteration {number}: read it with {loop.command('show', number)}."
    if not entries:
        return f"Nothing has been tried yet. Start with {loop.command('tick')}."
    if entries[-1].outcome == "failed":
        return f"Find out why it fails with {loop.command('show', entries[-1].iteration)}."
    return None


def commands_for(
    loop: Loop,
    definition: Definition,
    entries: list[Iteration],
    waiting: set[str],
    held: list[Iteration],
) -> dict[str, str]:
    landings = [entry for entry in entries if entry.outcome == "landed" and entry.commit]
    commands = {"Inspect the log": typed(loop, "log")}
    if waiting:
        place = ["-C", str(loop.project)] if loop.has_namesake else []
        refs = loop.store.read(SHARING).branches(loop)
        span = "...".join(refs.get(name, name) for name in (definition.base or "", loop.branch))
        commands["Inspect the diff"] = shlex.join(["git", *place, "diff", span])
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
