import re
import shlex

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


def test_a_refused_merge_names_every_file_and_its_advice_works(project):
    names = [f"a rather long folder name/file-{number}.txt" for number in range(25)]
    project.commit(dict.fromkeys(names, "one\n\n\n\n\ntwo\n") | {".gitignore": "built/\n"})
    story = Story(project)
    story.land(dict.fromkeys(names, "ONE\n\n\n\n\ntwo\n") | {"né": "1\n", "built/x": "1\n"})
    project.write(dict.fromkeys(names, "one\n\n\n\n\nmine\n"))
    project.write({"né": "mine\n", "built/x": "mine\n", "built/y": "", "notes": "unrelated\n"})

    said = story.say("--apply", code=1)

    assert "uncommitted changes in 25 files" in said and all(name in said for name in names)
    assert "2 files that git does not track: né, built/x." in said and "notes" not in said
    stash, pop, _ = map(shlex.split, re.findall("`(.+?)`", said))
    project.git(*stash[1:])
    assert "stash" not in story.say("--apply", code=1).replace(str(project.path), "")
    for name in ("né", "built/x"):
        (project.path / name).unlink()
    story.say("--apply")
    project.git(*pop[1:])
    assert (project.path / names[0]).read_text() == "ONE\n\n\n\n\nmine\n"


def test_a_revert_needs_the_user_until_it_is_merged_which_it_can_be_alone(project):
    story = Story(project)
    story.land()
    story.say("--apply")
    story.land({"other": "new\n"})
    story.say("--rollback", 1)

    assert story.status()["reverts"] == [1]
    for verb in ("--status", "--report"):
        assert "`automaton --apply demo --only 1`" in story.say(verb)
    story.say("--apply", "--only", 1)

    assert (project.path / "value").read_text() == "10\n" and "other" not in project.files("main")
    assert (story.status()["reverts"], story.status()["waiting"]) == ([], 1)
    assert "still has" not in story.say("--status") + story.say("--report") + story.say("--show", 1)
