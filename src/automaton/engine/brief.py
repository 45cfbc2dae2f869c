"""What an iteration sets out to do."""

from msgspec import Struct

from automaton.judge.baseline import Baseline
from automaton.judge.seals import Seals
from automaton.loops.records import Purpose
from automaton.loops.tasks import Task


class Brief(Struct, frozen=True):
    iteration: int
    baseline: Baseline
    seals: Seals
    task: Task | None

    @property
    def purpose(self) -> Purpose:
        return self.task.source if self.task else "metric"

    @property
    def task_id(self) -> int | None:
        return self.task.id if self.task else None
