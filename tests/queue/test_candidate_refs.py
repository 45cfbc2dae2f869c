from automaton.queue.candidate_refs import ROUND
from automaton.store.loop import Loop
from automaton.store.state import STATE
from tests.promises import killed_at

WORSE = "echo $((10 + AUTOMATON_ITERATION)) > value"


def skip_to(project, iteration):
    with Loop("demo", project.path).store.editing(STATE) as state:
        state.last_iteration = iteration - 1


def refs(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/automaton").split()


def test_names_come_round_again_and_every_candidate_stays_reachable(project):
    project.loop(WORSE)
    commits = []
    for iteration in (7, ROUND + 7, 2 * ROUND + 7):
        skip_to(project, iteration)
        commits.append(project.ends("rejected", "no-gain")["commit"])
        assert project.git("show", "refs/automaton/demo/7.1:value") == str(10 + iteration)
    project.git("gc", "-q", "--prune=now")

    assert refs(project) == ["refs/automaton/demo/7.1"]
    assert set(commits) <= set(project.git("rev-list", *refs(project)).split())
    attempts = project.json("--report", "demo", "--period", "all")["attempts"]
    assert {attempt["branch"] for attempt in attempts} == set(refs(project))

    project.run("--delete-loop", "demo")
    project.loop()
    assert project.ends("landed")["iteration"] == 2 * ROUND + 8


def test_packing_loses_no_object_and_leaves_the_checkout_alone(project):
    project.loop()
    project.ends("landed")
    project.write({"notes": "staged, and then taken back\n"})
    project.git("add", "notes")
    dangling = project.git("rev-parse", ":notes")
    project.git("reset", "-q")
    before = project.checkout()

    skip_to(project, 20)
    project.ends("landed")

    assert not (project.path / ".git/refs/automaton/demo/1.1").exists()
    assert list(project.path.glob(".git/objects/pack/*.pack"))
    assert project.git("cat-file", "-p", dangling) == "staged, and then taken back"
    assert project.git("fsck", "--full", "--no-dangling") == ""
    assert project.checkout() == before


def test_packing_locks_no_ref_of_the_users(project):
    """A kill at that instant would leave the lock, and the user could not commit."""
    project.loop()
    project.run("--run", "demo", "--iterations", 1)
    hook = project.path / ".git/hooks/reference-transaction"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\n! test -e .git/refs/heads/main.lock || kill -9 $PPID\n")
    hook.chmod(0o755)
    tags = project.git("show-ref", "--tags")

    skip_to(project, 20)
    project.ends("landed")

    assert not list(project.path.glob(".git/**/*.lock"))
    assert not list(project.path.glob(".git/refs/tags/automaton/demo/*"))
    assert project.git("show-ref", "--tags") == tags


def test_refs_that_git_could_not_pack_stay(project):
    project.loop()
    project.ends("landed")
    project.git("pack-refs", "--all")
    skip_to(project, 11)
    commit = project.ends("landed")["commit"]
    (project.path / ".git/packed-refs.lock").touch()

    skip_to(project, 20)
    project.ends("landed")

    assert project.git("rev-parse", "refs/automaton/demo/1.1^") == commit


def test_a_kill_in_a_later_round_logs_the_iterations_own_commit(project):
    project.loop()
    first = project.ends("landed")["commit"]
    for step in range(8, 20, 3):
        skip_to(project, step * ROUND + 1)
        killed_at(project, step, "--tick", "demo")
        project.run("--pause-loop", "demo")
        project.ends("skipped", "paused")
        project.run("--resume-loop", "demo")

    later = [entry for entry in project.log()[1:] if entry["commit"]]
    assert "interrupted" in {entry["outcome"] for entry in later}
    for entry in later:
        assert project.git("log", "-1", "--format=%P", entry["commit"]) == entry["baseline"]
        assert entry["commit"] != first
        assert project.git("for-each-ref", "--contains", entry["commit"], "refs/automaton")
