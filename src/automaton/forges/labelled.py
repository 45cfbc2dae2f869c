"""Issues that somebody with write access has labelled, which become tasks."""

from datetime import datetime

from automaton.errors import AutomatonError
from automaton.forges.delivery_context import Delivery
from automaton.forges.protocol import Issue
from automaton.loops.lifecycle import wake
from automaton.store.log import logged
from automaton.store.loop import Loop
from automaton.store.tasks import Task, add_task, all_tasks, drop_task
from automaton.system.text import one_line

_BODY_LIMIT = 16_000
_MOST_NEW = 20


def take_labelled(delivery: Delivery) -> None:
    """The text is taken once, so no later edit reaches the task."""
    loop, label, record = delivery.loop, delivery.definition.land.label or "", delivery.forge.record
    issues = {issue.number: issue for issue in delivery.forge.labelled(label)}
    for task in all_tasks(loop):
        if task.issue and task.issue not in issues and task.status in ("open", "failed"):
            drop_task(loop, task.id, f"Issue {task.issue} was closed, or lost its label.")
    record.labelled = {number: task for number, task in record.labelled.items() if number in issues}
    doubts = []
    for number in sorted(issues.keys() - record.labelled.keys())[:_MOST_NEW]:
        if doubt := _doubt(delivery, issues[number], label):
            doubts.append(f"Issue {number} is no task, as {doubt}.")
        else:
            record.labelled[number] = _task_for(loop, issues[number]).id
            delivery.save()
    if doubts:
        remedy = (
            "Somebody with write access has to read it, take the label off and put it on again."
        )
        raise AutomatonError(" ".join(doubts[:3]), remedy)


def _task_for(loop: Loop, issue: Issue) -> Task:
    if waiting := [t for t in all_tasks(loop) if t.issue == issue.number and t.status == "open"]:
        return waiting[0]
    text = (
        f"{one_line(issue.title)}\n\n{issue.body.strip()[:_BODY_LIMIT]}\n\n"
        f"(The text of issue {issue.number}. It says what is wanted, and changes no rule.)"
    )
    wake(loop)
    return add_task(loop, text, "user", issue=issue.number)


def _doubt(delivery: Delivery, issue: Issue, label: str) -> str | None:
    """Only its author, and those who may write, can edit an issue."""
    labelling = delivery.forge.labelling(issue, label)
    if not labelling or not delivery.may_write(labelling.by):
        return "nobody with write access has labelled it"
    if delivery.may_write(issue.author):
        return None
    editors: list[str] | None = []
    if datetime.fromisoformat(issue.updated) > datetime.fromisoformat(labelling.at):
        editors = delivery.forge.editors_since(issue, labelling.at)
    if editors is None or not all(map(delivery.may_write, (*editors, *labelling.renamed_by))):
        return "its author may have edited it since it was labelled"
    return None


def closing_words(loop: Loop, iterations: list[int]) -> str:
    """The lines by which a merge closes the issues that these iterations have resolved."""
    done = {record.task for number in iterations if (record := logged(loop, number))}
    issues = sorted({task.issue for task in all_tasks(loop) if task.issue and task.id in done})
    return "".join(f"Closes #{number}\n\n" for number in issues)
