"""Each kind of damage is recovered from, or stops the loop with its cause and remedy."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from automaton.store.database import FORMAT
from automaton.store.loop import Loop
from automaton.store.refusals import REFUSALS
from automaton.store.repository import open_repository
from automaton.store.state import TIMING
from automaton.system.git.repo import Change
from tests.promises import assert_whole, killed_at
from tests.support import (
    AUTOMATON,
    DECREMENT,
    automaton,
    needs_root,
    own_nap,
    processes_with,
    wait_for,
)

pytestmark = pytest.mark.long


@pytest.fixture
def working(project):
    project.loop()
    project.ends("landed")
    return project


def outcomes(project):
    return [entry.outcome for entry in assert_whole(project)]


def during_a_tick(project, tmp_path, action):
    signal, nap = tmp_path / "go", own_nap(0.2)
    project.loop(f"until [ -e {signal} ]; do sleep {nap}; done; {DECREMENT}")
    tick = project.start("--tick", "demo", "--json")
    wait_for(lambda: processes_with(nap))
    action()
    signal.touch()
    return json.loads(tick.communicate()[0])


@pytest.mark.parametrize(
    "harm",
    [lambda log: log + b'{"version":1,"outco', lambda log: log[:-9], lambda log: bytes(len(log))],
    ids=["longer", "shorter", "zeroed"],
)
def test_a_torn_view_of_the_log_is_written_again(working, harm):
    view = working.folder() / ".state.log"
    view.write_bytes(harm(view.read_bytes()))
    working.ends("landed")
    assert outcomes(working) == ["landed", "landed"]
    assert [json.loads(line)["iteration"] for line in view.read_bytes().splitlines()] == [1, 2]


@pytest.mark.parametrize("content", [b"", b'{"version": 1, "stat\xff', b'{"status": 5}'])
def test_a_corrupt_view_of_the_state_is_written_again(working, content):
    working.run("--pause-loop", "demo")
    (view := working.folder() / ".state.loop").write_bytes(content)
    working.ends("skipped", "paused")
    assert json.loads(view.read_bytes())["status"] == "paused"
    working.run("--resume-loop", "demo")
    assert working.ends("landed")["iteration"] == 2


def test_a_damaged_store_is_named_and_its_remedy_works(working, tmp_path):
    (store := Loop("demo", working.path).store_file).write_bytes(rubbish := b"\xff" * 8192)
    assert f"{store} is damaged" in working.run("--tick", "demo", code=1).stderr
    assert f"{store} is damaged" in working.status()["reason"]
    assert store.read_bytes() == rubbish
    store.rename(tmp_path / "aside")
    working.run("--trust-loop", "demo")
    working.ends("landed")
    assert outcomes(working) == ["landed", "landed"]


def test_a_store_from_a_newer_release_is_left_alone(working):
    loop = Loop("demo", working.path)
    with closing(sqlite3.connect(loop.store_file)) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = loop.store_file.read_bytes(), loop.state_view.read_bytes()
    assert "--update" in working.run("--tick", "demo", code=1).stderr
    assert (loop.store_file.read_bytes(), loop.state_view.read_bytes()) == before


def test_a_damaged_memory_of_changes_is_named_before_an_agent_is_called(working):
    store = Loop("demo", working.path).store
    store.query("REPLACE INTO documents VALUES (?, ?, NULL)", REFUSALS.name, bytes(64))
    record = working.ends("failed", "setup")
    assert f"{REFUSALS.name} in {store.path} is damaged" in record["detail"]
    assert not record["candidates"]
    store.query("DELETE FROM documents WHERE name = ?", REFUSALS.name)
    working.ends("landed")


def test_a_torn_list_of_processes(working):
    (Loop("demo", working.path).private / "children").write_bytes(b"\xff\nabc 12 17\0\0\0")
    working.ends("landed")


def has_reftable(project):
    return (project.path / ".git/reftable").is_dir()


def test_stale_git_locks(working):
    workspaces = Loop("demo", working.path).workspaces
    own = ["refs/heads/automaton/demo.lock", "refs/automaton/demo/2.1.lock"]
    own = [] if has_reftable(working) else own
    for lock in (*own, "index.lock", *(slot / "index.lock" for slot in workspaces.iterdir())):
        (working.path / ".git" / lock).touch()
    working.ends("landed")
    assert (working.path / ".git/index.lock").exists()


def test_a_stale_lock_does_not_hold_up_a_rollback(working):
    if not has_reftable(working):
        (working.path / ".git/refs/heads/automaton/demo.lock").touch()
    working.run("--rollback", "demo")
    assert outcomes(working) == ["rolled-back"]


def test_a_stale_lock_on_a_tag_does_not_hold_up_a_run(working):
    if not has_reftable(working):
        (folder := working.path / ".git/refs/tags/automaton/demo/run-a").mkdir(parents=True)
        (folder / "start.lock").touch()
    working.run("--run", "demo", "--iterations", 1)
    assert outcomes(working) == ["landed", "landed"]


def test_a_lock_on_all_refs_is_named_and_stays_even_after_a_kill(working):
    name = "reftable/tables.list.lock" if has_reftable(working) else "packed-refs.lock"
    assert killed_at(working, 8, "--tick", "demo")
    (lock := working.path / ".git" / name).touch()
    result = working.run("--tick", "demo", code=int(has_reftable(working)))
    assert f"rm {lock}" in result.stdout + result.stderr
    assert lock.exists()


def test_a_locked_reftable_is_named_before_an_agent_is_called(working):
    (lock := working.path / ".git/reftable/tables.list.lock").parent.mkdir(exist_ok=True)
    lock.touch()
    record = working.ends("failed", "setup")
    assert f"rm {lock}" in record["detail"]
    assert not record["candidates"]
    lock.unlink()
    working.ends("landed")


def test_a_cache_that_is_deleted_during_a_tick(project, tmp_path, home):
    record = during_a_tick(project, tmp_path, lambda: shutil.rmtree(home / ".cache"))
    assert record["outcome"] == "failed"
    assert "next tick" in record["detail"]
    project.ends("landed")
    assert outcomes(project) == ["failed", "landed"]


def test_a_project_that_was_moved(working, tmp_path):
    working.run("--add-task", "demo", "Mend the roof")
    working.run("--drop-task", "demo", 1)
    before = [working.json(verb, "demo") for verb in ("--tasks", "--log")]
    old, working.path = working.path, working.path.rename(tmp_path / "moved")
    assert "moved or deleted" in automaton("--tick", "demo", "--project", old, code=1).stderr
    assert not old.exists()
    automaton("--delete-loop", "demo", "--project", old)
    working.run("--trust-loop", "demo")
    assert [working.json(verb, "demo") for verb in ("--tasks", "--log")] == before
    working.ends("landed")
    assert outcomes(working) == ["landed", "landed"]


def test_a_project_that_was_deleted(working, home):
    working.run("--install-schedule", "demo", "--scheduler", "cron")
    stub = Loop("demo", working.path).stub(".sh")
    shutil.rmtree(working.path)
    subprocess.run(["sh", stub], cwd=home, capture_output=True)
    assert not working.path.exists()
    assert "--delete-loop demo" in automaton("--status").stdout
    automaton("--delete-loop", "demo")
    assert "demo" not in (home / "crontab").read_text() + automaton("--status").stdout


def test_a_clock_that_jumps_ahead_makes_up_one_tick_only(working):
    ago = time.time() - 10**8
    with Loop("demo", working.path).store.editing(TIMING) as timing:
        timing.last_scheduled, timing.recent_starts, timing.due_at = ago, [ago], ago + 3600
    endings = [working.json("--tick", "demo", "--scheduled")["reason"] for _ in range(2)]
    assert endings == [None, "not-due"]


def test_a_clock_that_was_far_ahead(working):
    ahead = time.time() + 10**8
    with Loop("demo", working.path).store.editing(TIMING) as timing:
        timing.last_scheduled, timing.recent_starts, timing.due_at = ahead, [ahead], ahead
        timing.wait_until, timing.wait_reason = ahead, "usage-limit"
    variables = {"AUTOMATON_LOOP_FOLDER": str(working.folder())}
    working.run("--tick", "demo", "--scheduled", env=variables)
    assert outcomes(working) == ["landed", "landed"]


@pytest.mark.parametrize("place", [".automaton", ".git", "../cache", "~/.local/state"])
@pytest.mark.parametrize(
    ("harm", "cause"),
    [("cat /dev/zero > $1/filler", "space"), ("mount -o remount,ro $1", "Read-only")],
    ids=["full", "read-only"],
)
def test_a_folder_that_takes_no_more(working, tmp_path, monkeypatch, place, harm, cause):
    needs_root()
    monkeypatch.setenv("AUTOMATON_CACHE_DIR", str(tmp_path / "cache"))
    folder, copy = (working.path / Path(place).expanduser()).resolve(), tmp_path / "copy"
    folder.mkdir(exist_ok=True)
    script = f"""
        cp -a $1 {copy}; mount -t tmpfs -o size=1m none $1; cp -a {copy}/. $1
        {harm} 2>/dev/null
        folder=$1; shift; "$@"; code=$?
        rm -r {copy}; cp -a $folder {copy}; umount $folder; rm -r $folder; mv {copy} $folder
        rm -f $folder/filler; exit $code
    """
    argv = ["unshare", "--mount", "sh", "-c", script, "-", folder, *AUTOMATON, "--tick", "demo"]
    result = subprocess.run(argv, cwd=working.path, capture_output=True, text=True)

    assert result.returncode == 1, result.stdout + result.stderr
    assert cause in result.stdout + result.stderr
    working.ends("landed")
    assert outcomes(working).count("landed") == 2


@pytest.mark.parametrize("ref", ["refs/automaton/demo/9.1", "refs/heads/automaton/demo"])
def test_no_ref_is_left_on_objects_that_were_pruned(working, monkeypatch, ref):
    repo, tip = open_repository(Loop("demo", working.path)), working.tip()
    blob = repo.git("hash-object", "-w", "--stdin", stdin=b"short-lived").out.strip()
    commit = repo.variant(tip, add=[Change("new", "A", "100644", blob)])
    send, gc = repo.send, working.path / ".git/gc.pid"

    def send_into_a_gc(*arguments):
        send(*arguments)
        gc.touch()
        (working.path / ".git/objects" / blob[:2] / blob[2:]).unlink()
        repo.send = send

    monkeypatch.setattr(repo, "send", send_into_a_gc)
    monkeypatch.setattr(repo.project, "await_gc", lambda: gc.unlink(missing_ok=True))
    if "heads" in ref:
        assert repo.swap("automaton/demo", tip, commit, "test")
    else:
        repo.publish({ref: commit}, tip)

    assert working.git("show", f"{ref}:new") == "short-lived"
    assert working.git("fsck", "--full", "--no-dangling") == ""


def test_a_partial_clone_needs_no_network(project, tmp_path):
    project.commit({"notes": "two\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", project.path.as_uri(), tmp_path / "partial")
    shutil.rmtree(project.path)
    project.path = tmp_path / "partial"
    project.loop()
    project.ends("landed")
