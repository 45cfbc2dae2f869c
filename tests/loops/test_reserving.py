"""The caps, under real ticks that run at once."""

import json

import pytest

from automaton.loops.config import save_setting
from tests.support import DECREMENT, Project, wait_for


def paid(calls, pause="sleep 1"):
    return f"echo call >>{calls}/all; {pause}; {DECREMENT}; echo USAGE usd=1"


@pytest.fixture
def calls(tmp_path):
    (folder := tmp_path / "calls").mkdir()
    return folder


def count(calls):
    return len((calls / "all").read_text().split())


@pytest.mark.parametrize(
    ("loops", "cap"),
    [pytest.param(6, 2, marks=pytest.mark.long), pytest.param(30, 5, marks=pytest.mark.slow)],
)
def test_loops_that_tick_at_once_keep_the_machines_cap(tmp_path, calls, loops, cap):
    save_setting("limits", "usd_per_day", cap)
    projects = [Project(tmp_path / f"p{n}", {"value": "10\n"}) for n in range(loops)]
    for project in projects:
        project.loop(paid(calls), sandbox__writable=[str(calls)])
    ticks = [project.start("--tick", "demo", "--json") for project in projects]
    reasons = [json.loads(tick.communicate()[0])["reason"] for tick in ticks]
    assert count(calls) == cap
    assert reasons.count("budget") == loops - cap


@pytest.mark.long
def test_candidates_keep_the_loops_cap(project, calls):
    project.loop(paid(calls), sandbox__writable=[str(calls)], candidates=4, limits__usd_per_day=2)
    project.ends("landed")
    assert count(calls) in (2, 3)


@pytest.mark.long
def test_a_killed_ticks_reservation_is_settled_at_what_such_calls_cost(project, calls):
    agent = paid(calls, "[ $AUTOMATON_ITERATION != 2 ] || sleep 600")
    project.loop(agent, sandbox__writable=[str(calls)], limits__usd_per_day=3)
    project.ends("landed")
    tick = project.start("--tick", "demo")
    wait_for(lambda: count(calls) == 2)
    tick.kill()
    tick.communicate()
    project.ends("landed")
    project.ends("skipped", "budget")
