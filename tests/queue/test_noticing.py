"""What the user has taken back stays away, even from a squash without the loop's trailers."""

from automaton.store.tasks import add_task
from tests.queue.chores import chore_loop, done, land, outcomes, waiting, with_chores


def squash(project, files):
    project.git("merge", "--squash", "automaton/demo")
    project.commit(files, "Tidy up")


def test_a_squash_with_other_work_does_not_come_back_after_its_revert(project):
    chore_loop(with_chores(project))
    land(project, 2)
    squash(project, {"notes": "two\n"})
    project.git("revert", "--no-edit", "HEAD")
    project.run("--apply", "demo")
    assert done(project, "main") == []
    project.ends("rejected", "duplicate")
    assert outcomes(project)[:2] == ["rolled-back"] * 2


def test_a_reset_to_before_the_file_had_the_changed_line_takes_the_change_back(project):
    project.loop()
    project.commit({"value": "20\n"})
    land(project, 1)
    squash(project, {})
    project.run("--apply", "demo")
    land(project, 1)
    project.git("reset", "--hard", "HEAD~2")
    project.ends("landed")
    assert outcomes(project) == ["rolled-back", "rejected conflict", "landed"]
    assert waiting(project) == [3]


def test_a_healers_task_does_not_bring_back_what_the_user_took_from_another_loop(project):
    chore_loop(with_chores(project))
    land(project, 1)
    squash(project, {})
    project.git("revert", "--no-edit", "HEAD")
    project.ends("rejected", "duplicate")
    add_task(chore_loop(project, name="other"), "Mend the gate", "healer")
    assert project.ends("rejected", "duplicate", name="other")["purpose"] == "healer"


def test_a_squash_that_was_reset_away_is_noticed_though_its_line_was_then_rewritten(project):
    project.loop()
    land(project, 1)
    squash(project, {})
    project.configure(agent__command="true")
    project.ends("no-change")
    project.git("reset", "--hard", "HEAD~1")
    project.commit({"value": "20\n"})
    project.ends("no-change")
    assert outcomes(project)[0] == "rolled-back"
