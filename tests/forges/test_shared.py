"""Shared loops, on throwaway runners around a bare repository."""

import json
import time

import pytest

from automaton.store.shared.merging import merged
from tests.forges.team import Runner, share
from tests.support import DECREMENT, Project, wait_for

long = pytest.mark.long
RECORD = "refs/automaton/demo/shared/record"
PAID = "echo USAGE usd=1"


@pytest.fixture
def runner(remote, tmp_path):
    return lambda **options: Runner(tmp_path, remote, **options)


@pytest.fixture
def calls(tmp_path):
    """A folder in which the agent notes each call, and waits for as long as `hold` is there."""
    (folder := tmp_path / "calls").mkdir()
    return folder


def noting(project, calls, **settings):
    wait = f"while [ -e {calls}/hold ]; do sleep 0.05; done"
    agent = f"echo $AUTOMATON_ITERATION >>{calls}/numbers; {wait}; {DECREMENT}; {PAID}"
    project.loop(agent, sandbox__writable=[str(calls)], **settings)
    share(project)


def numbers(calls):
    path = calls / "numbers"
    return path.read_text().split() if path.exists() else []


def caught_at_work(runner, calls):
    (calls / "hold").touch()
    before, tick = len(numbers(calls)), runner.start("--tick", "demo", "--json")
    wait_for(lambda: len(numbers(calls)) > before or tick.poll() is not None)
    return tick


@pytest.mark.parametrize("ignored", ["", "/.automaton/\n"])
def test_sharing_says_what_is_left_to_do(project, remote, ignored):
    project.commit({".gitignore": ignored})
    project.loop()
    said = " ".join(project.run("--share-loop", "demo").stdout.split())
    assert ("git add -f .automaton/.gitignore" in said) == bool(ignored)
    assert "--install-schedule demo" in said


def test_any_clone_carries_on_and_the_users_branches_are_left_alone(project, remote, runner):
    project.loop()
    project.ends("landed")
    share(project)
    project.commit({"private": "not pushed\n"})
    before = project.checkout(), project.git("for-each-ref", "refs/heads")
    assert project.ends("landed")["iteration"] == 2
    assert (project.checkout(), project.git("for-each-ref", "refs/heads")) == before
    assert not project.git("status", "--porcelain")

    other = runner()
    assert other.ends("landed")["metric"]["after"] == 7
    assert [entry["iteration"] for entry in project.log()] == [1, 2, 3]
    assert project.git("-C", remote, "show", "automaton/demo:value") == "7"
    assert "private" not in project.git("-C", remote, "log", "--all", "--name-only")


@long
def test_verbs_work_from_any_clone(project, remote, runner):
    project.loop()
    share(project)
    runner().ends("landed")
    runner(approve=False).run("--pause-loop", "demo")
    runner().ends("skipped", "paused")
    project.run("--resume-loop", "demo")
    runner().run("--drop", "demo", 1)
    runner().ends("rejected", "duplicate")
    runner(approve=False).run("--add-task", "demo", "Lower it")
    assert [task["text"] for task in project.json("--tasks", "demo")["tasks"]] == ["Lower it"]
    assert runner(approve=False).ends("failed", "untrusted")["iteration"] is None


@long
def test_held_work_is_accepted_and_applied_from_other_clones(project, remote, runner):
    project.loop(land__mode="review")
    share(project)
    runner().ends("held", "review")
    runner().run("--apply", "demo", 1)
    assert "`git pull`" in (other := runner()).run("--apply", "demo").stdout
    assert project.git("-C", remote, "show", "main:value") == "9"
    assert other.git("show", "main:value") == "10"


@long
def test_merge_mode_moves_the_remotes_base(project, remote, runner):
    project.loop(land__mode="merge")
    share(project)
    runner().ends("landed")
    runner().ends("landed")
    assert project.git("-C", remote, "show", "main:value") == "8"


@long
def test_steering_during_another_runners_tick_is_kept(project, runner, calls):
    noting(project, calls)
    tick = caught_at_work(runner(), calls)
    project.run("--add-task", "demo", "Later")
    assert project.status()["leased_until"] and not project.status()["needs"]
    project.run("--pause-loop", "demo")
    assert "Another runner" in project.run("--drop", "demo", 1, code=1).stderr
    (calls / "hold").unlink()
    assert json.loads(tick.communicate()[0])["outcome"] == "landed"
    status = runner().status()
    assert (status["status"], len(project.log())) == ("paused", 1)
    assert len(project.json("--tasks", "demo")["tasks"]) == 1


@long
def test_of_five_runners_one_works(project, runner, calls):
    noting(project, calls)
    (calls / "hold").touch()
    ticks = [each.start("--tick", "demo", "--json") for each in [runner() for _ in range(5)]]
    wait_for(lambda: sum(tick.poll() is None for tick in ticks) <= 1)
    (calls / "hold").unlink()
    results = [json.loads(tick.communicate()[0]) for tick in ticks]
    assert sorted(r.get("reason") or r["outcome"] for r in results) == ["landed", *["locked"] * 4]
    assert numbers(calls) == ["1"]


@long
def test_a_killed_runner_loses_its_iteration_and_its_money_counts(project, runner, calls):
    noting(project, calls, limits__iteration_seconds=15, limits__usd_per_day=1.5)
    tick = caught_at_work(runner(), calls)
    tick.kill()
    tick.communicate()
    (calls / "hold").unlink()
    other = runner()
    wait_for(lambda: time.sleep(1) or other.tick()["reason"] != "locked")
    assert [entry["outcome"] for entry in other.log()] == ["interrupted", "landed"]
    runner().ends("skipped", "budget")
    assert numbers(calls) == ["1", "2"]


@long
def test_nothing_is_spent_while_the_remote_is_away(project, remote, calls):
    noting(project, calls)
    away = remote.rename(remote.with_name("away"))
    assert "could not be fetched" in project.run("--tick", "demo", code=1).stderr
    assert "sent later" in project.run("--add-task", "demo", "Offline").stderr
    assert not numbers(calls)
    away.rename(remote)
    assert project.ends("landed")["task"] == 1


@long
def test_a_protected_ref_runs_nothing(project, remote, calls):
    noting(project, calls)
    (hook := remote / "hooks" / "pre-receive").write_text("#!/bin/sh\necho protected; exit 1\n")
    hook.chmod(0o755)
    assert "no rule may protect" in project.run("--tick", "demo", code=1).stderr
    assert not numbers(calls)


def edited(name, **facts):
    return lambda read: {name: json.dumps(json.loads(read(name)) | facts)}


@long
@pytest.mark.parametrize(
    ("forge", "words"),
    [
        (lambda _: {"tasks.json": "{"}, "damaged or forged"),
        (lambda _: {"approval.json": "{}"}, "has the file 'approval.json'"),
        (edited("record.json", format=2), "newer Automaton"),
        (edited("record.json", loop="other"), "belongs to the loop"),
        (edited("record.json", serial=1), "set back"),
        (edited("record.json", work="1" * 40), "not those that it names"),
        (edited("position.json", tip="--output=x"), "in the place of a commit"),
        (edited("journal.json", last_iteration=0), "never given out"),
        (edited("spending.json", days={"2000-01-01": {"usd": -9}}), "negative"),
    ],
)
def test_a_bad_record_runs_nothing(project, remote, calls, tmp_path, forge, words):
    noting(project, calls)
    project.ends("landed")
    forger = Project(tmp_path / "forger")
    forger.git("pull", "-q", remote, RECORD)
    forger.commit(forge(lambda name: (forger.path / name).read_text()))
    forger.git("push", "-q", remote, f"HEAD:{RECORD}")
    assert words in project.run("--tick", "demo", code=1).stderr
    assert numbers(calls) == ["1"]
    if "newer" not in words:
        project.git("push", "-q", "origin", f":{RECORD}")
        assert project.ends("landed")["iteration"] == 2


@long
def test_the_record_holds_no_output_and_no_rejected_secret(project, remote):
    token = "ghp_" + "a1B2c3" * 6
    agent = f"[ $AUTOMATON_ITERATION = 1 ] && echo {token[:9]}''{token[9:]} >key; {DECREMENT}"
    project.loop(agent, gates=["grep -qx 10 value || { echo; echo LOUD$((1 + 1)); exit 1; }"])
    share(project)
    project.ends("rejected", "secret")
    assert "LOUD2" in project.ends("rejected", "gate")["detail"]
    everything = project.git("-C", remote, "log", "--all", "--patch")
    assert token not in everything
    assert "LOUD2" not in everything


@long
def test_a_loop_that_is_no_longer_shared_keeps_its_changes(project, remote):
    project.loop()
    share(project)
    project.ends("landed")
    project.configure(shared=False)
    assert project.ends("landed")["metric"]["after"] == 8


def test_every_loop_ticks_though_one_is_broken(project, tmp_path):
    project.loop(name="first")
    (project.folder("first") / "loop.json").write_text("{")
    (other := Project(tmp_path / "second", {"value": "3\n"})).loop()
    ticks = project.json("--tick", "--all", code=1)["ticks"]
    assert [(each["name"], each["outcome"]) for each in ticks] == [
        ("first", "failed"),
        ("demo", "landed"),
    ]
    assert other.landed("value") == "2"


def test_tasks_that_two_clones_add_at_once_are_both_kept():
    base = {"last_id": 1, "tasks": [{"id": 1, "status": "open"}]}
    runners = {"last_id": 2, "tasks": [{"id": 1, "status": "done"}, {"id": 2, "text": "a"}]}
    persons = {"last_id": 2, "tasks": [{"id": 1, "status": "open"}, {"id": 2, "text": "b"}]}
    assert merged(base, runners, persons) == {
        "last_id": 3,
        "tasks": [*runners["tasks"], {"id": 3, "text": "b"}],
    }


@long
def test_what_the_user_removes_from_the_base_does_not_stay_in_the_remote(project, remote):
    project.loop()
    share(project)
    mistake = project.commit({"password": "swordfish\n"})
    project.git("push", "-q", "origin", "main")
    project.ends("landed")
    project.git("push", "-qf", "origin", "main~1:main")
    project.ends("landed")
    assert mistake not in project.git("-C", remote, "rev-list", "--all")
