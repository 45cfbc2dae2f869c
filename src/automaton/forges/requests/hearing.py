"""What people have done with the requests: merged, closed, reviewed, or pushed to."""

from automaton.forges.delivery_context import Delivery
from automaton.forges.feedback import take_feedback
from automaton.forges.protocol import Pull
from automaton.forges.requests.changes import branch_of, drop_amendments, grouped
from automaton.queue.rebuilding import follow_base
from automaton.store.log import find_iteration
from automaton.store.outbox import Request
from automaton.store.redoing import mark_redone
from automaton.store.tasks import all_tasks, drop_task


def hear(delivery: Delivery) -> None:
    for name, pull in settle(delivery).items():
        take_feedback(delivery, pull, delivery.forge.record.requests[name].heard, amends=name)


def settle(delivery: Delivery) -> dict[str, Pull]:
    """Bring the queue up to date with them. Returns the open ones that are still the loop's own."""
    requests, own, closed = delivery.forge.record.requests, {}, {}
    for name, request in requests.items():
        if request.merged_as or not (pull := _find(delivery, name, request)):
            continue
        request.merged_as = pull.merged_as
        if pull.is_open and pull.head not in request.tips and not request.is_left_alone:
            request.is_left_alone = True
            drop_amendments(delivery.loop, name, "Somebody has pushed to its pull request.")
        if pull.is_open and not request.is_left_alone:
            own[name] = pull
        elif not (pull.is_open or pull.merged_as):
            closed[name] = pull.number
    delivery.save()
    follow_base(delivery.branch)
    for request in requests.values():
        for name in filter(str.isdecimal, request.members if request.is_left_alone else ()):
            # If it conflicts, that is for the person who took it over.
            mark_redone(delivery.loop, find_iteration(delivery.loop, int(name)))
    for name, number in closed.items():
        _refuse(delivery, name, number)
    waiting = grouped(delivery) if own else {}
    return {name: pull for name, pull in own.items() if name in waiting}


def _find(delivery: Delivery, name: str, request: Request) -> Pull | None:
    """A tick may have been killed before it had noted the number."""
    if request.posted.number:
        return delivery.forge.pull(request.posted.number)
    pull = delivery.forge.find_pull(delivery.head_of(branch_of(delivery.loop, name)), "all")
    request.posted.number = pull.number if pull else None
    return pull


def _refuse(delivery: Delivery, name: str, number: int) -> None:
    loop, why = delivery.loop, f"The user closed its pull request, number {number}."
    entries = grouped(delivery).get(name, [])
    numbers = {entry.iteration for entry in entries if entry.iteration}
    reverts = {
        entry.commit: f"was closed as number {number}" for entry in entries if entry.rollback
    }
    follow_base(delivery.branch, reverts, refused=dict.fromkeys(numbers, why))
    for task in all_tasks(loop):
        if task.status != "done" and (task.amends == name or numbers & {*task.iterations}):
            drop_task(loop, task.id, why)
    del delivery.forge.record.requests[name]
    delivery.save()
