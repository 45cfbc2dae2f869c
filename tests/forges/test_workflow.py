"""The workflow and the action: through actionlint, and as the shell commands that they are."""

import os
import subprocess
import sys

import pytest
import yaml

from tests.forges.team import Runner, share, tool
from tests.support import DECREMENT, ROOT, require

pytestmark = pytest.mark.long
WORKFLOW = ".github/workflows/automaton-demo.yml"
TOKEN = "the-forges-token"
# The bracket keeps the command from finding its own text.
PEEK = "! grep -aq 'the-forges-toke[n]' /proc/*/environ ~/.gitconfig .git/config"


def run_steps(runner, steps, values, **variables):
    """`values` stand for the expressions. Automaton is installed for real only in the slow test."""
    (temporary := runner.home / "temp").mkdir(exist_ok=True)
    env = os.environ | {"HOME": str(runner.home), "RUNNER_TEMP": str(temporary)} | variables
    env |= {"GITHUB_SERVER_URL": "https://example.invalid", "GITHUB_ACTION_PATH": str(ROOT)}
    for step in steps:
        if step.get("name") == "Install Automaton" and "install" not in values:
            (temporary / "automaton").unlink(missing_ok=True)
            (temporary / "automaton").symlink_to(sys.prefix)
        elif "run" in step and values.get(step.get("if"), True):
            own = {name: values[text.strip("${} ")] for name, text in step.get("env", {}).items()}
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(
                command, cwd=runner.path, env=env | own, capture_output=True, text=True
            )
            if done.returncode:
                break
    return done


def test_the_workflow_passes_actionlint(project, remote):
    require("shellcheck")
    project.commit({"uv.lock": "", "package.json": "{}", "go.mod": ""})
    land = {"pull_request": "each", "label": "bot"}
    project.create(agent__name="claude", land=land, schedule__interval_seconds=600)
    said = project.run("--share-loop", "demo", "--ci", "github").stdout
    assert "gh secret set CLAUDE_CODE_OAUTH_TOKEN" in said
    subprocess.run([tool("bin/actionlint"), WORKFLOW], cwd=project.path, check=True)
    job = yaml.safe_load((project.path / WORKFLOW).read_text())["jobs"]["tick"]
    assert [k for k, v in job["permissions"].items() if v == "write"] == [
        "contents",
        "pull-requests",
    ]
    assert project.git("status", "--porcelain", "-uall").split()[1::2] == [
        ".automaton/.gitignore",
        ".automaton/loops/demo/loop.json",
        WORKFLOW,
    ]


@pytest.mark.parametrize("install", [{}, pytest.param({"install": True}, marks=pytest.mark.slow)])
def test_the_workflows_steps_tick_and_keep_the_token(project, remote, tmp_path, sandboxed, install):
    project.loop(f"{PEEK} && {DECREMENT}", gates=[PEEK])
    share(project, "--ci", "github")
    steps = yaml.safe_load((project.path / WORKFLOW).read_text())["jobs"]["tick"]["steps"]
    values = {"secrets.AUTOMATON_TOKEN || github.token": TOKEN, "vars.AUTOMATON_SOURCE": str(ROOT)}
    runner = Runner(tmp_path, remote, approve=False)
    done = run_steps(runner, steps, values | install, GITHUB_EVENT_NAME="schedule")
    assert done.returncode == 0, done.stderr
    assert project.git("-C", remote, "show", "automaton/demo:value") == "9"
    runner = Runner(tmp_path, remote, approve=False)
    assert "not-due" in run_steps(runner, steps, values, GITHUB_EVENT_NAME="schedule").stdout


def test_the_action_judges_anywhere_and_ticks_only_on_the_default_branch(
    project, remote, tmp_path, sandboxed
):
    project.loop()
    share(project)
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    runner = Runner(tmp_path, remote, approve=False)

    def use(command, ref="refs/heads/main"):
        inputs = {"command": command, "loop": "demo", "base": "", "same-behaviour": "false"}
        values = {f"inputs.{name}": value for name, value in (inputs | {"token": TOKEN}).items()}
        values |= {f"inputs.command == '{each}'": each == command for each in ("judge", "tick")}
        values["github.event.repository.default_branch"] = "main"
        place = {"GITHUB_REF": ref, "GITHUB_SHA": runner.git("rev-parse", "HEAD")}
        return run_steps(runner, steps, values, **place, GITHUB_BASE_REF="main")

    assert "default branch" in use("tick", "refs/pull/1/merge").stderr
    assert "landed" in use("tick").stdout
    runner.write({"value": "11\n"})
    runner.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-qam", "Raise")
    assert "no-gain" in (done := use("judge")).stdout
    assert done.returncode == 1


def test_what_cannot_be_shared_is_refused_with_a_remedy(project, tmp_path):
    project.loop(agent__env=["GH_TOKEN"])
    assert "git remote add" in project.run("--share-loop", "demo", code=1).stderr
    project.git("remote", "add", "origin", tmp_path)
    assert "GH_TOKEN" in project.run("--share-loop", "demo", "--ci", "github", code=1).stderr
    assert "shared" not in (project.folder() / "loop.json").read_text()
