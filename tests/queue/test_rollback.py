import pytest

from tests.support import DECREMENT


def test_a_rollback_is_a_revert_and_the_change_does_not_land_again(project):
    project.loop(f"{DECREMENT}; echo Lower it")
    before, landed = project.checkout(), project.ends("landed")

    record = project.json("--rollback", "demo", "--why", "It broke the shop.", code=0)

    assert (record["iteration"], record["outcome"]) == (1, "rolled-back")
    assert project.log() == [record]
    assert project.git("rev-parse", "automaton/demo^") == landed["commit"]
    message = project.git("log", "-1", "--format=%B", "automaton/demo")
    assert message.startswith(f'Revert "Lower it"\n\nThis reverts commit {landed["commit"]}.')
    assert "It broke the shop." in message
    assert project.landed("value") == "10"
    assert "still has" not in record["detail"]
    assert project.checkout() == before
    assert "rolled back" in project.ends("rejected", "duplicate")["detail"]
    assert "no landed change" in project.run("--rollback", "demo", code=1).stderr
    assert "outcome is rejected" in project.run("--rollback", "demo", 2, code=1).stderr


@pytest.mark.parametrize("how", [pytest.param("--ff-only", marks=pytest.mark.slow), "--squash"])
def test_work_that_the_user_has_merged_is_reverted_on_top_of_theirs(project, how):
    project.loop()
    project.ends("landed")
    project.git("merge", how, "automaton/demo")
    project.commit({}, "Take it")
    mine = project.commit({"notes": "mine\n"})

    record = project.json("--rollback", "demo", code=0)

    assert "main still has the change" in record["detail"]
    assert project.git("rev-parse", "main") == mine
    project.run("--apply", "demo")
    assert [(project.path / name).read_text() for name in ("value", "notes")] == ["10\n", "mine\n"]


def test_under_merge_the_base_follows_and_enough_rollbacks_halt_the_loop(project):
    project.loop(land__mode="merge", limits__rollbacks=2)
    project.ends("landed")
    project.ends("landed")
    tip = project.tip()
    assert "later work changed value" in project.run("--rollback", "demo", 1, code=1).stderr
    assert project.tip() == tip

    assert "halted" not in project.run("--rollback", "demo").stderr
    assert "2 rollbacks" in project.run("--rollback", "demo").stderr

    assert (project.path / "value").read_text() == "10\n"
    assert project.git("status", "--porcelain") == ""
    assert project.git("rev-list", "--count", "main") == "5"
    assert project.status()["status"] == "halted"


@pytest.mark.slow
def test_a_checked_out_branch_stays_and_the_users_own_revert_is_not_repeated(project):
    project.loop()
    project.ends("landed")
    project.git("switch", "automaton/demo")
    assert "checked out" in project.run("--rollback", "demo", code=1).stderr
    project.git("revert", "--no-edit", "HEAD")
    project.git("switch", "main")

    assert "no longer had the change" in project.json("--rollback", "demo", code=0)["detail"]

    assert project.tip() == project.git("rev-parse", "main")


def test_another_added_test_does_not_bring_a_reverted_change_back(project):
    project.loop(f"{DECREMENT}; echo pass > test_$AUTOMATON_ITERATION.py")
    project.ends("landed")
    project.run("--rollback", "demo")
    project.ends("rejected", "duplicate")
