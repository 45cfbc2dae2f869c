"""An issue for each task, closed with its outcome, and one for each run, with its summary."""

import time
from collections.abc import Callable
from functools import partial

from automaton.errors import AutomatonError
from automaton.forges.delivery_context import Delivery
from automaton.forges.posting import content_hash, content_of, edit, new_posting, public_report
from automaton.forges.protocol import Missing
from automaton.reports.markup import markdown_block, markdown_text
from automaton.reports.report import build_report, run_period
from automaton.store.local import REMOTE
from automaton.store.log import find_iteration
from automaton.store.runs import Run, is_going, runs
from automaton.store.tasks import Task, all_tasks
from automaton.store.wording import describe_metric, describe_outcome

# GitHub limits how fast content is made. The rest follows with the next ticks.
_MOST_NEW = 20


def update_issues(delivery: Delivery) -> None:
    record, loop = delivery.forge.record, delivery.loop
    record.since = since = record.since or _opted_in(delivery)
    wanted: dict[str, tuple[str, Callable[[], str], str | None]] = {}
    for task in (task for task in all_tasks(loop) if not task.issue):
        ending = {"open": None, "held": None, "done": "completed"}.get(task.status, "not_planned")
        if (
            not ending
            or f"task {task.id}" in record.issues
            or _settled_after(delivery, task, since)
        ):
            title = f"{loop.name}: {task.text.strip().partition(chr(10))[0]}"
            wanted[f"task {task.id}"] = (title, partial(_task_body, delivery, task), ending)
    for run in runs(loop):
        if f"run {run.id}" in record.issues or (run.ended or run.started).timestamp() >= since:
            ending = "completed" if run.ended else None
            title = f"{loop.name}: run {run.id}"
            wanted[f"run {run.id}"] = (title, partial(_run_body, delivery, run), ending)
    fresh = [key for key in wanted if key not in record.issues]
    for key, (title, body, ending) in wanted.items():
        posted = record.issues.get(key)
        if key not in fresh[_MOST_NEW:] and not (posted and posted.closed and ending):
            _update(delivery, key, title, body(), ending)
    record.issues = {key: posted for key, posted in record.issues.items() if key in wanted}


def _opted_in(delivery: Delivery) -> float:
    """What was over before the user approved this destination is not published."""
    return delivery.loop.store.read(REMOTE).at or time.time()


def _settled_after(delivery: Delivery, task: Task, moment: float) -> bool:
    try:
        started = find_iteration(delivery.loop, max(task.iterations, default=0)).started
    except AutomatonError:
        return False
    return started is not None and started.timestamp() >= moment


def _update(delivery: Delivery, key: str, title: str, body: str, ending: str | None) -> None:
    forge, issues = delivery.forge, delivery.forge.record.issues
    if posted := issues.get(key):
        posted.number = posted.number or forge.find_issue(posted.mark, posted.asked)
    else:
        posted = issues[key] = new_posting()
    content = content_of(posted, title, body)
    if not posted.number:
        delivery.save(everywhere=True)
        delivery.say(f"Opening an issue for {key}")
        posted.number = forge.open_issue(content)
        posted.content = content_hash(content)
        delivery.save()
    if ending:
        content |= {"state": "closed", "state_reason": ending}
    elif posted.closed:
        content |= {"state": "open"}
    try:
        edit(delivery, "issues", posted, content)
    except Missing:
        # Somebody deleted it, and would not want it back.
        posted.content = content_hash(content)
    posted.closed = bool(ending)
    delivery.save()


def _task_body(delivery: Delivery, task: Task) -> str:
    loop = delivery.loop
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


def _run_body(delivery: Delivery, run: Run) -> str:
    if run.ended:
        state = f"The run is over ({run.reason})."
    else:
        state = "The run is going on." if is_going(run) else "The run was cut off."
    report = build_report(delivery.loop, delivery.definition, run_period(delivery.loop, run))
    return f"{state}\n\n{public_report(report)}"
