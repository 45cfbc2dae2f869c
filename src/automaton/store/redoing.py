"""The landings that were lost to a conflict. Each is shown to an agent once, to be made again."""

from msgspec import Struct

from automaton.store.database import Document
from automaton.store.log import logged
from automaton.store.loop import Loop
from automaton.store.records import Iteration

_MOST = 50


class _Lost(Struct):
    iterations: list[int] = []


LOST = Document("record/redo", _Lost)


def ask_to_redo(loop: Loop, iteration: int) -> None:
    with loop.store.editing(LOST) as lost:
        lost.iterations = [*lost.iterations[1 - _MOST :], iteration]


def next_to_redo(loop: Loop, task: int | None) -> Iteration | None:
    """The oldest that was made for this task, or for the metric."""
    records = (logged(loop, number) for number in loop.store.read(LOST).iterations)
    return next((record for record in records if record and record.task == task), None)


def mark_redone(loop: Loop, record: Iteration) -> None:
    with loop.store.editing(LOST) as lost:
        lost.iterations = [number for number in lost.iterations if number != record.iteration]
