"""The units of systemd, launchd and Task Scheduler, and the calls that put them in place."""

import os
import plistlib
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from automaton.errors import AutomatonError
from automaton.schedulers.control import Job
from automaton.schedulers.launchd import Launchd
from automaton.schedulers.schedule_record import firing_minutes
from automaton.schedulers.schtasks import Schtasks
from automaton.schedulers.systemd import Systemd, unit_files
from tests.schedulers.standins import calls, fail, loaded, put_on_path
from tests.support import require

ODD = Path('/home/zoë/100%h it\'s "<a&b>" $HOME \\x/automaton-loop-tick.sh')
JOB = Job("demo-1234", ODD, 900)


def analyze(folder, *arguments, **env):
    require("systemd-analyze")
    return subprocess.run(
        ["systemd-analyze", *arguments],
        env=os.environ | {"XDG_RUNTIME_DIR": str(folder), "TZ": "UTC"} | env,
        capture_output=True,
        text=True,
    )


def verify(folder, files, **env):
    for name, text in files.items():
        (folder / name).write_text(text)
    units = [folder / name for name in files]
    return analyze(folder, "--user", "verify", "--recursive-errors=no", *units, **env)


def test_systemd_accepts_the_units_and_reads_the_path_as_it_is(tmp_path):
    result = verify(tmp_path, unit_files(JOB), SYSTEMD_LOG_LEVEL="debug")
    assert result.returncode == 0, result.stderr
    line = next(line for line in result.stdout.splitlines() if "Command Line:" in line)
    quoted = line.partition("/bin/sh ")[2]
    read = subprocess.check_output(["sh", "-c", f"printf %s {quoted}"], text=True)
    assert read.replace("$$", "$") == str(ODD)


def test_the_verifier_does_refuse_a_wrong_unit(tmp_path):
    wrong = {name: text.replace("Persistent", "Persist") for name, text in unit_files(JOB).items()}
    assert verify(tmp_path, wrong).returncode != 0


@pytest.mark.parametrize("interval", [60, 900, 5400, 86400])
def test_systemd_fires_at_the_planned_minutes(tmp_path, interval):
    timer = unit_files(Job("demo-1234", ODD, interval))["automaton-demo-1234.timer"]
    calendar = timer.partition("OnCalendar=")[2].splitlines()[0]
    minutes = firing_minutes("demo-1234", interval)
    answer = analyze(tmp_path, "calendar", f"--iterations={len(minutes)}", calendar).stdout
    times = [line.split()[-2] for line in answer.splitlines() if line.endswith(" UTC")]
    assert sorted(int(time.split(":")[1]) for time in times) == minutes
    assert "Persistent=true" in timer


def test_systemd_units_go_even_where_no_manager_answers(home):
    put_on_path("systemctl")
    Systemd().install(JOB)
    fail("show-environment", 1)
    assert Systemd().remove(JOB)
    assert not list((home / ".config/systemd/user").iterdir())


def test_the_launchd_agent_makes_up_for_sleep_and_is_not_throttled():
    agent = plistlib.loads(Launchd().render(JOB).encode())
    assert agent["ProgramArguments"] == ["/bin/sh", str(ODD)]
    assert [at["Minute"] for at in agent["StartCalendarInterval"]] == firing_minutes(JOB.key, 900)
    assert agent["ProcessType"] == "Interactive"


def test_launchd_is_waited_for_while_it_unloads():
    put_on_path("launchctl")
    Launchd().install(JOB)
    fail("bootstrap", 5, 37)
    hourly = Job(JOB.key, ODD, 3600)
    Launchd().install(hourly)
    held = Path.home() / "loaded/launchctl/automaton.demo-1234"
    assert held.read_text() == Launchd().render(hourly)


@pytest.mark.parametrize("inside", [False, True])
def test_a_running_launchd_job_is_not_unloaded_without_need(monkeypatch, inside):
    put_on_path("launchctl")
    Launchd().install(JOB)
    earlier = len(calls())
    if inside:
        monkeypatch.setenv("XPC_SERVICE_NAME", "automaton.demo-1234")
    Launchd().install(Job(JOB.key, ODD, 3600) if inside else JOB)
    assert not [call for call in calls()[earlier:] if "bootout" in call]
    assert loaded("launchctl") == ["automaton.demo-1234"]


def test_launchd_over_ssh_is_named():
    put_on_path("launchctl")
    fail("print", 125)
    assert "no session" in Launchd().problem()


def test_the_task_overrides_the_defaults_that_lose_ticks(tmp_path):
    put_on_path("schtasks")
    job = Job("demo-1234", tmp_path / "Zoë & <co>" / "automaton-loop-tick.bat", 3 * 86400)
    Schtasks().install(job)
    task = ElementTree.parse(Path.home() / "loaded/schtasks/automaton-demo-1234")
    values = {element.tag.partition("}")[2]: element.text for element in task.iter()}
    assert values["DisallowStartIfOnBatteries"] == values["StopIfGoingOnBatteries"] == "false"
    assert (values["StartWhenAvailable"], values["Priority"]) == ("true", "4")
    assert (values["Interval"], values["Command"]) == ("PT60M", "pythonw.exe")
    assert values["Arguments"].endswith(f'"{job.stub}"')


@pytest.mark.parametrize("scheduler", [Systemd(), Launchd(), Schtasks()], ids=lambda s: s.name)
def test_a_line_break_cannot_add_to_a_unit(scheduler):
    with pytest.raises(AutomatonError, match="not printable"):
        scheduler.render(Job("demo", Path("/a\nExecStart=/bin/evil"), 60))
