from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pytest

from automaton.errors import AutomatonError, OutOfTime
from automaton.loops.booking import Booking
from automaton.loops.budget import require_budget
from automaton.loops.config import save_setting
from automaton.loops.definition import AgentSettings, Definition, Limits
from automaton.store.loop import Loop
from automaton.store.money import Spent, day_of, ledger, spent_today
from automaton.store.records import Cost, Skip
from automaton.system.scope import Scope

pytestmark = pytest.mark.quick
NOON = datetime(2026, 7, 1, 12).timestamp()


def loop(name="one"):
    return Loop(name, Path("/project"))


def definition(agent="claude", **limits):
    return Definition(name="one", agent=AgentSettings(name=agent), limits=Limits(**limits))


def start(name="one", seconds=60, **limits):
    with (scope := Scope(Path.home())).limited(seconds):
        return Booking(loop(name), definition(**limits), NOON, scope)


def book(cost, name="one", **limits):
    with start(name, **limits) as booking:
        booking.update(cost)
    return booking


@pytest.mark.parametrize(
    ("key", "limit"), [("usd_per_day", 2), ("tokens_per_day", 200), ("calls_per_day", 2)]
)
@pytest.mark.parametrize("machine", [False, True])
def test_each_cap_binds_until_midnight(key, limit, machine):
    limits = {} if machine else {key: limit}
    if machine:
        save_setting("limits", key, limit)
    book(Cost(1, 100), "other" if machine else "one", **limits)
    book(Cost(1, 100), **limits)
    with pytest.raises(Skip, match=f"{'This machine' if machine else 'The loop'} .*{key}"):
        require_budget(loop(), definition(**limits), NOON + 11.9 * 3600)
    require_budget(loop(), definition(**limits), NOON + 12 * 3600)


def test_a_call_is_booked_once_however_often_it_is_updated():
    booking = book(Cost(None, 10))
    assert spent_today(loop(), NOON) == Spent(0, 10, 1, 1, 10)
    booking.update(Cost(0.25, 30))
    book(Cost(0.5, 1), "other")
    assert spent_today(loop(), NOON) == Spent(0.25, 30, 1)
    assert spent_today(loop("other"), NOON) == Spent(0.5, 1, 1)


def test_calls_of_unknown_cost_are_capped_for_a_cli_alone():
    for _ in range(24):
        book(Cost())
    with pytest.raises(Skip, match="24 of its 24 calls"):
        book(Cost())
    book(Cost(), agent="command")
    book(Cost(), calls_per_day=26)


def test_running_calls_see_each_others_spending():
    first, second = book(Cost(3, 1)), book(Cost(1, 1))
    assert (first.overrun(), first.usd_left()) == (None, 1)
    second.update(Cost(2.5, 2))
    assert first.overrun().key == "usd_per_day"


def test_a_running_call_is_not_ended_on_a_guess_at_its_own_cost():
    book(Cost(1, 100))
    assert book(Cost(None, 1000)).overrun() is None
    with pytest.raises(Skip, match=r"\$11.00"):
        book(Cost())


def test_threads_cannot_pass_a_cap_together():
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(book, Cost(0.1, 1), calls_per_day=5) for _ in range(16)]
    assert sum(isinstance(attempt.exception(), Skip) for attempt in tries) == 11
    assert spent_today(loop(), NOON) == Spent(0.5, 5, 5)


def test_a_damaged_ledger_lifts_no_cap():
    book(Cost(5, 1))
    ledger().query("UPDATE documents SET body = ? WHERE name = ?", b"{", day_of(NOON).name)
    with pytest.raises(AutomatonError, match="damaged"):
        book(Cost())


def test_a_call_waits_while_others_hold_the_rest_of_the_cap():
    book(Cost(1.5, 1))
    running = [start(), start(), start()]
    with pytest.raises(OutOfTime):
        start(seconds=0)
    with running[0]:
        running[0].update(Cost(0.1, 1))
    assert start(seconds=0).overrun() is None


def test_under_the_machines_cap_a_loops_first_call_runs_alone():
    save_setting("limits", "usd_per_day", 100)
    with start("new"), pytest.raises(OutOfTime):
        start(seconds=0)
    with start("new"):
        assert start(seconds=0).overrun() is None
