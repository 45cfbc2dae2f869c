import json
import shutil

import pytest

from tests.support import DECREMENT, Project, automaton, settings

LOOP = settings(
    {"agent__command": DECREMENT, "metric__command": "cat value", "metric__exact": True}
)


def test_a_new_loop_has_its_versioned_files_and_is_invisible_to_git(project):
    project.run("--create-loop", "demo")
    folder = project.folder()
    definition = json.loads((folder / "loop.json").read_text())
    assert definition == {
        "version": 1,
        "name": "demo",
        "agent": {"hosts": [], "readable": []},
        "base": "main",
    }
    state = json.loads((folder / ".state.loop").read_text())
    assert (state["version"], state["status"]) == (1, "running")
    assert (folder / ".state.log").read_bytes() == b""
    assert project.git("status", "--porcelain") == ""
    assert "already has a loop" in project.run("--create-loop", "demo", code=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["../x"], "cannot be the name"),
        (["x", "--from-template", "lnit"], "--list-templates"),
        (["x", "--set", "metric.comand=true"], "Did you mean metric.command?"),
        (["x", "--set", "schedule.interval_seconds=0"], "schedule.interval_seconds"),
        (["x", "--set", "land.mode=force"], "branch, merge, review"),
        (["x", "--set", "base=trunk"], "trunk does not exist"),
        (["x", "--set", "goal"], "KEY=VALUE"),
        (["x", "--project", "missing"], "does not exist"),
    ],
)
def test_bad_input_gets_one_error_and_leaves_nothing(project, home, arguments, cause):
    result = project.run("--create-loop", *arguments, code=1)
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 2
    assert not (project.path / ".automaton").exists()
    assert not (home / ".local").exists()


def test_no_repository_and_no_commit_are_named(tmp_path):
    assert "git init" in automaton("--create-loop", "x", cwd=tmp_path, code=1).stderr
    assert "no commit yet" in Project(tmp_path).run("--create-loop", "x", code=1).stderr
    assert not (tmp_path / ".automaton").exists()


def test_a_malformed_definition_is_named_with_its_place(project):
    project.loop()
    (project.folder() / "loop.json").write_text('{\n  "name": "demo"\n  "goal": ""}')
    error = project.json("--tick", "demo", code=1)
    assert "line 3" in error["error"]
    assert "trailing commas" in error["remedy"]
    assert "line 3" in project.status()["reason"]
    project.run("--pause-loop", "demo")


def test_a_bad_setting_leaves_the_definition_as_it_was(project):
    project.loop()
    before = (project.folder() / "loop.json").read_bytes()
    project.run("--configure-loop", "demo", "--set", "goal=x", "--set", "candidates=0", code=1)
    assert (project.folder() / "loop.json").read_bytes() == before


def test_nothing_runs_until_the_definition_is_approved(project, tmp_path):
    ran = tmp_path / "ran"
    gate = settings({"gates": [f"touch {ran}"], "sandbox__mode": "off"})
    project.run("--create-loop", "demo", *LOOP, *gate)
    assert "--trust-loop demo" in project.ends("failed", "untrusted", code=1)["detail"]
    assert not ran.exists()
    assert str(ran) in project.run("--trust-loop", "demo").stdout
    project.ends("landed")

    project.run("--configure-loop", "demo", "--set", "schedule.interval_seconds=60")
    project.ends("landed")
    project.run("--configure-loop", "demo", "--set", "gates=true")
    project.ends("failed", "untrusted")
    project.run("--trust-loop", "demo")
    (project.folder() / "prompt.md.j2").write_text("Other orders")
    project.ends("failed", "untrusted")


def test_a_copy_of_a_project_brings_no_approval_along(project, tmp_path):
    project.loop()
    project.path = shutil.copytree(project.path, tmp_path / "copy")
    project.ends("failed", "untrusted")


def test_a_unique_name_works_from_anywhere(project, tmp_path):
    project.loop()
    automaton("pause-loop", "demo")
    project.ends("skipped", "paused")
    automaton("--project", project.path, "--resume-loop", "demo")
    assert project.status()["status"] == "running"

    Project(tmp_path / "other", {"value": "1\n"}).loop()
    assert "--project" in automaton("--pause-loop", "demo", code=1).stderr
    automaton("--stop-loop", "--all")
    loops = json.loads(automaton("--json").stdout)["loops"]
    assert [loop["status"] for loop in loops] == ["paused", "paused"]


def test_deleting_keeps_the_history_and_no_number_is_used_twice(project, home):
    project.loop()
    project.run("--install-schedule", "demo", "--scheduler", "cron")
    commit = project.ends("landed")["commit"]

    project.run("--delete-loop", "demo")

    assert (project.tip(), project.json("--status")["loops"]) == (commit, [])
    assert (home / "crontab").read_text() == ""
    assert not list((home / ".cache/automaton/workspaces").iterdir())
    project.loop()
    assert project.ends("landed")["iteration"] == 2


def test_a_folder_is_a_template(project, tmp_path):
    template = tmp_path / "mine"
    template.mkdir()
    (template / "loop.json").write_text('{"name": "other", "metric": {"command": "cat value"}}')
    (template / "prompt.md.j2").write_text("Orders for {{ loop.name }}")
    project.create(
        template=template, agent__command=f"cat > notes; {DECREMENT}", metric__exact=True
    )
    project.ends("landed")
    assert project.landed("notes") == "Orders for demo"
