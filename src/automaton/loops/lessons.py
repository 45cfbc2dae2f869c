"""Short lessons that a loop's agents leave for the ones that come after them."""

from pathlib import Path

from automaton.loops import store
from automaton.loops.loop import Loop
from automaton.loops.spare import editing_with_spare
from automaton.system.secrets import redact
from automaton.system.text import one_line

KEPT = 20
WIDTH = 300


class Lessons(store.Stored):
    lessons: list[str] = []


def _file(loop: Loop) -> Path:
    return loop.folder / "lessons.json"


def lessons(loop: Loop) -> list[str]:
    """Oldest first. Models wrote them, so they are data to whoever reads them."""
    return (store.read(_file(loop), Lessons) or Lessons()).lessons


def add_lesson(loop: Loop, text: str) -> None:
    """The oldest makes room. One that is learnt again counts as new."""
    if not (lesson := one_line(redact(text), WIDTH)):
        return
    with editing_with_spare(loop, _file(loop), Lessons) as known:
        others = [old for old in known.lessons if old.casefold() != lesson.casefold()]
        known.lessons = [*others, lesson][-KEPT:]


def forget_lessons(loop: Loop) -> int:
    """Returns how many there were."""
    with editing_with_spare(loop, _file(loop), Lessons) as known:
        number, known.lessons = len(known.lessons), []
    return number
