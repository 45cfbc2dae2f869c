from datetime import UTC, datetime

import pytest

from automaton.loops.stopping import after, parse_duration, rest, spent
from automaton.store.records import Cost, Iteration
from automaton.store.runs import Budget, Run
from automaton.store.state import State

pytestmark = pytest.mark.quick
LIMITED = Iteration(outcome="skipped", reason="usage-limit")


def a_run(budget, **facts):
    now = datetime.now(UTC)
    return Run(id="a", started=now, first_commit="1", last_commit="1", budget=budget, **facts)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("2h", 7200), ("1h30m", 5400), (" 90 Min ", 5400), ("1.5 hours", 5400), ("45s", 45)]
    + [(bad, None) for bad in ("", "2", "0s", "-1h", "2h soon", "5ms", "9999d")],
)
def test_lengths_of_time(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(("usd", "reason"), [(0.6, None), (0.7, "money"), (None, "money")])
def test_no_iteration_starts_that_would_likely_overspend(usd, reason):
    stop = spent(a_run(Budget(usd=0.9), iterations=2, cost=Cost(usd)))
    assert (stop and stop.reason) == reason


def test_a_usage_limit_is_waited_out_if_the_time_allows():
    run = a_run(Budget(seconds=3600), seconds=600)
    assert after(run, LIMITED, State(), wait=1000) is None
    assert rest(run, LIMITED, wait=1000, idle=0) == 1000
    assert after(run, LIMITED, State(), wait=4000).reason == "time"


def test_an_agent_without_ideas_is_called_ever_less_often():
    run, record = a_run(Budget(seconds=10**5)), Iteration(outcome="no-change")
    assert [rest(run, record, 0, idle) for idle in (2, 3, 6, 99)] == [0, 2, 16, 900]


def test_the_loop_s_own_limit_on_iterations_is_not_called_money():
    record = Iteration(outcome="skipped", reason="budget", detail="It had 3 (limits.iterations).")
    assert after(a_run(Budget()), record, State(), 0).reason == "iterations"


def test_a_pause_and_a_lost_login_end_it():
    run = a_run(Budget())
    assert after(run, Iteration(outcome="landed"), State(status="paused"), 0).reason == "paused"
    assert after(run, Iteration(outcome="failed", reason="auth"), State(), 0).reason == "failures"
    assert after(run, Iteration(outcome="failed", reason="agent"), State(), 0) is None
