"""The changes that wait, grouped by the pull request that they belong in."""

from automaton.forges.delivery_context import Delivery
from automaton.queue.entries import Entry, is_own
from automaton.queue.unmerged import unmerged
from automaton.store.log import logged
from automaton.store.loop import Loop
from automaton.store.tasks import all_tasks, drop_task


def name_of(entry: Entry) -> str:
    return str(entry.iteration) if entry.iteration else f"revert-{entry.rollback}"


def branch_of(loop: Loop, name: str) -> str:
    """git allows no branch below another, such as `automaton/NAME/3`."""
    return f"{loop.branch}--{name}"


def grouped(delivery: Delivery) -> dict[str, list[Entry]]:
    """Oldest first, by the name of each request."""
    loop, repo, requests = delivery.loop, delivery.repo, delivery.forge.record.requests
    amended = {task.id: task.amends for task in all_tasks(loop)}
    groups: dict[str, list[Entry]] = {}
    for entry in unmerged(repo, loop, delivery.branch.base):
        if not is_own(repo, loop, entry):
            continue
        record, name = logged(loop, entry.iteration), name_of(entry)
        lead = amended.get(record.task or 0) if record else None
        if lead in groups and (request := requests.get(lead or "")):
            is_closed = request.merged_as or request.is_left_alone
            name = name if is_closed and name not in request.members else lead or name
        groups.setdefault(name, []).append(entry)
    return groups


def drop_amendments(loop: Loop, name: str, why: str) -> None:
    for task in all_tasks(loop):
        if task.amends == name and task.status in ("open", "held"):
            drop_task(loop, task.id, why)
