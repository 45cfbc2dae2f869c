import json
import signal

import pytest

from tests.support import wait_for


@pytest.fixture
def probe(tmp_path):
    """A folder outside the sandbox. The watch notes each run there, and fails once `bad` exists."""
    folder = tmp_path / "probe"
    folder.mkdir()
    (folder / "runs").touch()
    return folder


def watched(project, probe, **values):
    command = f"cat value >> {probe}/runs; test ! -e {probe}/bad"
    watch = {"command": command, "minutes": 10, "interval_seconds": 0.2}
    project.loop(watch=watch, sandbox__writable=[str(probe)], **values)


def runs(probe):
    return (probe / "runs").read_text().split()


def watching(project, probe):
    tick = project.start("--tick", "demo", "--json")
    wait_for(lambda: len(runs(probe)) >= 2)
    return tick


def test_harm_that_shows_later_is_rolled_back_and_nothing_lands_meanwhile(project, probe):
    watched(project, probe, land__mode="merge", metric__target=9)
    tick = watching(project, probe)
    project.ends("skipped", "locked")
    assert (project.path / "value").read_text() == "9\n"

    (probe / "bad").touch()

    record = json.loads(tick.communicate()[0])
    assert (tick.returncode, record["outcome"], record["iteration"]) == (0, "rolled-back", 1)
    assert "The watch" in record["detail"]
    assert (project.path / "value").read_text() == "10\n"
    assert project.status()["status"] == "running"
    project.ends("rejected", "duplicate")


def test_a_watch_that_passes_is_not_repeated(project, probe):
    watched(project, probe, watch__minutes=0, metric__target=8)
    project.ends("landed")
    project.ends("landed")
    assert runs(probe) == ["9", "8"]
    assert project.status()["status"] == "done"


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_the_watch_survives_the_end_of_its_tick(project, probe, number):
    watched(project, probe, metric__target=9)
    tick = watching(project, probe)
    tick.send_signal(number)
    tick.communicate()
    (probe / "bad").touch()

    assert project.ends("rolled-back")["iteration"] == 1

    assert [entry["outcome"] for entry in project.log()] == ["rolled-back"]
    assert project.landed("value") == "10"


@pytest.mark.slow
def test_a_rollback_waits_for_a_checked_out_branch_and_keeps_its_verdict(project, probe):
    watched(project, probe)
    tick = watching(project, probe)
    project.git("switch", "automaton/demo")
    (probe / "bad").touch()
    assert "checked out" in json.loads(tick.communicate()[0])["warnings"][-1]
    (probe / "bad").unlink()
    project.ends("skipped", "checked-out")
    project.git("switch", "main")
    project.ends("rolled-back")


@pytest.mark.slow
def test_harm_that_cannot_be_reverted_halts_the_loop(project, probe):
    watched(project, probe, land__mode="merge")
    tick = watching(project, probe)
    mine = project.commit({"value": "7\n"})
    (probe / "bad").touch()
    tick.communicate()

    status = project.status()
    assert status["status"] == "halted"
    assert "git revert" in status["reason"]
    assert project.git("rev-parse", "main") == mine


def test_a_rollback_by_hand_need_not_wait_for_the_watch(project, probe):
    watched(project, probe)
    tick = watching(project, probe)
    assert project.json("--rollback", "demo", code=0)["outcome"] == "rolled-back"
    assert json.loads(tick.communicate()[0])["outcome"] == "rolled-back"


@pytest.mark.slow
def test_an_accepted_iteration_is_watched_by_the_next_tick_and_a_hang_is_harm(project):
    project.loop(land__mode="review", watch={"command": "sleep 600", "timeout_seconds": 0.5})
    project.ends("held", "review")
    project.run("--apply", "demo", 1)
    assert "timed out" in project.ends("rolled-back")["detail"]


@pytest.mark.parametrize(("bad_runs", "outcome"), [(2, "landed"), (3, "rolled-back")])
def test_a_watch_forgives_fewer_failures_than_its_budget(project, probe, bad_runs, outcome):
    command = f"echo run >> {probe}/runs; test $(wc -l < {probe}/runs) -gt {bad_runs}"
    watch = {"command": command, "minutes": 0, "interval_seconds": 0.05, "failures": 3}
    project.loop(watch=watch, sandbox__writable=[str(probe)])
    project.ends(outcome)
    assert len(runs(probe)) == 3
