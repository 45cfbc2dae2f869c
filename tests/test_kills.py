"""A kill at any instant loses nothing, and the next tick needs no help."""

import itertools
import json
import random
import subprocess
import threading
import time

import psutil
import pytest

from tests.promises import assert_counted, kill_with_children, killed_at, survivors
from tests.support import DECREMENT, wait_for

# Each change is another, so that none is turned away as a repeat of one that was rolled back.
AGENT = f"{DECREMENT}; echo $AUTOMATON_ITERATION > tried"
STRIDES = [4, pytest.param(1, marks=pytest.mark.slow)]


@pytest.fixture
def project(project):
    project.commit({"value": "1000\n"})
    return project


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.long
def test_a_tick_killed_at_each_durable_step(project, stride):
    project.loop(AGENT, gates=["true"], land__mode="merge", healer__every=0)
    project.write({"notes": "unsaved\n"})
    project.ends("landed")
    for step in itertools.count(1, stride):
        if not killed_at(project, step, "--tick", "demo"):
            break
        assert project.ends("landed")["commit"] == project.git("rev-parse", "main")
        assert_counted(project)
        assert project.git("status", "--porcelain") == "M notes"
    assert step > 12


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.long
def test_a_rollback_killed_at_each_durable_step(project, stride):
    project.loop(AGENT, limits__rollbacks=100, healer__every=0)
    before = project.checkout()
    project.ends("landed")
    for step in itertools.count(1, stride):
        if not killed_at(project, step, "--rollback", "demo"):
            break
        project.ends("landed")
        assert_counted(project)
    assert step > 4
    assert project.checkout() == before


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.long
def test_an_apply_killed_at_each_durable_step(project, stride):
    project.loop(AGENT, land__mode="review", limits__stall=100, healer__every=0)
    held = project.ends("held", "review")["iteration"]
    for step in itertools.count(1, stride):
        if not killed_at(project, step, "--apply", "demo", held):
            break
        held = project.ends("held", "review")["iteration"]
        assert_counted(project)
    assert step > 4
    project.commit({"notes": "two\n"})
    for step in itertools.count(1):
        if not killed_at(project, step, "--apply", "demo"):
            break
        assert project.git("status", "--porcelain") == ""
    assert (project.path / "value").read_text().strip() == project.landed("value")


@pytest.mark.parametrize("kills", [5, pytest.param(200, marks=pytest.mark.slow)])
@pytest.mark.long
def test_ticks_killed_at_random_instants(project, kills):
    project.loop(AGENT, gates=["true"])
    before, chance = project.checkout(), random.Random(9)
    started = time.monotonic()
    project.ends("landed")
    seconds = time.monotonic() - started
    for number in range(kills):
        tick = project.start("--tick", "demo")
        time.sleep(chance.uniform(0.1, 1) * seconds)
        if number % 2:
            kill_with_children(tick.pid)
        tick.kill()
        tick.communicate()
        started = time.monotonic()
        project.ends("landed")
        seconds = time.monotonic() - started
        assert_counted(project)
    assert project.checkout() == before


@pytest.mark.parametrize("guard_too", [False, True])
def test_an_unconfined_agent_does_not_outlast_a_kill(project, tmp_path, guard_too):
    began = tmp_path / "began"
    project.loop(f"[ -e {began} ] || {{ : > {began}; sleep 600; }}; {AGENT}", sandbox__mode="off")
    tick = project.start("--tick", "demo")
    wait_for(began.exists)
    assert project.json("--status")["loops"][0]["working_on"] == 1
    if guard_too:
        (guard,) = (c for c in psutil.Process(tick.pid).children() if "guard" in c.cmdline())
        guard.kill()
    tick.kill()
    tick.communicate()
    assert "Iteration 1 was cut off" in project.run("--status").stdout
    if guard_too:
        assert survivors(project)
    else:
        wait_for(lambda: not survivors(project), seconds=30)
    project.ends("landed")
    assert_counted(project)


def test_eight_ticks_at_once(project):
    project.loop(AGENT)
    ticks = [project.start("--tick", "demo", "--json") for _ in range(8)]
    endings = {
        (record := json.loads(t.communicate()[0]))["reason"] or record["outcome"] for t in ticks
    }
    assert {"landed"} <= endings <= {"landed", "locked"}
    assert_counted(project)


@pytest.mark.parametrize("ticks", [4, pytest.param(30, marks=pytest.mark.slow)])
@pytest.mark.long
def test_the_user_commits_rebases_and_prunes_meanwhile(project, ticks):
    project.loop(AGENT, limits__consecutive_failures=100)
    project.ends("landed")
    done, rounds = threading.Event(), []

    def work():
        while not done.is_set():
            for command in (
                f"echo {len(rounds)} > notes; git commit -qam Mine",
                "git rebase -q --force-rebase HEAD~",
                "git gc -q --prune=now",
            ):
                subprocess.run(command, shell=True, cwd=project.path, capture_output=True)
            rounds.append(None)

    user = threading.Thread(target=work)
    user.start()
    try:
        for _ in range(ticks):
            project.tick()
    finally:
        done.set()
        user.join()
    project.ends("landed")
    assert_counted(project)
    assert project.landed("notes") == (project.path / "notes").read_text().strip() != "one"
