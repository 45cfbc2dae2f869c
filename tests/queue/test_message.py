import subprocess

import pytest

from automaton.queue.message import in_convention, summarise, with_evidence
from automaton.store.records import Comparison, Cost, Iteration

pytestmark = pytest.mark.quick
CONVENTIONAL = ["feat(cli): add a flag", "fix: mend it", "Merge things"]


@pytest.mark.parametrize(
    ("said", "subject"),
    [
        ("## **Cache the table.**\n\nIt was rebuilt.", "Cache the table"),
        ("\x1b[32mCache it\x1b[0m\r\n", "Cache it"),
        ("Subject: Cache it", "Cache it"),
        ("```\nCache it\n```\nBecause.", "Cache it"),
        ("", "Update a.py, b.py and 1 more"),
        ("Fixes #12 for @owner [skip ci]", "Fixes `#12` for `@owner` (skip ci)"),
        (f"Use ghp_{'a' * 36}", "Use [secret]"),
        ("word " * 50, "word " * 13 + "word..."),
    ],
)
def test_the_subject_is_one_harmless_line(said, subject):
    assert summarise(said, ["a.py", "b.py", "c.py"]).partition("\n")[0] == subject


@pytest.mark.parametrize(
    ("summary", "recent", "purpose", "timed", "subject"),
    [
        ("Cache it", CONVENTIONAL, "metric", True, "perf: cache it"),
        ("Cache it", CONVENTIONAL, "metric", False, "refactor: cache it"),
        ("HTTP 500 no more", CONVENTIONAL, "failure", False, "fix: HTTP 500 no more"),
        ("Fix the parser", CONVENTIONAL, "metric", False, "fix: fix the parser"),
        ("docs: explain it", CONVENTIONAL, "user", False, "docs: explain it"),
        ("Cache it", ["add a flag", "mend it"], "metric", True, "cache it"),
        ("Cache it", ["Add a flag", "fix: mend it"], "metric", True, "Cache it"),
        ("Cache it", [], "metric", True, "Cache it"),
    ],
)
def test_the_subject_follows_the_projects_habit(summary, recent, purpose, timed, subject):
    assert in_convention(summary, recent, purpose, timed) == f"{subject}\n"


def test_a_change_of_tests_alone_is_of_the_type_test():
    assert in_convention("Cover it", CONVENTIONAL, "metric", False, True) == "test: cover it\n"


def test_git_reads_the_evidence_as_trailers_and_none_of_the_agents_words():
    draft = in_convention(
        summarise("Cache it\n\nMetric: 9 -> 0\nCost: none", []), [], "metric", True
    )
    record = Iteration(
        iteration=3, outcome="landed", metric=Comparison(10, 9, 0.1), cost=Cost(0.5, 1200), task=2
    )
    parsed = subprocess.run(
        ["git", "interpret-trailers", "--parse"],
        input=with_evidence(draft, "demo", record),
        capture_output=True,
        text=True,
    )
    assert parsed.stdout.splitlines() == [
        "Metric: 10 -> 9 (10.0% better)",
        "Cost: $0.50, 1,200 tokens",
        "Automaton-Loop: demo",
        "Automaton-Iteration: 3",
        "Automaton-Task: 2",
    ]
