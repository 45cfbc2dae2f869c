import os
import shutil
import time
from collections import namedtuple

import pytest

from automaton.install.doctor import probe
from automaton.install.doctor.checkup import check_up
from automaton.loops.lifecycle import create_loop
from automaton.loops.loop_json import load_definition
from automaton.loops.trust import approve
from automaton.schedulers.schedule import SCHEDULERS, install_schedule
from automaton.store.local import SCHEDULE, Scheduled
from tests.schedulers.standins import loaded, put_on_path

USUAL = ["agent.command=touch agent-ran", "metric.command=cat value", "metric.exact=true"]


def make(project, *settings, scheduler=None, trusted=True):
    loop = create_loop("demo", project.path, None, [*USUAL, *settings])
    if trusted:
        approve(loop, load_definition(loop))
    if scheduler:
        install_schedule(loop, SCHEDULERS[scheduler], 3600)
    return loop


def faults(loop, level="problem", commands=False):
    checkup = check_up([loop], commands, lambda _: None)
    found = [f for f in (*checkup.findings, *checkup.loops[0].findings) if f.level != "ok"]
    assert all(finding.remedy for finding in found)
    assert checkup.ok == all(finding.level != "problem" for finding in found)
    return {f.check: f"{f.detail}\n{f.remedy}" for f in found if f.level == level}


def test_a_sound_loop_is_examined_from_cron_and_nothing_is_spent(project):
    loop = make(project, 'gates=["test -s value"]', scheduler="cron")
    before = project.checkout()

    checkup = project.json("--doctor", "demo", code=0)

    assert checkup["loops"][0]["seen_from"] == "cron"
    sound = {f["check"] for f in checkup["loops"][0]["findings"] if f["level"] == "ok"}
    assert sound >= {"loop", "project", "identity", "agent", "gates", "hooks", "calibration"}
    assert {f["check"] for f in checkup["findings"]} >= {"git", "disk", "gpu"}
    assert not loop.heartbeat.exists()
    assert not list(loop.workspaces.rglob("agent-ran"))
    assert (project.log(), project.checkout()) == ([], before)


def test_a_gate_that_passes_only_in_the_terminal_is_found(project, tmp_path, monkeypatch):
    loop = make(project, 'gates=["new-tool"]', scheduler="cron")
    (tmp_path / "new-tool").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    project.run("--trust-loop", "demo", "--trust", code=None)

    result = project.run("--doctor", code=1)

    assert "PROBLEM gates" in result.stdout
    assert "new-tool" in result.stdout
    assert "automaton --install-schedule demo" in result.stdout
    install_schedule(loop, SCHEDULERS["cron"], 3600)
    assert faults(loop, commands=True) == {}


@pytest.mark.parametrize("scheduler", ["systemd", "launchd"])
def test_the_scheduler_runs_the_probe_and_keeps_one_unit(project, scheduler):
    put_on_path("systemctl", "systemd-run", "launchctl")
    checkup = check_up([make(project, scheduler=scheduler)], False, print)
    assert (checkup.ok, checkup.loops[0].seen_from) == (True, scheduler)
    assert "identity" in {finding.check for finding in checkup.loops[0].findings}
    assert len(loaded("systemctl") + loaded("launchctl")) == 1


def test_a_project_that_the_scheduler_cannot_read_is_found(project, home, sandboxed):
    """As on macOS, the folder is closed to the scheduler's jobs alone."""
    put_on_path("systemctl")
    (home / "bin/systemd-run").write_text(
        f'#!/bin/sh\nshift 4\nbwrap --dev-bind / / --tmpfs "{project.path}" "$@"\n'
    )
    (home / "bin/systemd-run").chmod(0o755)
    found = faults(make(project, scheduler="systemd"))
    assert "It works in this terminal, but not under systemd" in found["project"]


def test_a_scheduler_that_starts_nothing_is_found(project, monkeypatch):
    put_on_path("schtasks")
    monkeypatch.setattr(probe, "START_SECONDS", 0)
    assert "schtasks did not start" in faults(make(project, scheduler="schtasks"))["probe"]
    assert len(loaded("schtasks")) == 1


def test_a_silent_scheduler_and_a_lost_unit_and_command_are_each_found(project, home, monkeypatch):
    monkeypatch.setenv("AUTOMATON_LAUNCHER", str(home / "moved-away"))
    loop = make(project, scheduler="cron")
    loop.store.write(SCHEDULE, Scheduled("cron", 3600, time.time() - 86400))
    (home / "crontab").write_text("")
    found = faults(loop)
    assert "no longer has its unit" in found["schedule"]
    assert "overdue" in found["heartbeat"]
    assert "moved-away" in found["probe"]


def test_a_lost_stub_is_found(project):
    loop = make(project, scheduler="cron")
    loop.stub(".sh").unlink()
    assert "is gone" in faults(loop)["schedule"]


def test_an_unapproved_loop_runs_nothing(project, tmp_path):
    loop = make(project, f'gates=["touch {tmp_path}/ran"]', "sandbox.mode=off", trusted=False)
    assert "--trust-loop" in faults(loop, commands=True)["loop"]
    assert not (tmp_path / "ran").exists()


def test_a_failing_hook_and_a_missing_identity_are_found(project):
    project.write({".git/hooks/pre-commit": "#!/bin/sh\necho no linter here; exit 1\n"})
    project.git("config", "--unset", "user.email")
    loop = make(project)
    assert "no linter here" in faults(loop, commands=True)["hooks"]
    assert "git config --global" in faults(loop, "warning")["identity"]


def test_a_damaged_definition_and_a_full_disk_hide_nothing_else(project, monkeypatch):
    loop = make(project)
    loop.definition_file.write_text("{")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    assert set(faults(loop)) == {"loop", "disk"}


def test_a_machine_without_loops_is_examined():
    checkup = check_up([], True, print)
    assert {found.check for found in checkup.findings} >= {"git", "scheduler", "sandbox", "disk"}
