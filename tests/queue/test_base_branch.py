import pytest

from tests.support import DECREMENT


def test_the_loop_starts_from_the_base_wherever_that_has_moved(project):
    project.loop("true")
    project.ends("no-change")
    moved = project.commit({"notes": "two\n"})
    project.configure(agent__command=DECREMENT)
    assert project.ends("landed")["baseline"] == moved

    project.commit({"notes": "three\n"})
    project.ends("landed")
    assert (project.landed("notes"), project.landed("value")) == ("three", "8")


@pytest.mark.parametrize("how", ["merge", "squash", "cherry-pick"])
def test_work_that_the_user_took_is_no_conflict_even_once_both_have_moved_on(project, how):
    project.loop()
    project.ends("landed")
    taken = project.ends("landed")["commit"]
    project.ends("landed")
    project.commit({"notes": "two\n"})
    if how == "cherry-pick":
        project.git("cherry-pick", f"main..{taken}")
    else:
        project.git("merge", "--squash" if how == "squash" else "--no-edit", taken)
    project.commit({}, "Take the loop's work")

    assert project.ends("landed")["metric"]["before"] == 7
    assert project.landed("notes") == "two"


def test_a_branch_that_is_checked_out_anywhere_is_not_moved(project, tmp_path):
    project.loop()
    tip = project.ends("landed")["commit"]
    project.git("worktree", "add", tmp_path / "look", "automaton/demo")
    project.ends("skipped", "checked-out")
    project.git("-C", tmp_path / "look", "bisect", "start")
    project.git("-C", tmp_path / "look", "checkout", "--detach")
    project.ends("skipped", "checked-out")
    assert project.tip() == tip


def test_a_base_that_is_gone_is_named(project):
    project.loop()
    project.git("branch", "-m", "trunk")
    assert "base=BRANCH" in project.ends("failed", "setup")["detail"]
    project.configure(base="trunk")
    project.ends("landed")
