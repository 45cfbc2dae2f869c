import json
import signal
import subprocess

import psutil
import pytest

from automaton.store.loop import Loop
from automaton.store.runs import is_going, last_run
from tests.support import AUTOMATON, DECREMENT, own_nap, processes_with, wait_for

NAP = own_nap(7351)
HANGS_IN_THE_SECOND = f'[ "$AUTOMATON_ITERATION" = 2 ] && sleep {NAP}; {DECREMENT}'


def run(project, *options, code=0):
    return project.json("--run", "demo", *options, code=code)


def outcomes(result):
    return [entry["outcome"] for entry in result["iterations"]]


def test_it_counts_iterations_and_tags_both_ends(project):
    project.loop()
    project.git("tag", "v1.0")
    before = project.checkout()

    result = run(project, "--iterations", 3)

    assert (result["reason"], outcomes(result)) == ("iterations", ["landed"] * 3)
    assert project.landed("value") == "7"
    start, end = result["tags"]
    assert project.git("rev-parse", start) == project.git("rev-parse", "main")
    assert project.git("rev-parse", end) == project.tip() == result["last_commit"]
    as_setuptools_scm = ("describe", "--tags", "--abbrev=0", "--match", "*[0-9]*", project.tip())
    assert project.git(*as_setuptools_scm) == "v1.0"
    assert project.checkout() == before

    said = project.run("--run", "demo", "--until-landed").stdout
    assert "The plan for demo" in said
    assert "Run b of demo stopped (landed)" in said
    assert "There was no run" not in (
        refusal := project.run("--run", "demo", "--resume", code=1).stderr
    )
    assert "Run b is over" in refusal


def test_it_stops_at_the_target(project):
    project.loop(metric__target=8)
    result = run(project)
    assert (result["reason"], result["landed"]) == ("target", 2)


def test_it_stops_on_repeated_failure(project):
    project.loop("echo Out of order; exit 1", limits__consecutive_failures=2)
    result = run(project, code=1)
    assert (result["reason"], outcomes(result)) == ("failures", ["failed"] * 2)
    assert "Out of order" in result["detail"]


def test_it_stops_at_the_daily_cap(project):
    project.loop(limits__calls_per_day=1)
    result = run(project)
    assert (result["reason"], result["landed"]) == ("money", 1)


def test_the_clock_starts_after_the_preflight_and_the_last_iteration_ends(project):
    project.commit({"gate": "#!/bin/sh\n[ $(cat value) != 10 ] || sleep 1.2\n"})
    project.loop(f"sleep 1; {DECREMENT}", gates=["./gate"])
    result = run(project, "--for", "1s")
    assert (result["reason"], outcomes(result)) == ("time", ["landed"])


@pytest.mark.slow
def test_an_iteration_that_outlasts_the_grace_is_cut_short(project):
    project.loop("sleep 7353")
    result = run(project, "--for", "1s")
    assert (result["reason"], outcomes(result)) == ("time", ["interrupted"])
    assert not processes_with("7353")


@pytest.mark.parametrize(
    ("values", "hook", "words"),
    [
        ({"gates": ["false"]}, None, "fails before any change"),
        ({}, "commit-msg", "trial commit fails"),
        ({"land__push": True}, None, "cannot push"),
    ],
)
def test_the_preflight_refuses_before_any_agent_is_called(project, values, hook, words):
    project.loop(**values)
    if hook:
        project.write({f".git/hooks/{hook}": "#!/bin/sh\nexit 1\n"})
    assert words in project.run("--run", "demo", code=1).stderr
    assert not (project.logs() / "1").exists()
    assert project.git("tag") == ""


@pytest.mark.parametrize(
    "ending", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.slow)]
)
def test_an_ended_run_is_resumed_with_what_is_left(project, ending):
    project.loop(HANGS_IN_THE_SECOND)
    running = project.start("--run", "demo", "--iterations", "2", "--json")
    wait_for(lambda: processes_with(NAP))
    running.send_signal(ending)
    out, _ = running.communicate()
    if ending == signal.SIGINT:
        assert (running.returncode, json.loads(out)["reason"]) == (130, "interrupted")

    result = run(project, "--resume")

    assert (result["id"], result["reason"]) == ("a", "iterations")
    assert outcomes(result) == ["landed", "interrupted", "landed"]
    assert project.git("rev-parse", result["tags"][-1]) == project.tip()
    assert not processes_with(NAP)


def test_a_detached_run_outlives_its_session_and_obeys_a_stop(project):
    project.loop(HANGS_IN_THE_SECOND)
    loop = Loop("demo", project.path)
    command = [*AUTOMATON, "--run", "demo", "--detach", "--json"]
    started = subprocess.run(command, cwd=project.path, capture_output=True, start_new_session=True)
    worker = psutil.Process(json.loads(started.stdout)["process"][0])
    try:
        wait_for(lambda: processes_with(NAP))
        assert is_going(last_run(loop))
        assert "is at work" in project.run("--run", "demo", code=1).stderr
    finally:
        project.run("--stop-loop", "demo")

    wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert (last_run(loop).reason, last_run(loop).landed) == ("interrupted", 1)
    assert "stopped (interrupted)" in loop.output("run").read_text()
    assert not processes_with(NAP)
