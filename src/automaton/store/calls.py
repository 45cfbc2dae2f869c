"""What each call of an agent has cost, and in which role it was made."""

from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Cost

_PREFIX = "record/calls/"


class PaidCall(Struct, frozen=True):
    started: float
    role: str
    iteration: int
    """The one that it worked on. The healer has the latest one, and a draft has 0."""
    candidate: int
    cost: Cost


class _Day(Struct):
    calls: list[PaidCall] = []


def note_call(loop: Loop, call: PaidCall) -> None:
    """In place of what was noted of the same call before, while its usage streamed in."""

    def identity(each: PaidCall) -> tuple[object, ...]:
        return each.started, each.role, each.candidate

    with loop.store.editing(Document(_name(call.started), _Day)) as day:
        day.calls = [*(each for each in day.calls if identity(each) != identity(call)), call]


def calls_since(loop: Loop, moment: float) -> list[PaidCall]:
    query = "SELECT body FROM documents WHERE name >= ? AND name LIKE ? ORDER BY name"
    rows = loop.store.query(query, _name(moment), f"{_PREFIX}%")
    days = (msgspec.json.decode(body, type=_Day) for (body,) in rows)
    return [call for day in days for call in day.calls if call.started >= moment]


def _name(moment: float) -> str:
    return f"{_PREFIX}{datetime.fromtimestamp(moment, UTC).date()}"
