"""What an iteration came to. These records are the log's format and the JSON that verbs print."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

Outcome = Literal[
    "landed", "rolled-back", "no-change", "interrupted", "held", "rejected", "skipped", "failed"
]
FailureKind = Literal["bug", "timeout", "feature-gap", "other"]
Purpose = Literal["metric", "user", "failure", "healer", "planner"]
"""Why a candidate is made: for the metric, or for a task from one of these sources."""


class Comparison(Struct, frozen=True):
    """A metric before and after. `gain` is a fraction, and positive when the metric got better."""

    before: float
    after: float | None = None
    gain: float | None = None
    interval: tuple[float, float] | None = None
    pairs: int | None = None
    unit: str | None = None


class Cost(Struct, frozen=True):
    """None is unknown, which is not zero."""

    usd: float | None = None
    tokens: int | None = None

    def beyond(self, earlier: "Cost") -> "Cost":
        return Cost(
            None if self.usd is None else self.usd - (earlier.usd or 0),
            None if self.tokens is None else self.tokens - (earlier.tokens or 0),
        )


def sum_costs(costs: Iterable[Cost | None]) -> Cost | None:
    """The sum of what is known. None if there was no call at all."""
    calls = list(filter(None, costs))
    usd = [cost.usd for cost in calls if cost.usd is not None]
    tokens = [cost.tokens for cost in calls if cost.tokens is not None]
    total = Cost(round(sum(usd), 9) if usd else None, sum(tokens) if tokens else None)
    return total if calls else None


class Tests(Struct, frozen=True):
    passed: int
    skipped: int


class Behaviour(Struct, frozen=True):
    """What was compared between a candidate and its baseline, with no difference found."""

    lines: str | None = None
    """The changed lines that have run, such as `lib.py:3-5,9`. None if that was not checked."""
    calls: int = 0
    unchecked: list[str] = []
    """Why a part of the change was not compared."""
    challenges: int | None = None
    """How many of the challenger's programs ran. None if it was not asked."""


class Verdict(Struct, frozen=True):
    """How a candidate or a tick ended."""

    outcome: Outcome
    reason: str | None = None
    detail: str | None = None
    metric: Comparison | None = None
    tests: Tests | None = None
    behaviour: Behaviour | None = None


IN_THE_HEATS = "It was dropped in the heats"
OUTRANKED = "It passed, but"


def lost_to_another(verdict: "Verdict | Iteration") -> bool:
    """Whether nothing is known against the change itself."""
    return (verdict.detail or "").startswith((IN_THE_HEATS, OUTRANKED))


class Candidate(Struct, frozen=True, kw_only=True):
    number: int
    verdict: Verdict
    commit: str | None = None
    summary: str = ""
    approach: str | None = None
    cost: Cost | None = None
    files: list[str] = []


class Iteration(Struct, frozen=True, kw_only=True):
    """One try, or a skipped tick, which has no number. It speaks for its best candidate."""

    iteration: int | None = None
    outcome: Outcome
    reason: str | None = None
    detail: str | None = None
    commit: str | None = None
    metric: Comparison | None = None
    cost: Cost | None = None
    tests: Tests | None = None
    behaviour: Behaviour | None = None
    summary: str = ""
    approach: str | None = None
    files: list[str] = []
    baseline: str | None = None
    measured_on: str | None = None
    """The commit of the base branch from which its evidence stems, once it has been replayed."""
    purpose: Purpose = "metric"
    task: int | None = None
    run: str | None = None
    definition: str | None = None
    started: datetime | None = None
    seconds: float | None = None
    candidates: list[Candidate] = []
    warnings: list[str] = []


class Ended(Exception):
    """The work cannot go on, for a cause that is no candidate's: a cap, a login, a broken base."""

    outcome: Outcome

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.verdict = Verdict(self.outcome, reason, detail)


class Skip(Ended):
    outcome = "skipped"


class Failure(Ended):
    outcome = "failed"
