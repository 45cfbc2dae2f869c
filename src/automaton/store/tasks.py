"""The queue of tasks."""

from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.wording import describe_outcome
from automaton.system.secrets import redact, secrets_in
from automaton.system.text import fingerprint, plain

Source = Literal["user", "failure", "healer", "planner"]
TEXT_LIMIT = 20_000
OPEN_LIMIT = 500
MOST_ATTEMPTS = 3
_KEPT_CLOSED = 500
_URGENCY: tuple[Source, ...] = ("failure", "user", "healer", "planner")


class Task(Struct, kw_only=True):
    id: int
    text: str
    source: Source
    status: Literal["open", "done", "held", "failed", "dropped"] = "open"
    reason: str | None = None
    """Why it was dropped, or why its last try did not land."""
    check: str | None = None
    key: str | None = None
    """Two tasks with one key are the same task."""
    iterations: list[int] = []
    issue: int | None = None
    """The number of the issue that it was made from."""
    amends: str | None = None
    """The name of the pull request to which its change belongs."""


class Queue(Struct):
    tasks: list[Task] = []
    last_id: int = 0


class OwnChecks(Struct):
    """The checks that were given on this machine. The queue can come from elsewhere, so it cannot
    be what allows a command to run."""

    digests: dict[int, str] = {}


TASKS = Document("record/tasks", Queue)
OWN_CHECKS = Document("local/checks", OwnChecks)


def all_tasks(loop: Loop) -> list[Task]:
    return loop.store.read(TASKS).tasks


def next_task(loop: Loop) -> Task | None:
    waiting = (task for task in all_tasks(loop) if task.status == "open")
    return min(
        waiting, key=lambda task: (not task.amends, _URGENCY.index(task.source)), default=None
    )


def add_task(
    loop: Loop,
    text: str,
    source: Source,
    check: str | None = None,
    key: str | None = None,
    issue: int | None = None,
    amends: str | None = None,
) -> Task:
    """Queue a task. If one with this key is not done yet, that one is returned instead."""
    text = redact(plain(text)).strip()
    if not text or len(text) > TEXT_LIMIT:
        raise AutomatonError(
            f"A task needs between 1 and {TEXT_LIMIT:,} characters; this one has {len(text):,}.",
            "Say what to do, and point to a file in the project for the details.",
        )
    if check is not None:
        _refuse_bad_check(check)
    with loop.store.editing(TASKS) as queue:
        for task in queue.tasks:
            if key and task.key == key and task.status != "done":
                return task
        if sum(task.status == "open" for task in queue.tasks) >= OPEN_LIMIT:
            raise AutomatonError(
                f"{loop.name} already has {OPEN_LIMIT} open tasks.",
                f"Let it work some off first: {loop.command('run')}.",
            )
        number = queue.last_id = max([queue.last_id, *(task.id for task in queue.tasks)]) + 1
        closed = [task.id for task in queue.tasks if task.status not in ("open", "held")]
        queue.tasks = [task for task in queue.tasks if task.id not in closed[:-_KEPT_CLOSED]]
        queue.tasks.append(
            Task(
                id=number,
                text=text,
                source=source,
                check=check,
                key=key,
                issue=issue,
                amends=amends,
            )
        )
        if check:
            with loop.store.editing(OWN_CHECKS) as own:
                live = {task.id for task in queue.tasks}
                own.digests = {known: own.digests[known] for known in own.digests.keys() & live}
                own.digests[number] = _digest(check)
        return queue.tasks[-1]


def _refuse_bad_check(check: str) -> None:
    if not check.strip() or len(check) > TEXT_LIMIT or plain(check) != check:
        raise AutomatonError(
            "The check is empty, too long, or holds control characters.",
            "Give a shell command that fails now and passes once the task is done.",
        )
    if secrets_in(check):
        raise AutomatonError(
            "The check holds what looks like a key, and it would be stored and shown to the agent.",
            "Give a check that needs no key.",
        )


def _digest(check: str) -> str:
    return fingerprint(check, 32)


def has_foreign_check(loop: Loop, task: Task) -> bool:
    own = loop.store.read(OWN_CHECKS)
    return task.check is not None and own.digests.get(task.id) != _digest(task.check)


def drop_task(loop: Loop, number: int, reason: str) -> Task:
    """Take a task off the queue. It stays listed, so one with the same key is not filed again."""
    with loop.store.editing(TASKS) as queue:
        task = next((task for task in queue.tasks if task.id == number), None)
        if not task:
            raise AutomatonError(
                f"{loop.name} has no task {number}.", f"See them with {loop.command('tasks')}."
            )
        if task.status == "done":
            raise AutomatonError(
                f"Task {number} is already done.",
                f"Take its change back with {loop.command('rollback', *task.iterations[-1:])}.",
            )
        task.status, task.reason = "dropped", reason
        return task


def settle_task(loop: Loop, iteration: Iteration) -> None:
    """Bring the task of `iteration` up to date with its outcome. Repeating this changes nothing."""
    if iteration.task is None or iteration.outcome in ("interrupted", "skipped", "failed"):
        return
    with loop.store.editing(TASKS) as queue:
        for task in queue.tasks:
            if task.id == iteration.task:
                _settle(task, iteration)


def _settle(task: Task, iteration: Iteration) -> None:
    task.iterations = sorted({*task.iterations, iteration.iteration or 0})
    if iteration.reason == "conflict":
        # The work was good, so it is not one of the task's attempts.
        task.iterations.remove(iteration.iteration or 0)
    if iteration.outcome == "landed":
        task.status, task.reason = "done", None
    elif task.status != "dropped":
        task.reason = f"Iteration {iteration.iteration}: {describe_outcome(iteration)}."
        if iteration.outcome == "held":
            task.status = "held"
        else:
            task.status = "open" if len(task.iterations) < MOST_ATTEMPTS else "failed"
