"""Ordinary trouble makes a loop wait or back off. It needs nobody to go on."""

import time

import pytest

from automaton.loops.loop_json import load_definition
from automaton.loops.trust import digest
from automaton.store.state import TIMING
from automaton.tick import tick
from tests.queue.chores import NEXT, chore_loop, land, with_chores

HOUR = 3600


@pytest.fixture
def project(project):
    return with_chores(project)


@pytest.fixture
def scheduled(monkeypatch):
    """A scheduled tick, some hours after the last one."""

    def run(loop, hours=1):
        then = time.time() + hours * HOUR
        monkeypatch.setattr(time, "time", lambda: then)
        record = tick(loop, "scheduled")
        return " ".join(filter(None, (record.outcome, record.reason)))

    return run


@pytest.mark.parametrize(
    ("settings", "ending", "cause"),
    [
        ({"gates": ["! test -e trouble"]}, "failed baseline", "the base branch"),
        ({"agent": f"test -e trouble && exit 7; {NEXT}"}, "failed agent", "the agent"),
    ],
)
def test_a_loop_goes_on_at_the_first_tick_after_the_cause_is_gone(
    project, scheduled, settings, ending, cause
):
    loop = chore_loop(project, limits__stall=2, **settings)
    assert scheduled(loop) == "landed"
    project.commit({"trouble": ""})
    assert [scheduled(loop) for _ in range(5)] == [ending] * 5
    status = project.status()
    assert status["status"] == "running" and status["waiting_for"].startswith(cause)
    assert f"Waits for  {cause}" in project.run("--status").stdout

    project.git("rm", "-q", "trouble")
    project.commit({})

    assert scheduled(loop) == "landed"
    assert (project.status()["waiting_for"], project.status()["waiting"]) == (None, 2)


def test_a_red_base_uses_up_no_iterations(project):
    chore_loop(project, gates=["test -e mended"], limits__iterations=1)
    project.ends("failed", "baseline")
    project.commit({"mended": ""})
    land(project, 1)
    project.ends("skipped", "budget")


def test_timeouts_do_not_halt(project, scheduled):
    loop = chore_loop(project, "sleep 30", agent__timeout_seconds=0.2)
    assert [scheduled(loop) for _ in range(3)] == ["failed timeout"] * 3
    assert "in time" in project.status()["waiting_for"]


@pytest.mark.long
def test_bad_tries_back_off_until_one_is_good(project, scheduled):
    agent = f"{NEXT}; test $AUTOMATON_ITERATION -gt 4 || echo $AUTOMATON_ITERATION > broken"
    loop = chore_loop(project, agent, gates=["! test -e broken"])
    bad, early = "rejected gate", "skipped not-due"

    ends = [scheduled(loop) for _ in range(10)]

    assert ends == [bad, bad, bad, early, bad, early, early, early, "landed", "landed"]


def test_a_task_is_given_up_and_the_loop_is_not(project):
    agent = f"{NEXT}; test $AUTOMATON_ITERATION -gt 3 || echo $AUTOMATON_ITERATION > broken"
    chore_loop(project, agent, gates=["! test -e broken"])
    project.run("--add-task", "demo", "Do the impossible")
    for _ in range(3):
        assert project.ends("rejected", "gate")["task"] == 1
    assert project.ends("landed")["task"] is None


def test_a_run_stops_after_three_failures_and_leaves_the_loop_running(project):
    chore_loop(project, "exit 7")
    project.run("--run", "demo", "--iterations", "9", code=1)
    assert (len(project.log()), project.status()["status"]) == (3, "running")


def test_a_full_queue_spends_nothing_until_some_are_taken(project, scheduled):
    loop = chore_loop(project, limits__waiting=2)
    assert [scheduled(loop) for _ in range(3)] == ["landed", "landed", "skipped nothing-to-do"]
    assert "take or drop" in project.status()["waiting_for"]
    land(project, 1)

    project.run("--apply", "demo", "--only", "1-2")

    assert project.status()["waiting_for"] is None
    assert scheduled(loop) == "landed"
    assert loop.store.read(TIMING).bad_tries == 0


def test_only_a_loop_from_a_template_has_a_limit_on_what_waits(project):
    project.commit({"code.py": "x = 1\n"})
    project.create("made", "lint")
    assert '"waiting": 20' in (project.folder("made") / "loop.json").read_text()
    assert load_definition(chore_loop(project)).limits.waiting is None


def test_an_approval_of_the_first_releases_default_for_failures_holds(project):
    loop = chore_loop(project)
    approved = digest(loop, load_definition(loop))
    project.run("--configure-loop", "demo", "--set", "limits.consecutive_failures=3")
    assert digest(loop, load_definition(loop)) == approved
