"""What a self-improvement loop remembers beside its log: its proposals, its looks, its exams."""

import os
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from automaton.store.database import Document
from automaton.store.healing import Score
from automaton.store.loop import Loop

UNSCHEDULE = "schedule"
"""In the place of a key: the loop's unit on the scheduler."""


class Setting(Struct, frozen=True):
    """A key of `loop.json`, before and after. None stands for a key that is not set."""

    key: str
    old: Any
    new: Any


class Remedy(Struct, kw_only=True):
    """What was proposed for another loop, or done for it, and how far that has come."""

    iteration: int = 0
    kind: str
    name: str
    project: bytes
    settings: list[Setting] = []
    before: float | None = None
    """The measure of the waste, when it was found."""
    stage: Literal["held", "made", "helped", "useless", "refused", "withdrawn"] = "held"
    made_at: float = 0
    made_after: int = 0
    """The other loop's latest iteration at that time."""

    @classmethod
    def of(cls, loop: Loop, kind: str, **facts: Any) -> "Remedy":
        return cls(kind=kind, name=loop.name, project=os.fsencode(loop.project), **facts)

    @property
    def loop(self) -> Loop:
        return Loop(self.name, Path(os.fsdecode(self.project)))


class Upkeep(Struct):
    remedies: list[Remedy] = []
    last_look: float = 0
    loops: int = 0
    """How many other loops that look covered."""
    offered: str = ""
    """The fingerprint of the latest template that the loop was made from, or was offered."""


class Exam(Struct, kw_only=True):
    scores: list[Score] = []
    landed: int = 0
    problem: str | None = None
    """Why it could not be sat."""


class LastExam(Struct):
    exam: Exam | None = None
    release: str = ""
    target: str | None = None
    after: int = 0
    """The loop's latest iteration at that time."""
    at: float = 0


UPKEEP = Document("local/upkeep", Upkeep)
LAST_EXAM = Document("local/exam", LastExam)


def find_remedy(loop: Loop, number: int | None) -> Remedy | None:
    """The proposal that is iteration `number` of the self-improvement loop."""
    remedies = loop.store.read(UPKEEP).remedies
    return next((each for each in remedies if each.iteration == number and each.settings), None)


def save_remedy(loop: Loop, remedy: Remedy) -> None:
    with loop.store.editing(UPKEEP) as upkeep:
        others = [each for each in upkeep.remedies if each.iteration != remedy.iteration]
        upkeep.remedies = sorted([*others, remedy], key=lambda each: each.iteration)
