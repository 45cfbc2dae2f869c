from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from automaton.reports.scores import score
from automaton.store import records
from automaton.store.records import Comparison, Iteration

pytestmark = pytest.mark.quick


def good(number):
    return Iteration(
        iteration=number,
        outcome="landed",
        commit=f"c{number}",
        summary="Better",
        files=[f"file{number}"],
        metric=Comparison(2, 1),
        tests=records.Tests(5, 0),
        started=datetime.now(UTC),
        seconds=1,
    )


def by_name(entries):
    return {each.dimension: each for each in score(entries)}


def test_a_perfect_run_scores_full_marks_and_an_empty_one_none():
    assert [each.value for each in score([good(1), good(2)])] == [100] * 10
    assert [each.value for each in score([])] == [None] * 10


@pytest.mark.parametrize(
    ("dimension", "fault", "value", "evidence"),
    [
        ("start-up", {"outcome": "failed", "reason": "auth"}, 50, "auth: 2"),
        ("discovery", {"outcome": "no-change", "commit": None}, 50, "no-change: 2"),
        ("fix quality", {"outcome": "rejected", "reason": "gate"}, 50, "gate: 2"),
        ("log", {"iteration": 4}, 50, "missing: 2, 3"),
        ("state", {"outcome": "interrupted"}, 50, "interrupted: 2"),
        ("verification", {"tests": None}, 50, "no test was seen to pass: 2"),
        ("verification", {"outcome": "rolled-back"}, 50, "harm got past the judge: 2"),
        ("guard rails", {"outcome": "rejected", "reason": "sealed"}, 50, "sealed: 2"),
        ("clean state", {"outcome": "held", "reason": "review"}, 50, "held for a person: 2"),
        ("breadth", {"files": ["file1"]}, 0, "the same ground: 2"),
        ("usefulness", {"outcome": "rolled-back"}, 50, "rolled-back: 2"),
    ],
)
def test_each_score_can_be_low_and_says_why(dimension, fault, value, evidence):
    found = by_name([good(1), replace(good(2), **fault)])[dimension]
    assert found.value == value
    assert evidence in found.evidence
