"""From format 1, under faults. `tests/install/test_upgrade.py` starts from the real release."""

import hashlib
import itertools
import json
import os
import shutil
import subprocess
import sys
from base64 import b64encode
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pytest

from automaton import paths
from automaton.store.local import VARIABLES
from automaton.store.outbox import OUTBOX
from tests.promises import killed_at
from tests.support import DECREMENT, Project
from tests.test_formats import assert_opens, lay_out

SAMPLE = Path(__file__).with_name("formats") / "1"
ROWS = b"1,2\n"
DIGEST = hashlib.sha256(ROWS).hexdigest()
SHELF = {
    "in_use": 1,
    "snapshots": [
        {
            "number": 1,
            "taken": "2026-12-25T12:00:00Z",
            "patterns": ["*.csv"],
            "files": {"rows.csv": DIGEST},
            "size": len(ROWS),
        }
    ],
}
MESSAGE = {"title": "Landed", "body": "One less", "kind": "success", "to": ["0123"]}
# What a tick of that release does with its lock, and with a request to stop.
OLD_TICK = """
import filelock, pathlib, sys, time
private = pathlib.Path(sys.argv[1])
with filelock.FileLock(private / "tick.lock"):
    print(flush=True)
    while not (private / "stop").exists():
        time.sleep(0.05)
"""


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    is_raw = isinstance(content, bytes)
    path.write_bytes(content if is_raw else json.dumps(content | {"version": 1}).encode())


def ledger_file():
    return paths.state_dir() / "spent" / f"{date.today()}.json"


def spend(loop, usd, calls):
    put(ledger_file(), {"loops": {loop.key: {"usd": usd, "tokens": 100, "calls": calls}}})


def format_1(project):
    """The sample, with the files of that release which depend on the place or the day."""
    loop = lay_out(project, SAMPLE)
    place = b64encode(os.fsencode(project.path)).decode()
    put(loop.private / "entry.json", {"name": "demo", "project": place})
    put(loop.private / "variables.json", {"values": {"SERVICE_KEY": "made-up-key"}})
    put(loop.private / "data/snapshots.json", SHELF)
    put(loop.private / "data/content" / DIGEST, ROWS)
    put(loop.folder / "outbox.json", {"notices": {"seen": 2, "pending": [MESSAGE]}})
    put(loop.folder / "holdout/cases", b"written by hand\n")
    shutil.copytree(loop.folder, loop.private / "spare")
    put(loop.folder / "iterations/1/agent.log", b"Lower the value\n")
    put(loop.ignore_file, b"*\n")
    spend(loop, 1.5, 3)
    return loop


@pytest.fixture
def loop(project):
    return format_1(project)


@contextmanager
def holding_the_tick_lock(loop):
    argv = [sys.executable, "-c", OLD_TICK, loop.private]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as tick:
        try:
            tick.stdout.readline()
            yield tick
        finally:
            tick.kill()


def everything_in(*folders):
    found = (path for folder in folders for path in folder.rglob("*"))
    return {path: path.read_bytes() for path in found if path.is_file() and path.suffix != ".lock"}


def assert_rest_is_there(project, loop):
    assert project.status()["spent_today"]["usd"] == 1.5
    assert loop.store.read(VARIABLES).values == {"SERVICE_KEY": "made-up-key"}
    assert [message.body for message in loop.store.read(OUTBOX).notices.pending] == ["One less"]
    assert (loop.snapshots / DIGEST).read_bytes() == ROWS
    assert (loop.folder / "holdout/cases").read_text() == "written by hand\n"


def test_snapshots_variables_money_and_the_outbox_come_along(project, loop):
    assert_rest_is_there(project, loop)
    project.run("--restore-data", "demo")
    assert (project.path / "rows.csv").read_bytes() == ROWS
    assert (loop.logs(1) / "agent.log").exists() and not (loop.folder / "iterations").exists()
    stored = everything_in(loop.folder, loop.private)
    assert [path for path in stored if b"made-up-key" in stored[path]] == [loop.store_file]
    assert loop.store_file.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("stride", [3, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.long
def test_a_kill_at_each_durable_step(tmp_path, stride):
    for step in itertools.count(1, stride):
        shutil.rmtree(paths.state_dir(), ignore_errors=True)
        loop = format_1(project := Project(tmp_path / str(step), {"value": "10\n"}))
        if not killed_at(project, step, "--tasks", "demo"):
            break
        assert_opens(project, SAMPLE)
        assert_rest_is_there(project, loop)
        assert "trust-loop" not in str(project.status()["needs"])
        assert (loop.logs(1) / "agent.log").exists()
        assert loop.lock("state").is_dir()
    assert step > 15


def test_a_tick_of_the_old_release_is_left_in_peace_until_it_is_stopped(project, loop):
    with holding_the_tick_lock(loop) as tick:
        before = everything_in(loop.folder, loop.private)
        assert_opens(project, SAMPLE)
        project.ends("skipped", "locked")
        for verb, *more in (
            ["--add-task", "More"],
            ["--add-note", "More"],
            ["--resume-loop"],
            ["--rollback"],
            ["--configure-loop", "--set", "limits.stall=5", "--skip-checks"],
        ):
            assert "is at work" in project.run(verb, "demo", *more, code=1).stderr, verb
        assert everything_in(loop.folder, loop.private) == before
        state = json.loads(loop.state_view.read_text())
        put(loop.state_view, state | {"status": "running"})
        spend(loop, 2.5, 4)

        project.run("--stop-loop", "demo")

        assert tick.wait(10) == 0
    assert_opens(project, SAMPLE)
    assert project.status()["spent_today"]["usd"] == 2.5


def test_the_old_ledger_never_lowers_what_was_spent_since(project, loop):
    project.configure(agent__command=f"{DECREMENT}; echo USAGE usd=0.01")
    project.run("--resume-loop", "demo")
    project.ends("landed")
    loop.store_file.unlink()
    assert project.status()["spent_today"]["usd"] == 1.51


IN_PROJECT = "tasks notes lessons failures turned-away outbox runs study plans runners-up"
IN_PRIVATE = "trust remote variables schedule checks harm watch data/snapshots traits backlog"


def test_each_damaged_document_is_named_and_kept_until_it_is_mended(project, loop):
    places = [loop.folder / f"{name}.json" for name in IN_PROJECT.split()]
    places += [loop.private / f"{name}.json" for name in IN_PRIVATE.split()]
    sound = {path: path.read_bytes() for path in places if path.exists()}
    kinds = itertools.cycle([b'{"version": 1, "cut', b"", b"\0" * 64, b"[]", b'{"a": "\xff'])
    damaged = dict(zip(places, kinds, strict=False))
    for path, content in damaged.items():
        put(path, content)

    needs = str(project.status()["needs"])

    assert [path for path in places if f"{path} is damaged" not in needs] == []
    assert "tasks.json" in project.run("--add-task", "demo", "More", code=1).stderr
    assert {path: path.read_bytes() for path in places} == damaged
    for path in places:
        put(path, sound[path]) if path in sound else path.unlink()
    assert_opens(project, SAMPLE)
    assert_rest_is_there(project, loop)
    assert project.status()["needs"] == []
    project.run("--resume-loop", "demo")
    project.ends("landed")


def test_a_damaged_state_halts_the_loop_and_no_number_is_used_again(project, loop):
    put(loop.state_view, b'{"status": "pau')
    status = project.status()
    assert status["status"] == "halted" and ".state.loop" in status["reason"]
    assert b'{"status": "pau' in everything_in(loop.private).values()
    project.run("--resume-loop", "demo")
    assert project.ends("landed")["iteration"] == 3


@pytest.mark.parametrize("is_cleaned", [False, True])
@pytest.mark.parametrize("name", [".state.log", "healer.log"])
def test_a_damaged_line_is_named_and_kept(project, loop, name, is_cleaned):
    content = b'{"torn\n' + (loop.folder / name).read_bytes() + b'{"iteration": 3, "outc'
    for folder in (loop.folder, loop.private / "spare"):
        put(folder / name, content)
    if is_cleaned:
        project.git("clean", "-xdfq")
        project.run("--resume-loop", "demo")
        project.run("--pause-loop", "demo")

    assert f"{name} had 2 lines" in str(project.status()["needs"])

    assert_opens(project, SAMPLE)
    assert content in everything_in(loop.private / "format-1").values()
    project.run("--resume-loop", "demo")
    project.ends("landed")
    assert json.loads(loop.log_view.read_text().splitlines()[-1])["iteration"] == 3
    assert all(map(json.loads, loop.log_view.read_text().splitlines()))


def test_a_damaged_ledger_lifts_no_cap(project, loop):
    put(ledger_file(), b'{"loops": {')
    project.run("--resume-loop", "demo")
    assert str(ledger_file()) in project.ends("failed", "setup")["detail"]
    spend(loop, 25, 3)
    project.ends("skipped", "budget")


def test_a_file_of_a_later_format_stops_the_upgrade(project, loop):
    put(loop.folder / "runs.json", b'{"version": 7}')
    before = everything_in(loop.folder)
    assert "newer Automaton" in project.run("--log", "demo", code=1).stderr
    assert everything_in(loop.folder) == before and not loop.lock("state").is_dir()


def test_a_folder_that_was_cleaned_away_comes_back_from_the_spare_copy(project, loop):
    project.git("clean", "-xdfq")
    assert "--resume-loop" in project.status()["reason"]
    assert not loop.folder.exists()

    project.run("--resume-loop", "demo")
    project.run("--pause-loop", "demo")

    assert_opens(project, SAMPLE)
    assert_rest_is_there(project, loop)
    assert loop.log_view.read_bytes() == (SAMPLE / "loop/.state.log").read_bytes()
    assert project.git("status", "--porcelain") == ""
    project.run("--resume-loop", "demo")
    assert project.ends("landed")["iteration"] == 3


def test_a_log_in_several_files_is_read_whole(project, loop):
    first, *rest = loop.log_view.read_bytes().splitlines(keepends=True)
    put(Path(f"{loop.log_view}.1"), first)
    put(loop.log_view, b"".join(rest))
    assert_opens(project, SAMPLE)
    assert loop.log_view.read_bytes() == b"".join(rest)
