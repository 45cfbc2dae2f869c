"""The branch is the base and the changes that wait, whatever the user does to either."""

import itertools

import pytest

from automaton.store.state import POSITION, Position
from tests.promises import assert_whole, killed_at
from tests.queue.chores import NEXT, chore_loop, done, land, outcomes, waiting, with_chores


@pytest.fixture
def project(project):
    return with_chores(project)


def everywhere(project):
    return project.git("log", "--all", "-p")


def test_an_amended_password_is_in_no_history(project):
    project.commit({"settings": "password = hunter2\nlevel = 1\n"})
    chore_loop(project)
    project.run("--run", "demo", "--iterations", "1")
    project.write({"settings": "level = 1\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")
    assert "hunter2" in everywhere(project)

    land(project, 1)
    assert "hunter2" not in everywhere(project)
    project.run("--apply", "demo")

    assert "hunter2" not in everywhere(project)
    assert done(project, "main") == [1, 2]


def test_a_change_keeps_its_number_and_evidence_and_says_where_it_was_measured(project):
    chore_loop(project)
    old = project.git("rev-parse", "main")
    (first,) = land(project, 1)
    moved = project.commit({"notes": "two\n"})
    land(project, 1)
    project.commit({"notes": "three\n"})

    project.run("--apply", "demo")

    one, two = project.log()
    assert project.git("rev-list", "-2", "main").split() == [two["commit"], one["commit"]]
    assert project.git("rev-list", "--merges", "main") == ""
    assert (one["metric"], one["measured_on"], two["measured_on"]) == (first["metric"], old, moved)
    message = project.git("log", "-1", "--format=%B", one["commit"])
    assert f"Measured-On: {old[:12]}" in message and "Metric: 9 -> 8" in message
    assert old[:12] in project.run("--show", "demo", 1).stdout


def test_a_change_in_conflict_is_redone_and_the_others_stay(project):
    loop = chore_loop(project)
    land(project, 3)
    project.commit({"chores/2": "reworded\n"})

    land(project, 2)

    assert outcomes(project) == ["landed", "rejected conflict", "landed", "landed", "landed"]
    assert (waiting(project), done(project)) == ([1, 3, 4, 5], [1, 2, 3, 4])
    assert "chores/2" in project.log()[1]["detail"]
    asked, later = (next(loop.logs(n).glob("*prompt*")).read_text() for n in (4, 5))
    assert "A change to make again" in asked and "-chore 2" in asked
    assert "A change to make again" not in later


def test_a_change_that_fails_on_the_new_base_leaves_alone(project):
    chore_loop(project, gates=["! test -e needs || test -e $(cat needs)"])
    land(project, 3)
    project.commit({"needs": "chores/2\n"})
    project.configure(agent__command="true")

    project.ends("no-change")

    assert waiting(project) == [1, 3]
    assert outcomes(project)[1] == "rejected conflict"
    assert "it fails. The gate" in project.log()[1]["detail"]


def test_a_task_that_is_lost_to_conflicts_is_not_given_up(project):
    chore_loop(project, "echo done >> notes")
    project.run("--add-task", "demo", "Note it")
    for text in "abcd":
        assert project.ends("landed")["task"] == 1
        project.commit({"notes": f"{text}\n"})
    assert outcomes(project) == ["rejected conflict"] * 3 + ["landed"]


def test_a_persons_commit_is_carried_along_and_waited_for_if_it_conflicts(project):
    chore_loop(project)
    land(project, 1)
    project.git("switch", "-q", "automaton/demo")
    project.write({"notes": "mine\n"})
    project.git("commit", "-qam", "Mine", "--author", "Guest <guest@example.com>")
    project.git("switch", "-q", "main")
    project.commit({"other": "\n"})
    land(project, 1)
    assert project.git("log", "-1", "--format=%an %s", "automaton/demo~") == "Guest Mine"

    project.commit({"notes": "yours\n"})
    tip = project.tip()
    assert "git rebase main automaton/demo" in project.ends("skipped", "locked")["detail"]
    assert "is a person's" in project.run("--apply", "demo", code=1).stderr
    assert (project.tip(), project.status()["status"]) == (tip, "running")
    assert project.status()["waiting_for"]
    assert "git rebase" in "".join(project.status()["needs"])

    project.git("rebase", "-Xtheirs", "main", "automaton/demo")
    project.git("switch", "-q", "main")
    land(project, 1)
    assert (waiting(project), project.landed("notes")) == ([1, 2, 3], "mine")
    assert_whole(project)


def test_changes_on_a_deleted_branch_are_logged_as_gone_unless_the_base_has_them(project):
    chore_loop(project)
    first, _ = land(project, 2)
    project.git("merge", "--squash", first["commit"])
    project.commit({}, "Take one")
    project.git("branch", "-D", "automaton/demo")

    land(project, 1)

    assert outcomes(project) == ["landed", "rejected dropped", "landed"]
    assert done(project) == [1, 2]


@pytest.mark.parametrize("verb", ["--tick", "--apply"])
def test_a_branch_with_merge_commits_is_rebuilt_whole(project, verb):
    """As the first release left it, after the user had amended a password away."""
    secret = project.commit({"settings": "password = hunter2\n"})
    loop = chore_loop(project)
    land(project, 1)
    project.write({"settings": "level = 1\n"})
    project.git("commit", "-qa", "--amend", "--no-edit")

    def merge_base(*options, unnoticed=False):
        project.git("switch", "-q", "automaton/demo")
        project.git("merge", "-m", "Merge branch 'main' into automaton/demo", *options, "main")
        project.git("switch", "-q", "main")
        base, tip = project.git("rev-parse", "main"), project.tip()
        loop.store.write(POSITION, Position(base, tip, tip, is_line=unnoticed))

    merge_base("-Xtheirs", unnoticed=True)
    land(project, 1)
    project.commit({"notes": "two\n"})
    merge_base()
    project.git("reflog", "expire", "--expire=now", "--all")
    assert secret in project.git("rev-list", "automaton/demo")
    project.configure(agent__command="true")

    project.run(verb, "demo")

    assert waiting(project) == ([1, 2] if verb == "--tick" else [])
    assert (done(project), project.landed("notes")) == ([1, 2], "two")
    assert "hunter2" not in everywhere(project)
    assert_whole(project)


def test_loops_of_one_name_in_two_worktrees_are_refused(project, tmp_path):
    chore_loop(project)
    project.git("worktree", "add", "-b", "feature", other := tmp_path / "other")
    refused = project.run("--create-loop", "demo", "--project", other, code=1)
    assert "share the branch automaton/demo" in refused.stderr
    assert not (other / ".automaton/loops/demo/loop.json").exists()


@pytest.mark.parametrize("stride", [6, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("verb", ["--tick", "--apply"])
@pytest.mark.long
def test_a_rebuild_or_a_gated_merge_killed_at_each_durable_step(project, verb, stride):
    """Each round has a change that stays, one that conflicts and one that fails."""
    with_chores(project, count=400)
    agent = f"test -e rest || {{ {NEXT}; echo $AUTOMATON_ITERATION > made-$AUTOMATON_ITERATION; }}"
    gate = "! test -e needs || ! test -e $(cat needs)"
    chore_loop(project, agent, gates=[gate], limits__stall=1000)
    for step in itertools.count(1, stride):
        clashing, staying, failing = (entry["iteration"] for entry in land(project, 3))
        project.commit({"rest": "", f"made-{clashing}": "mine\n", "needs": f"made-{failing}\n"})

        was_killed = killed_at(project, step, verb, "demo")
        project.ends("no-change")

        ends = outcomes(project)
        assert [ends[n - 1] for n in (clashing, staying, failing)] == [
            "rejected conflict",
            "landed",
            "rejected conflict",
        ]
        assert_whole(project)
        assert project.git("status", "--porcelain") == ""
        assert f"made-{failing}" not in project.files("main")
        if not was_killed:
            break
        project.git("merge", "-q", "--ff-only", "automaton/demo")
        project.git("rm", "-q", "rest")
        project.commit({})
    assert step > 12
