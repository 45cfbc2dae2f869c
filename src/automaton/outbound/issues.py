"""An issue for each task, closed with its outcome, and one for each run, with its summary."""

import time
from collections.abc import Callable
from functools import partial

from automaton.errors import AutomatonError
from automaton.loops.log import find_iteration
from automaton.loops.runs import Run, is_going, runs
from automaton.loops.tasks import Task, all_tasks
from automaton.loops.wording import describe_metric, describe_outcome
from automaton.outbound.errand import Errand
from automaton.outbound.github import (
    GitHub,
    Missing,
    content_hash,
    content_of,
    new_posting,
    public_report,
)
from automaton.reports.markup import markdown_block, markdown_text
from automaton.reports.period import run_period
from automaton.reports.report import build_report

# GitHub limits how fast content is made. The rest follows with the next ticks.
_MOST_NEW = 20


def update_issues(errand: Errand) -> None:
    github, loop = GitHub(errand), errand.loop
    record = github.record
    record.since = since = record.since or _opted_in(errand)
    wanted: dict[str, tuple[str, Callable[[], str], str | None]] = {}
    for task in all_tasks(loop):
        ending = {"open": None, "held": None, "done": "completed"}.get(task.status, "not_planned")
        if not ending or f"task {task.id}" in record.issues or _settled_after(errand, task, since):
            title = f"{loop.name}: {task.text.strip().partition(chr(10))[0]}"
            wanted[f"task {task.id}"] = (title, partial(_task_body, errand, task), ending)
    for run in runs(loop):
        if f"run {run.id}" in record.issues or (run.ended or run.started).timestamp() >= since:
            ending = "completed" if run.ended else None
            title = f"{loop.name}: run {run.id}"
            wanted[f"run {run.id}"] = (title, partial(_run_body, errand, run), ending)
    fresh = [key for key in wanted if key not in record.issues]
    for key, (title, body, ending) in wanted.items():
        posted = record.issues.get(key)
        if key not in fresh[_MOST_NEW:] and not (posted and posted.closed and ending):
            _update(github, key, title, body(), ending)
    record.issues = {key: posted for key, posted in record.issues.items() if key in wanted}


def _opted_in(errand: Errand) -> float:
    """What was over before the user approved this destination is not published."""
    confirmation = errand.loop.private / "remote.json"
    return confirmation.stat().st_mtime if confirmation.exists() else time.time()


def _settled_after(errand: Errand, task: Task, moment: float) -> bool:
    try:
        started = find_iteration(errand.loop, max(task.iterations, default=0)).started
    except AutomatonError:
        return False
    return started is not None and started.timestamp() >= moment


def _update(github: GitHub, key: str, title: str, body: str, ending: str | None) -> None:
    errand, issues = github.errand, github.record.issues
    if posted := issues.get(key):
        posted.number = posted.number or github.find_issue(posted)
    else:
        posted = issues[key] = new_posting()
    content = content_of(posted, title, body)
    if not posted.number:
        errand.save()
        errand.say(f"Opening an issue for {key}")
        posted.number = int(github.call("POST", "issues", content)["number"])
        posted.content = content_hash(content)
        errand.save()
    if ending:
        content |= {"state": "closed", "state_reason": ending}
    elif posted.closed:
        content |= {"state": "open"}
    try:
        github.edit("issues", posted, content)
    except Missing:
        # Somebody deleted it, and would not want it back.
        posted.content = content_hash(content)
    posted.closed = bool(ending)
    errand.save()


def _task_body(errand: Errand, task: Task) -> str:
    loop = errand.loop
    lines = [
        f"Task {task.id} of {markdown_text(loop.name)} ({task.source}): **{task.status}**.",
        "",
        markdown_block(task.text),
        "",
    ]
    for number in task.iterations[-10:]:
        try:
            entry = find_iteration(loop, number)
        except AutomatonError:
            continue
        facts = [
            describe_outcome(entry),
            entry.commit if entry.outcome in ("landed", "rolled-back") else None,
            entry.commit and entry.summary.partition("\n")[0],
            describe_metric(entry.metric) if entry.metric else None,
        ]
        lines.append(f"- Iteration {number}: {markdown_text(', '.join(filter(None, facts)))}")
    return "\n".join(lines).rstrip()


def _run_body(errand: Errand, run: Run) -> str:
    if run.ended:
        state = f"The run is over ({run.reason})."
    else:
        state = "The run is going on." if is_going(run) else "The run was cut off."
    report = build_report(errand.loop, errand.definition, run_period(errand.loop, run))
    return f"{state}\n\n{public_report(report)}"
