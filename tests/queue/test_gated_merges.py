"""The base gets only what passed in that combination, and only if it is still what was judged."""

import pytest

from automaton.store.loop import Loop
from tests.queue.chores import NEXT, chore_loop, done, land, outcomes, waiting, with_chores
from tests.support import wait_for

NEEDS = "! test -e needs || test -e $(cat needs)"


@pytest.fixture
def project(project):
    return with_chores(project)


@pytest.mark.parametrize("form", [[], ["--squash"]])
def test_a_change_that_fails_with_the_users_work_is_left_out(project, form):
    chore_loop(project, gates=[NEEDS])
    land(project, 3)
    project.commit({"needs": "chores/2\n"})

    applied = project.json("--apply", "demo", *form, code=0)

    assert (applied["commits"], done(project, "main")) == (2, [1, 3])
    assert applied["turned_away"][0].startswith("Iteration 2 fails.")
    assert (outcomes(project), waiting(project)) == (["landed", "rejected conflict", "landed"], [])


@pytest.mark.parametrize("form", [[], ["--only", "1"]])
def test_only_skipping_the_checks_merges_what_fails(project, form):
    chore_loop(project, gates=[NEEDS])
    land(project, 1)
    base = project.commit({"needs": "chores/1\n"})
    with Loop("demo", project.path).locked():
        assert "Iteration 1 fails" in project.run("--apply", "demo", *form, code=1).stderr
    assert project.git("rev-parse", "main") == base

    project.run("--apply", "demo", *form, "--skip-checks")

    assert done(project, "main") == [1]


def test_a_red_base_takes_nothing_and_costs_no_change(project):
    chore_loop(project, gates=[NEEDS])
    land(project, 2)
    project.commit({"needs": "nothing\n"})

    assert "--skip-checks" in project.run("--apply", "demo", code=1).stderr
    project.ends("failed", "baseline")

    assert (done(project, "main"), waiting(project)) == ([], [1, 2])


def test_applying_works_beside_a_tick(project):
    chore_loop(project, gates=[NEEDS])
    land(project, 2)
    project.commit({"notes": "two\n"})
    with Loop("demo", project.path).locked():
        project.run("--apply", "demo")
    assert (done(project, "main"), project.status()["waiting"]) == ([1, 2], 0)

    land(project, 1)

    assert waiting(project) == [3]
    assert project.log()[1]["commit"] == project.git("rev-parse", "main")


def held_up(project, tmp_path, command, *arguments):
    """Start a verb, and return once `command`, made by `pausing`, has been reached."""
    (tmp_path / "hold").touch()
    running = project.start(*arguments)
    wait_for((tmp_path / "reached").exists)
    command()
    (tmp_path / "hold").unlink()
    return running.communicate(timeout=120)[1].decode(), running.returncode


def pausing(tmp_path):
    return f"while test -e {tmp_path}/hold; do touch {tmp_path}/reached; sleep 0.05; done"


def test_a_base_that_moves_while_it_is_judged_is_left_alone(project, tmp_path):
    chore_loop(project, gates=[pausing(tmp_path)], sandbox__mode="off")
    land(project, 1)
    project.commit({"notes": "two\n"})

    said, code = held_up(project, tmp_path, lambda: project.commit({}), "--apply", "demo")

    assert (code, done(project, "main")) == (1, [])
    assert "main has moved on" in said


def test_a_commit_that_is_reset_while_the_agent_works_stays_gone(project, tmp_path):
    project.commit({"mistake": "oops\n"})
    chore_loop(project, f"{pausing(tmp_path)}; {NEXT}", land__mode="merge", sandbox__mode="off")

    held_up(project, tmp_path, lambda: project.git("reset", "--hard", "HEAD~"), "--tick", "demo")
    assert done(project, "main") == []
    land(project, 1)

    assert done(project, "main") == [1, 2]
    assert "mistake" not in project.git("log", "--all", "--name-only")


def test_a_revert_that_fails_the_gates_is_not_merged(project):
    chore_loop(project, gates=["! test -e clean || ! test -e chores/1"], land__mode="merge")
    land(project, 1)
    project.commit({"clean": ""})

    assert "cannot be merged" in project.json("--rollback", "demo", code=0)["detail"]

    assert done(project, "main") == [1]
