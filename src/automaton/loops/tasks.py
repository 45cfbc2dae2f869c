"""The queue of tasks."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.system.secrets import redact
from automaton.system.text import plain

Source = Literal["user", "failure", "healer", "planner"]
TEXT_LIMIT = 20_000
OPEN_LIMIT = 500
MOST_ATTEMPTS = 3
_URGENCY: tuple[Source, ...] = ("failure", "user", "healer", "planner")


class Task(Struct, kw_only=True):
    id: int
    text: str
    source: Source
    status: Literal["open", "done", "held", "failed"] = "open"
    check: str | None = None
    key: str | None = None
    """Two tasks with one key are the same task."""
    iterations: list[int] = []


class Queue(store.Stored):
    tasks: list[Task] = []


def _file(loop: Loop) -> Path:
    return loop.folder / "tasks.json"


def all_tasks(loop: Loop) -> list[Task]:
    return (store.read(_file(loop), Queue) or Queue()).tasks


def next_task(loop: Loop) -> Task | None:
    waiting = (task for task in all_tasks(loop) if task.status == "open")
    return min(waiting, key=lambda task: _URGENCY.index(task.source), default=None)


def add_task(
    loop: Loop, text: str, source: Source, check: str | None = None, key: str | None = None
) -> Task:
    """Queue a task. If one with this key is not done yet, that one is returned instead."""
    text = redact(plain(text)).strip()
    if not text or len(text) > TEXT_LIMIT:
        raise AutomatonError(
            f"A task needs between 1 and {TEXT_LIMIT:,} characters; this one has {len(text):,}.",
            "Say what to do, and point to a file in the project for the details.",
        )
    with store.editing(_file(loop), Queue) as queue:
        for task in queue.tasks:
            if key and task.key == key and task.status != "done":
                return task
        if sum(task.status == "open" for task in queue.tasks) >= OPEN_LIMIT:
            raise AutomatonError(
                f"{loop.name} already has {OPEN_LIMIT} open tasks.",
                f"Let it work some off first: {loop.command('run')}.",
            )
        number = max((task.id for task in queue.tasks), default=0) + 1
        queue.tasks.append(Task(id=number, text=text, source=source, check=check, key=key))
        return queue.tasks[-1]


def settle_task(loop: Loop, iteration: Iteration) -> None:
    """Bring the task of `iteration` up to date with its outcome. Repeating this changes nothing."""
    if iteration.task is None or iteration.outcome in ("interrupted", "skipped", "failed"):
        return
    with store.editing(_file(loop), Queue) as queue:
        for task in queue.tasks:
            if task.id != iteration.task:
                continue
            task.iterations = sorted({*task.iterations, iteration.iteration or 0})
            if iteration.outcome == "landed":
                task.status = "done"
            elif iteration.outcome == "held":
                task.status = "held"
            else:
                task.status = "open" if len(task.iterations) < MOST_ATTEMPTS else "failed"
