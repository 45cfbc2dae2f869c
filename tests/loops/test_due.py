import time
from datetime import datetime

import pytest

from automaton.loops.definition import Definition, Limits, Schedule
from automaton.loops.due import due_at
from automaton.store.state import Timing

pytestmark = pytest.mark.quick
NOW = 1_800_000_000


def every(interval, window=None, **limits):
    return Definition(name="x", schedule=Schedule(interval, window), limits=Limits(**limits))


def worked(definition, firings):
    timing = Timing()
    for now in firings:
        if due_at(definition, timing, 0, now, "scheduled") <= now:
            timing.last_scheduled = now
            timing.recent_starts.append(now + 2)
    return len(timing.recent_starts)


@pytest.mark.parametrize("interval", [60, 900, 3600])
def test_jitter_skips_no_firing(interval):
    assert worked(every(interval), [NOW + n * interval + n % 2 * 5 for n in range(200)]) == 200


def test_an_interval_that_cron_cannot_say_is_kept():
    assert worked(every(5400), range(NOW, NOW + 9 * 3600, 1800)) == 6


def test_the_gap_and_the_hourly_cap_bind_a_failure_but_the_interval_does_not():
    timing = Timing(last_scheduled=NOW - 1, recent_starts=[NOW - 100])
    assert due_at(every(3600), timing, 0, NOW, "failure") == NOW + 800
    timing = Timing(recent_starts=[NOW - 400, NOW - 300, NOW - 200, NOW - 100])
    assert due_at(every(3600, min_gap_seconds=0), timing, 0, NOW, "failure") == NOW + 3200


def test_a_clock_that_was_set_back_blocks_nothing():
    timing = Timing(last_scheduled=NOW + 10**6, recent_starts=[NOW + 10**6])
    assert due_at(every(3600), timing, 0, NOW, "scheduled") == NOW


def test_a_stalled_loop_backs_off_up_to_a_day():
    waits = [
        due_at(every(3600), Timing(recent_starts=[NOW]), stall, NOW, "scheduled") - NOW + 30
        for stall in (9, 10, 11, 500)
    ]
    assert waits == [900, 7200, 14400, 86400]


@pytest.fixture
def central_europe():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("window", "now", "due"),
    [
        ("22:00-07:00", "2027-01-10 23:30", "2027-01-10 23:30"),
        ("22:00-07:00", "2027-01-10 07:00", "2027-01-10 22:00"),
        ("09:00-17:00", "2027-03-27 18:00", "2027-03-28 09:00"),
        ("09:00-17:00", "2027-10-30 18:00", "2027-10-31 09:00"),
        ("02:30-05:00", "2027-03-28 01:00", "2027-03-28 03:30"),
    ],
)
def test_a_window_is_in_local_time_also_when_the_clocks_change(central_europe, window, now, due):
    start = datetime.fromisoformat(now).timestamp()
    moment = due_at(every(60, window), Timing(), 0, start, "scheduled")
    assert datetime.fromtimestamp(moment) == datetime.fromisoformat(due)
