import pytest

from automaton.queue.candidate_refs import ROUND
from automaton.store.loop import Loop
from automaton.store.repository import open_repository
from automaton.store.state import JOURNAL
from tests.promises import assert_kept, killed_at

WORSE = "echo $((10 + AUTOMATON_ITERATION)) > value"


def skip_to(project, iteration):
    with Loop("demo", project.path).store.editing(JOURNAL) as journal:
        journal.last_iteration = iteration - 1


def refs(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/automaton").split()


def test_names_come_round_again_and_every_candidate_is_kept(project):
    project.loop(WORSE)
    commits = []
    for iteration in (7, ROUND + 7, 2 * ROUND + 7):
        skip_to(project, iteration)
        commits.append(project.ends("rejected", "no-gain")["commit"])
        assert project.git("show", "refs/automaton/demo/7.1:value") == str(10 + iteration)
    project.git("gc", "-q", "--prune=now")
    open_repository(loop := Loop("demo", project.path)).repack()

    assert refs(project) == ["refs/automaton/demo/7.1"]
    assert project.git("rev-list", *refs(project), "^main").split() == commits[-1:]
    assert_kept(loop, commits)
    for iteration in (7, ROUND + 7, 2 * ROUND + 7):
        assert f"+{10 + iteration}" in project.run("--show", "demo", iteration).stdout
    attempts = project.json("--report", "demo", "--period", "all")["attempts"]
    shown = {attempt["commit"]: attempt["branch"] for attempt in attempts}
    assert [shown[commit] for commit in commits] == [None, None, *refs(project)]

    project.run("--delete-loop", "demo")
    project.loop()
    assert project.ends("landed")["iteration"] == 2 * ROUND + 8


def test_packing_loses_no_object_and_leaves_the_users_repository_alone(project):
    project.loop()
    first = project.ends("landed")["commit"]
    project.write({"notes": "staged, and then taken back\n"})
    project.git("add", "notes")
    dangling = project.git("rev-parse", ":notes")
    project.git("reset", "-q")
    before = project.checkout()

    skip_to(project, 100)
    project.ends("landed")

    assert not list(Loop("demo", project.path).repository.glob("objects/??/" + first[2:]))
    assert_kept(Loop("demo", project.path), [first])
    assert not list(project.path.glob(".git/objects/pack/*.pack"))
    assert not (project.path / ".git/packed-refs").exists()
    assert project.git("cat-file", "-p", dangling) == "staged, and then taken back"
    assert project.git("fsck", "--full", "--no-dangling") == ""
    assert project.checkout() == before


def test_a_packed_ref_is_overwritten_though_packing_is_locked(project):
    project.loop()
    project.ends("landed")
    project.git("pack-refs", "--all")
    (project.path / ".git/packed-refs.lock").touch()

    skip_to(project, ROUND + 1)
    commit = project.ends("landed")["commit"]

    assert project.git("rev-parse", "refs/automaton/demo/1.1") == commit


@pytest.mark.long
def test_a_kill_in_a_later_round_logs_the_iterations_own_commit(project):
    project.loop()
    first = project.ends("landed")["commit"]
    for step in range(10, 40, 5):
        skip_to(project, step * ROUND + 1)
        killed_at(project, step, "--tick", "demo")
        project.run("--pause-loop", "demo")
        project.ends("skipped", "paused")
        project.run("--resume-loop", "demo")

    repo = open_repository(Loop("demo", project.path))
    later = [entry for entry in project.log()[1:] if entry["commit"]]
    assert "interrupted" in {entry["outcome"] for entry in later}
    for entry in later:
        assert repo.ask("log", "-1", "--format=%P", entry["commit"]) == entry["baseline"]
        assert entry["commit"] != first
    assert project.git("rev-parse", "refs/automaton/demo/1.1") == later[-1]["commit"]
