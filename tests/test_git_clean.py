"""`git clean -xdf` deletes a loop's folder. At no moment may that cost its history."""

import json
import random
import time
from contextlib import contextmanager

import pytest

from automaton.queue import landing
from automaton.store import log, views
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import JOURNAL
from automaton.tick import tick
from tests.promises import assert_whole
from tests.support import DECREMENT, wait_for


def outcomes(project):
    return [entry.outcome for entry in assert_whole(project)]


def agent_log(project, iteration):
    path = project.logs() / f"{iteration}/agent.log"
    return path.read_text() if path.exists() else ""


def waits_for(signal):
    """Its last word is in the log before it waits, and then the tick writes nothing more."""
    return f"echo waiting; until [ -e {signal} ]; do sleep 0.1; done"


@contextmanager
def started(project, *arguments):
    with project.start(*arguments) as process:
        try:
            yield process
        finally:
            process.kill()


def test_between_ticks(project):
    project.loop()
    project.ends("landed")
    project.git("clean", "-xdf")
    assert "--resume-loop demo" in project.run("--tick", "demo", code=1).stderr
    assert "git clean" in project.status()["reason"]
    project.run("--resume-loop", "demo")
    project.ends("landed")
    assert outcomes(project) == ["landed", "landed"]
    assert project.git("status", "--porcelain") == ""


def test_what_was_added_since_the_last_tick_comes_back(project):
    project.loop()
    project.run("--add-task", "demo", "Mend the roof")
    project.run("--add-note", "demo", "Mind the cat")
    project.run("--report-failure", "demo", stdin="ValueError: no ladder\n")
    before = [project.json(verb, "demo") for verb in ("--tasks", "--notes", "--failures")]
    project.git("clean", "-xdf")
    project.run("--resume-loop", "demo")
    assert [project.json(verb, "demo") for verb in ("--tasks", "--notes", "--failures")] == before


def test_with_a_definition_that_is_committed(project):
    project.loop()
    project.git("add", "-f", project.folder() / "loop.json")
    project.commit({})
    project.ends("landed")
    project.run("--add-note", "demo", "Mind the cat")
    project.git("clean", "-xdf")
    project.ends("landed")
    assert outcomes(project) == ["landed", "landed"]
    assert "Mind the cat" in project.run("--notes", "demo").stdout
    assert project.git("status", "--porcelain") == ""


def test_during_a_tick(project, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    project.loop(f"{waits_for(first)}; {waits_for(second)}; echo Lesson: Be brief; {DECREMENT}")
    with started(project, "--tick", "demo", "--json") as ticking:
        wait_for(lambda: "waiting" in agent_log(project, 1))
        project.git("clean", "-xdf")
        first.touch()
        wait_for(lambda: agent_log(project, 1).count("waiting\n") == 2)
        assert project.git("status", "--porcelain") == ""
        second.touch()
        assert json.loads(ticking.communicate()[0])["iteration"] == 1
    assert outcomes(project) == ["landed"]
    assert "Be brief" in project.run("--notes", "demo").stdout
    assert project.git("status", "--porcelain") == ""


def test_during_the_third_iteration_of_a_run(project, tmp_path):
    signal = tmp_path / "go"
    project.loop(f'if [ "$(cat value)" = 8 ]; then {waits_for(signal)}; fi; {DECREMENT}')
    with started(project, "--run", "demo", "--iterations", "3") as run:
        wait_for(lambda: "waiting" in agent_log(project, 3))
        project.git("clean", "-xdf")
        signal.touch()
        run.communicate()
    assert outcomes(project) == ["landed"] * 3


def test_a_log_that_goes_before_the_rest_of_the_folder_is_not_begun_again(project):
    project.loop()
    project.ends("landed")
    loop = Loop("demo", project.path)
    loop.log_view.unlink()
    log.record(loop, Iteration(iteration=2, outcome="interrupted"))
    project.git("clean", "-xdf")
    project.run("--resume-loop", "demo")
    assert outcomes(project) == ["landed", "interrupted"]
    assert len(loop.log_view.read_bytes().splitlines()) == 2


def test_what_a_clean_takes_again_comes_back(project):
    project.loop()
    project.run("--add-note", "demo", "Mind the cat")
    project.git("clean", "-xdf")
    project.run("--resume-loop", "demo")
    (view := project.folder() / ".state.loop").unlink()
    (project.path / ".automaton/.gitignore").unlink()
    project.ends("landed")
    assert json.loads(view.read_bytes())["last_iteration"] == 1
    assert "Mind the cat" in project.run("--notes", "demo").stdout
    assert project.git("status", "--porcelain") == ""


def test_just_after_the_state_is_written(project, monkeypatch):
    project.loop()
    loop, write = Loop("demo", project.path), views.write_views
    with monkeypatch.context() as patch:
        patch.setattr(views, "write_views", lambda _: (project.git("clean", "-xdf"), write(loop)))
        with loop.store.editing(JOURNAL) as numbers:
            numbers.last_iteration = 7
    assert not loop.folder.exists()
    project.run("--resume-loop", "demo")
    assert project.ends("landed")["iteration"] == 8


def test_a_failure_between_making_the_final_commit_and_noting_it(project, monkeypatch):
    project.loop()

    def fail(*_):
        raise FileNotFoundError(2, "No such file or directory")

    monkeypatch.setattr(landing, "land", fail)
    tick(Loop("demo", project.path))
    assert outcomes(project) == ["failed"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_at_random_instants(project, seed):
    """The iteration that it meets may fail, and git may find a folder filled again."""
    project.commit({"value": "1000\n"})
    chatter = "for i in 1 2 3 4; do echo $i; sleep 0.05; done"
    project.loop(f"{chatter}; {DECREMENT}", limits__consecutive_failures=1000)
    project.run("--add-note", "demo", "Mind the cat")
    project.ends("landed")
    begun = time.monotonic()
    project.start("--tick", "demo").communicate()
    span, chance = time.monotonic() - begun, random.Random(seed)
    for _ in range(25):
        # Many files make the clean take long enough for a tick to write in the middle of it.
        project.write({f".automaton/loops/demo/iterations/old/{n}": "" for n in range(2000)})
        with started(project, "--tick", "demo") as ticking:
            time.sleep(chance.uniform(0, span))
            project.git("clean", "-xdf", check=False)
            said = ticking.communicate()
        assert ticking.returncode in (0, 1), said
        project.run("--resume-loop", "demo")
        assert project.git("status", "--porcelain") == ""
        project.ends("landed")
        assert_whole(project)
        assert "Mind the cat" in project.run("--notes", "demo").stdout
