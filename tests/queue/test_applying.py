import pytest

from automaton.store.notes import lessons
from tests.reports.stories import Story


@pytest.fixture
def story(project):
    """Iteration 3 builds on 2, and 1 stands alone."""
    story = Story(project, gates=["test ! -e needs-a || test -e a"])
    story.land({"a": "a\n"}, summary="Add a")
    story.land(summary="Lower it")
    story.land(summary="Lower it again")
    return story


def subjects(project):
    return project.git("log", "--format=%s", "main").splitlines()


def test_a_squash_is_one_commit_and_the_loop_goes_on(project, story):
    project.commit({"mine": "mine\n"}, "Mine")
    project.write({"notes": "unsaved\n"})

    assert story.json("--apply", "--squash", "-m", "Speed it up")["commits"] == 3

    assert subjects(project) == ["Speed it up", "Mine", "Start"]
    assert (project.path / "value").read_text() == "8\n"
    assert (project.path / "notes").read_text() == "unsaved\n"
    assert story.json("--apply", "--squash")["commits"] == 0
    assert story.json("--tick")["outcome"] == "landed"
    assert story.status()["waiting"] == 1


@pytest.mark.parametrize("how", [[], ["--squash"]])
def test_chosen_iterations_are_taken_and_the_rest_still_waits(project, story, how):
    assert story.json("--apply", "--only", 2, *how)["left"] == 2

    assert subjects(project) == ["Lower it", "Start"]
    assert project.files("main") == ["notes", "value"]
    assert story.status()["waiting"] == 2
    assert "main has it" in story.say("--apply", "--only", 2, code=1)
    assert story.json("--tick")["metric"]["after"] == 7
    assert story.json("--apply", *how)["commits"] == 3
    assert project.git("diff", "main", "automaton/demo") == ""
    assert story.status()["waiting"] == 0


def test_the_first_ones_are_taken_as_they_are(project, story):
    story.say("--apply", "--only", "2,1")
    assert project.git("rev-parse", "main") == project.git("rev-parse", "refs/automaton/demo/2.1")


def test_a_choice_that_does_not_fit_or_pass_changes_nothing(project, story):
    story.land({"needs-a": "\n"})
    story.add("held", "review", {"b": "\n"})
    before = project.checkout()

    assert "does not fit" in story.say("--apply", "--only", 3, code=1)
    assert "test -e a" in story.say("--apply", "--only", 4, code=1)
    assert "`automaton --apply demo 5`" in story.say("--apply", "--only", "1,5", code=1)
    assert "no iteration 9" in story.say("--apply", "--only", 9, code=1)
    assert "These wait: 1, 2, 3, 4" in story.say("--apply", "--only", "7-999999999", code=1)
    for wrong in (["--only", "x"], ["--only", ""], ["--only", "3-1"], [5, "--squash"], ["-m", "x"]):
        story.say("--apply", *wrong, code=2)

    assert project.checkout() == before


def test_unsaved_work_in_the_way_is_kept(project, story):
    project.write({"value": "unsaved\n"})
    before, tip = project.checkout(), project.tip()
    for how in (["--squash"], ["--only", 2]):
        assert "nothing was changed" in story.say("--apply", *how, code=1)
    assert (project.checkout(), project.tip()) == (before, tip)


@pytest.mark.parametrize(
    ("mode", "outcome"), [("review", ("rejected", "dropped")), ("branch", ("rolled-back", None))]
)
def test_a_dropped_change_is_not_tried_again(project, mode, outcome):
    story = Story(project, land__mode=mode, limits__rollbacks=1)
    story.say("--tick")

    dropped = story.json("--drop", 1, "--why", "Too clever")

    assert (dropped["outcome"], dropped["reason"]) == outcome
    assert project.landed("value") == "10"
    assert "Too clever" in lessons(story.loop)[-1]
    status = story.status()
    assert (status["status"], status["waiting"], status["held"]) == ("running", 0, [])
    assert story.json("--tick")["reason"] == "duplicate"
    assert "nothing to drop" in story.say("--drop", 1, code=1)


def test_the_revert_of_merged_work_waits(project, story):
    story.say("--apply", "--squash")
    story.say("--drop", 1)
    assert story.status()["waiting"] == 1
    story.say("--apply")
    assert project.files("main") == ["notes", "value"]


def test_a_commit_that_the_user_dropped_does_not_come_back(project):
    project.commit({"mistake": "\n"})
    story = Story(project)
    story.say("--tick")
    project.git("reset", "-q", "--hard", "HEAD^")

    assert story.status()["waiting"] == story.json("--apply", "--squash")["commits"] == 1
    assert project.files("main") == ["notes", "value"]
