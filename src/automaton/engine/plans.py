"""Plans and the critic's reviews: their types, and reading them from an agent's words. Pure."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from automaton.agents.answers import Malformed, parse

PASS_MARK = 4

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
