import json
import os
import plistlib
import shutil
import subprocess
import sys
import time
from xml.etree import ElementTree

import pytest

from automaton.errors import AutomatonError
from automaton.loops.lifecycle import create_loop
from automaton.schedulers import cron
from automaton.schedulers.schedule import (
    SCHEDULERS,
    choose_scheduler,
    install_schedule,
    job_of,
    mend_schedule,
    uninstall_schedule,
)
from automaton.schedulers.schedule_record import overdue, scheduled
from automaton.store.local import SCHEDULE
from tests.schedulers.standins import BARE_PATH, fail, loaded, put_on_path
from tests.support import DECREMENT, Project


@pytest.fixture
def loop(project):
    put_on_path("systemctl", "loginctl", "launchctl", "schtasks")
    return create_loop("demo", project.path, None, [])


def units(home):
    table = (home / "crontab").read_text() if (home / "crontab").exists() else ""
    programs = {"systemd": "systemctl", "launchd": "launchctl", "schtasks": "schtasks"}
    held = [name for name, program in programs.items() for _ in loaded(program)]
    return held + ["cron"] * len(table.splitlines())


def fire(home):
    """Run the table's one line as cron does."""
    command = (home / "crontab").read_text().split(maxsplit=5)[5].replace("\\%", "%")
    subprocess.run(["sh", "-c", command], env={"HOME": str(home), "PATH": BARE_PATH}, check=True)


def test_changing_scheduler_leaves_one_unit_and_one_stub(loop, home):
    for name in ("cron", "systemd", "systemd", "schtasks", "schtasks", "launchd", "cron"):
        install_schedule(loop, SCHEDULERS[name], 3600)
        assert units(home) == [name]
        stubs = list(loop.private.glob("automaton-loop-tick.*"))
        assert stubs == [loop.stub(SCHEDULERS[name].stub_suffix)]
    assert uninstall_schedule(loop)
    assert not uninstall_schedule(loop)
    assert units(home) == []
    assert not [*home.glob(".config/systemd/user/*"), *home.glob("Library/LaunchAgents/*")]


def test_a_scheduler_that_refuses_leaves_the_old_one_at_work(loop, home):
    install_schedule(loop, SCHEDULERS["cron"], 3600)
    fail("enable", 1)
    with pytest.raises(AutomatonError, match="enable"):
        install_schedule(loop, SCHEDULERS["systemd"], 3600)
    assert (units(home), scheduled(loop).scheduler) == (["cron"], "cron")
    assert loop.stub(".sh").exists()
    assert not list(home.glob(".config/systemd/user/*"))


def test_a_unit_is_removed_though_its_record_is_damaged(loop, home):
    install_schedule(loop, SCHEDULERS["launchd"], 3600)
    loop.store.query("UPDATE documents SET body = ? WHERE name = ?", b"{", SCHEDULE.name)
    assert uninstall_schedule(loop)
    assert units(home) == []


@pytest.mark.parametrize(
    ("platform", "manager", "linger", "daemon", "best", "warning"),
    [
        ("linux", True, True, True, "systemd", None),
        ("linux", True, False, True, "cron", None),
        ("linux", True, False, False, "systemd", "loginctl enable-linger"),
        ("linux", False, True, False, "cron", "No cron daemon"),
        ("darwin", True, True, True, "launchd", None),
        ("darwin", False, True, True, "cron", "keychain"),
    ],
)
def test_the_default_is_the_best_that_works(
    loop, home, monkeypatch, platform, manager, linger, daemon, best, warning
):
    monkeypatch.setattr(cron, "_daemon_runs", lambda: daemon)
    if linger:
        (home / "linger").touch()
    if not manager:
        fail("show-environment", 1)
        fail("print", 125)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        chosen = choose_scheduler(loop, None)
        caveat = chosen.caveat()
    assert chosen.name == best
    assert warning in caveat if warning else caveat is None


def test_a_folder_that_macos_guards_is_named(home):
    put_on_path("launchctl")
    guarded = create_loop("demo", Project(home / "Documents/p", {"a": ""}).path, None, [])
    assert "~/Documents" in install_schedule(guarded, SCHEDULERS["launchd"], 60)[0]


def test_mending_keeps_the_path_and_writes_only_what_is_wrong(loop, home, monkeypatch):
    mend_schedule(loop)
    assert not scheduled(loop)
    install_schedule(loop, SCHEDULERS["cron"], 3600)
    stub = loop.stub(".sh")
    text = stub.read_text()
    stub.write_text("outdated")
    (home / "crontab").write_text("")
    monkeypatch.setenv("PATH", f"{home / 'bin'}:{BARE_PATH}")
    mend_schedule(loop)
    assert (stub.read_text(), units(home)) == (text, ["cron"])

    files = [stub, loop.store_file, home / "crontab"]
    stamps = [file.stat().st_mtime_ns for file in files]
    mend_schedule(loop)
    assert [file.stat().st_mtime_ns for file in files] == stamps


@pytest.mark.parametrize("name", SCHEDULERS)
def test_mending_does_not_switch_on_what_the_user_switched_off(loop, home, name):
    scheduler = SCHEDULERS[name]
    install_schedule(loop, scheduler, 3600)
    job = job_of(loop, scheduler, 3600)
    assert not scheduler.switched_off(job)
    (unit,) = [*home.glob("crontab"), *home.glob("loaded/*/*")]
    if name == "cron":
        unit.write_text(f"#{unit.read_text()}")
    elif name == "schtasks":
        unit.write_text(unit.read_text("utf-16").replace("Enabled>true", "Enabled>false"), "utf-16")
    else:
        (home / "loaded/disabled").mkdir()
        unit.rename(home / "loaded/disabled" / unit.name)
    job.stub.unlink()
    before = units(home)

    mend_schedule(loop)

    assert scheduler.switched_off(job)
    assert units(home) == before
    assert job.stub.exists()


@pytest.mark.parametrize("scheduler", ["cron", "schtasks"])
def test_no_secret_reaches_a_stub(loop, monkeypatch, scheduler):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hush-hush")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hush-hush@localhost:1")
    monkeypatch.setenv("CODEX_HOME", "/logins")
    install_schedule(loop, SCHEDULERS[scheduler], 3600)
    text = loop.stub(SCHEDULERS[scheduler].stub_suffix).read_text()
    assert "hush" not in text
    assert "/logins" in text


def test_a_loop_is_overdue_once_a_firing_is_missed(loop):
    now = time.time()
    assert overdue(loop, now + 10**6) is None
    install_schedule(loop, SCHEDULERS["cron"], 86400)
    assert overdue(loop, now + 3700) is None
    assert "cron has not fired once in 2 h" in overdue(loop, now + 7290)
    loop.heartbeat.write_text(f"{os.getpid()}\n")
    os.utime(loop.heartbeat, (now + 7200, now + 7200))
    assert overdue(loop, now + 7290) is None
    assert "not fired for 3 h" in overdue(loop, now + 18090)


def test_a_long_tick_is_not_overdue_where_the_scheduler_waits_for_it(loop):
    install_schedule(loop, SCHEDULERS["systemd"], 60)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as tick:
        loop.heartbeat.write_text(f"{tick.pid}\n")
        assert overdue(loop, time.time() + 3000) is None
    assert "overdue" in overdue(loop, time.time() + 3000)


def test_an_odd_project_lands_under_a_bare_path(tmp_path, home, monkeypatch):
    """The agent is in ~/.local/bin, and needs an interpreter that a version manager holds."""
    path = tmp_path.joinpath("100% done", 'it\'s "café" $HOME', *["long" * 50] * 6)
    project = Project(path, {"value": "10\n"})
    tools, manager = home / ".local/bin", home / ".manager/v20/bin"
    for folder in (tools, manager):
        folder.mkdir(parents=True)
    (manager / "managed").symlink_to(shutil.which("sh"))
    (tools / "my-agent").write_text(f"#!/usr/bin/env managed\n{DECREMENT}\n")
    (tools / "my-agent").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}:{manager}:{os.environ['PATH']}")
    project.loop("my-agent")
    project.run("--install-schedule", "demo")

    fire(home)
    fire(home)

    assert [record["outcome"] for record in project.log()] == ["landed"]
    assert list(home.glob(".local/state/automaton/loops/*/heartbeat"))


def test_a_stored_interval_and_scheduler_hold(project, loop, home):
    project.run("--install-schedule", "demo", "--interval", 5400, "--scheduler", "launchd")
    again = project.json("--install-schedule", "demo")
    assert (again["scheduler"], again["interval_seconds"]) == ("launchd", 5400)
    assert json.loads(loop.definition_file.read_text())["schedule"]["interval_seconds"] == 5400
    assert units(home) == ["launchd"]


def test_every_unit_prints_on_any_system_and_changes_nothing(project, home):
    create_loop("demo", project.path, None, [])
    before = sorted(home.rglob("*"))
    printed = {
        name: project.run("--install-schedule", "demo", "--print", "--scheduler", name).stdout
        for name in SCHEDULERS
    }
    assert "automaton-loop-tick.sh" in printed["cron"]
    assert "[Timer]" in printed["systemd"]
    assert plistlib.loads(printed["launchd"].encode())["Label"].startswith("automaton.demo-")
    assert ElementTree.fromstring(printed["schtasks"].encode()).tag.endswith("Task")
    assert "automaton-loop-tick.bat" in printed["schtasks"]
    assert sorted(home.rglob("*")) == before
