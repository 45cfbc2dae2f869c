"""Plans and the critic's reviews: their types, and reading them from an agent's words. Pure."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from automaton.system.text import one_line

T = TypeVar("T")
PASS_MARK = 4
_LONGEST_REPLY = 50_000

Text = Annotated[str, Meta(pattern=r"\S", max_length=2000)]


class Plan(Struct, frozen=True):
    title: Text
    steps: Annotated[list[Text], Meta(min_length=1, max_length=20)]
    files: Annotated[list[Text], Meta(max_length=50)] = []
    family: Text | None = None
    """Any name will do: a planner may find that the family it was given does not fit."""


class Review(Struct, frozen=True):
    candidate: int
    score: Annotated[float, Meta(ge=0, le=10)]
    reason: str = ""
    repeats: int | None = None
    """The iteration in which the same idea has failed."""


class Critique(Struct, frozen=True):
    reviews: list[Review]


class Failed(Struct, frozen=True):
    """Something that was tried, and what came of it."""

    iteration: int
    title: str
    why: str
    steps: list[str] = []


class Malformed(ValueError):
    """Says what is wrong, in words that let the agent mend it."""


def parse(text: str, kind: type[T]) -> T:
    """The last JSON object in `text` that is a `kind`. Models put prose and fences around it."""
    problem = None
    for found in reversed(list(_objects(text[-_LONGEST_REPLY:]))):
        try:
            return msgspec.convert(found, kind)
        except msgspec.ValidationError as error:
            problem = problem or one_line(str(error))
    raise Malformed(problem or "It holds no valid JSON object")


def _objects(text: str) -> Iterator[object]:
    decoder, end = json.JSONDecoder(), 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
            except (ValueError, RecursionError):
                continue
            yield found


def parse_critique(text: str, numbers: Sequence[int]) -> dict[int, Review]:
    reviews = {review.candidate: review for review in parse(text, Critique).reviews}
    if missing := [number for number in numbers if number not in reviews]:
        raise Malformed(f"It has no review of candidate {missing[0]}")
    return reviews


def repeated(plan: Plan, failures: Sequence[Failed]) -> Failed | None:
    """The failure that `plan` restates word for word. Paraphrases are for the critic to find."""

    def words(title: str, steps: Sequence[str]) -> list[str]:
        return re.findall(r"\w+", " ".join([title, *steps]).casefold())

    own = words(plan.title, plan.steps)
    return next((old for old in failures if words(old.title, old.steps) == own), None)
