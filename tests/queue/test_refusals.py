"""What the user has taken back never comes again, and loops do not repeat or undo each other."""

import pytest

from tests.queue.chores import chore_loop, done, land, outcomes, waiting, with_chores


@pytest.fixture
def project(project):
    return with_chores(project)


def revert(project):
    project.run("--apply", "demo")
    project.git("revert", "--no-edit", "HEAD")


def reset(project):
    project.run("--apply", "demo")
    project.git("reset", "--hard", "HEAD~")


def squash_and_undo_by_hand(project):
    project.git("merge", "--squash", "automaton/demo")
    project.commit({}, "Take the loop's work")
    project.commit({"chores/2": "chore 2\n"}, "Bring it back")


def revert_on_the_branch(project):
    project.git("switch", "-q", "automaton/demo")
    project.git("revert", "--no-edit", "HEAD")
    project.git("switch", "-q", "main")


@pytest.mark.parametrize("way", [revert, reset, squash_and_undo_by_hand, revert_on_the_branch])
def test_a_change_that_the_user_took_back_does_not_return(project, way):
    loop = chore_loop(project, limits__rollbacks=1)
    land(project, 2)

    way(project)

    assert "taken back by the user" in project.ends("rejected", "duplicate")["detail"]
    assert (outcomes(project)[:2], done(project)) == (["landed", "rolled-back"], [1])
    assert project.status()["status"] == "running"
    prompt = next(loop.logs(3).glob("*prompt*")).read_text()
    assert "chores/2" in prompt.partition("What the owner has refused")[2]


def test_a_refusal_holds_for_other_spacing_other_company_and_other_loops(project):
    chore_loop(project, "rm chores/1; echo 'a = 1' >> notes")
    land(project, 1)
    project.run("--drop", "demo", 1)

    project.configure(agent__command="rm chores/1 chores/2; echo 'a=1' >> notes")
    project.ends("rejected", "duplicate")
    chore_loop(project, "rm chores/1", name="other")
    assert "of the loop demo" in project.ends("rejected", "duplicate", name="other")["detail"]
    project.configure(agent__command="rm chores/2")
    land(project, 1)


def test_later_work_on_the_same_lines_is_no_refusal(project):
    project.loop()
    land(project, 2)
    project.run("--apply", "demo")
    project.commit({"value": "50\n"})
    land(project, 1)
    assert outcomes(project) == ["landed"] * 3


def test_the_revert_of_a_squashed_change_waits_to_be_applied(project):
    chore_loop(project)
    first, _ = land(project, 2)
    project.git("merge", "--squash", first["commit"])
    project.commit({}, "Take one")
    project.run("--drop", "demo", 2)
    project.run("--rollback", "demo", 1)
    assert (project.status()["waiting"], done(project, "main")) == (1, [1])

    assert project.json("--apply", "demo")["commits"] == 1

    assert done(project, "main") == []


def test_a_change_that_another_loop_has_is_not_made_twice_or_undone(project):
    chore_loop(project)
    other = chore_loop(project, name="other")
    land(project, 1)
    assert "already by demo" in project.ends("rejected", "duplicate", name="other")["detail"]
    assert (
        "chores/1" in next(other.logs(1).glob("*prompt*")).read_text().partition("other loops")[2]
    )

    project.run("--apply", "demo")
    project.loop("echo 'chore 1' > chores/1; echo 9 > value", name="third")
    assert "undoes iteration 1" in project.ends("rejected", "duplicate", name="third")["detail"]


def test_another_loops_work_on_the_same_line_costs_only_that_change(project):
    chore_loop(project)
    land(project, 2)
    project.loop("echo longer >> chores/1; echo 9 > value", name="other")
    land(project, 1, "other")
    project.run("--apply", "other")

    land(project, 1)

    assert (waiting(project), done(project)) == ([2, 3], [1, 2])
