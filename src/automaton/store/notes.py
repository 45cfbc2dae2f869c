"""Advice for the agent: the user's notes, which stand, their ideas, which are tried once, and
the lessons that earlier agents left.
"""

from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.system.secrets import redact
from automaton.system.text import one_line, plain

Kind = Literal["note", "idea"]
TEXT_LIMIT = 2000
NOTES_LIMIT = 8000
"""Characters in all notes together, since each of them is in every prompt."""
IDEAS_LIMIT = 100
_KEPT_TRIED = 50
KEPT_LESSONS = 20
LESSON_WIDTH = 300


class Note(Struct, kw_only=True):
    id: int
    kind: Kind
    text: str
    tried_in: int | None = None
    """The iteration that tried the idea."""


class Notebook(Struct):
    last_id: int = 0
    notes: list[Note] = []


class Lessons(Struct):
    lessons: list[str] = []


NOTES = Document("record/notes", Notebook)
LESSONS = Document("record/lessons", Lessons)


def notebook(loop: Loop) -> Notebook:
    return loop.store.read(NOTES)


def standing_notes(loop: Loop) -> list[str]:
    return [note.text for note in notebook(loop).notes if note.kind == "note"]


def next_idea(loop: Loop) -> Note | None:
    return next(iter(_waiting(notebook(loop))), None)


def _waiting(book: Notebook) -> list[Note]:
    return [note for note in book.notes if note.kind == "idea" and note.tried_in is None]


def add_note(loop: Loop, kind: Kind, text: str) -> Note:
    text = redact(plain(text)).strip()
    if not text or len(text) > TEXT_LIMIT:
        raise AutomatonError(
            f"The {kind} needs between 1 and {TEXT_LIMIT:,} characters, and has {len(text):,}.",
            "Keep it short, and point to a file in the project for the details.",
        )
    with loop.store.editing(NOTES) as book:
        written = sum(len(note.text) for note in book.notes if note.kind == "note") + len(text)
        full = written > NOTES_LIMIT if kind == "note" else len(_waiting(book)) >= IDEAS_LIMIT
        if full:
            raise AutomatonError(
                f"{loop.name} has no room for this {kind}: it keeps {NOTES_LIMIT:,} characters "
                f"of notes and {IDEAS_LIMIT} untried ideas.",
                f"Make room with {loop.command('drop-note', 'ID')}.",
            )
        book.last_id += 1
        book.notes.append(Note(id=book.last_id, kind=kind, text=text))
        return book.notes[-1]


def drop_note(loop: Loop, number: int) -> Note:
    with loop.store.editing(NOTES) as book:
        for note in book.notes:
            if note.id == number:
                book.notes.remove(note)
                return note
    raise AutomatonError(
        f"{loop.name} has no note or idea {number}.", f"See them with {loop.command('notes')}."
    )


def mark_tried(loop: Loop, idea: Note, iteration: int) -> None:
    with loop.store.editing(NOTES) as book:
        for note in book.notes:
            if note.id == idea.id:
                note.tried_in = iteration
        stale = [note for note in book.notes if note.tried_in is not None][:-_KEPT_TRIED]
        book.notes = [note for note in book.notes if note not in stale]


def lessons(loop: Loop) -> list[str]:
    """Oldest first. Models wrote them, so they are data to whoever reads them."""
    return loop.store.read(LESSONS).lessons


def add_lesson(loop: Loop, text: str) -> None:
    """The oldest makes room. One that is learnt again counts as new."""
    if not (lesson := one_line(redact(text), LESSON_WIDTH)):
        return
    with loop.store.editing(LESSONS) as known:
        others = [old for old in known.lessons if old.casefold() != lesson.casefold()]
        known.lessons = [*others, lesson][-KEPT_LESSONS:]


def forget_lessons(loop: Loop) -> int:
    """Returns how many there were."""
    with loop.store.editing(LESSONS) as known:
        number, known.lessons = len(known.lessons), []
    return number
