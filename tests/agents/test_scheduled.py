"""Agent CLIs under a scheduler: the stub is run with no more than cron would give it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from automaton.agents.cli.startup import find_program
from automaton.iteration.agent_readiness import check_agent
from automaton.store.log import history
from tests.agents.model_server import KEY, ModelServer, Run, Say
from tests.agents.support import (
    context_of,
    emit,
    ends,
    everything_stored,
    make_loop,
    result,
    stand_in,
)
from tests.support import DECREMENT, ROOT, require

pytestmark = pytest.mark.usefixtures("sandboxed")
SCHEDULE = ("--install-schedule", "demo", "--scheduler", "cron")
BARE_PATH = "/usr/bin:/bin"


def fire(server, loop, home):
    argv = server.isolated(["env", "-i", f"HOME={home}", f"PATH={BARE_PATH}", loop.stub(".sh")])
    subprocess.run(argv, check=False, timeout=600)
    return history(loop)[-1]


def test_named_variables_reach_a_scheduled_tick_through_no_stub_or_unit(project, home):
    with ModelServer("claude", [Run(DECREMENT), Say("Lower the value")]) as server:
        loop = make_loop(project, **server.settings)
        project.run(*SCHEDULE, env=server.variables)
        assert fire(server, loop, home).outcome == "landed"
    assert KEY in server.requests[0].headers.values()
    kept = loop.store_file
    assert kept.stat().st_mode & 0o077 == 0
    shown = [project.run(*SCHEDULE, "--print").stdout, (home / "crontab").read_text()]
    shown += [project.run("--report", "demo", "--format", "markdown").stdout]
    assert (
        KEY.encode() not in everything_stored(project, home, but=[kept]) + "".join(shown).encode()
    )
    project.run("--uninstall-schedule", "demo")
    assert KEY.encode() not in everything_stored(project, home)


def test_logged_in_at_the_terminal_and_out_when_scheduled(project, home):
    with ModelServer("claude", [Say("Never reached")]) as server:
        loop = make_loop(project, agent__name="claude")
        project.run(*SCHEDULE, env={"CLAUDE_CODE_OAUTH_TOKEN": KEY})
        record = fire(server, loop, home)
    assert (record.outcome, record.reason, server.requests) == ("failed", "auth", [])
    status = " ".join(project.run("--status", "demo").stdout.split())
    assert "claude is not logged in" in status
    assert "agent.env=CLAUDE_CODE_OAUTH_TOKEN" in status


@pytest.mark.parametrize(
    "agent",
    ["claude", "codex", *(pytest.param(name, marks=pytest.mark.slow) for name in ("pi", "gemini"))],
)
@pytest.mark.slow
def test_the_check_tells_a_login_from_none_and_calls_no_model(agent, project, home):
    check = (
        "from tests.agents.support import *;"
        "from automaton.iteration.agent_readiness import check_agent;"
        f"from automaton.store.loop import Loop; loop = Loop('demo', Path({str(project.path)!r}));"
        "print(check_agent(context_of(loop)))"
    )

    def checked(variables):
        argv = server.isolated([sys.executable, "-c", check])
        return subprocess.check_output(argv, env=os.environ | variables, cwd=ROOT, text=True)

    with ModelServer(agent, [Say("Never reached")]) as server:
        make_loop(project, **server.settings)
        assert checked(server.variables) == "None\n"
        for name in server.files:
            (home / name).unlink()
        assert f"{agent} is not logged in" in checked({})
    assert not server.requests


def test_a_cli_in_local_bin_runs_under_a_bare_path(project, home, monkeypatch):
    (home / "bin/claude").unlink()
    monkeypatch.setenv("PATH", tools_only(home))
    loop = make_loop(project, agent__name="claude")
    assert "npm install -g" in ends(loop, "failed", "setup")["detail"]
    assert "not installed" in check_agent(context_of(loop)).cause
    stand_in(f"{DECREMENT}\n{emit(result())}", folder=".local/bin")
    ends(loop, "landed")


def test_a_cli_gets_the_node_of_its_version_manager(project, home, monkeypatch):
    require("node")
    node = shutil.which("node")
    (home / "bin/claude").unlink()
    monkeypatch.setenv("PATH", tools_only(home))
    script = f"""#!/usr/bin/env node
require("fs").writeFileSync("value", "9"); console.log(JSON.stringify({json.dumps(result())}));"""
    stand_in("exit 1", folder=".nvm/versions/node/v9.1.0/bin")
    program = stand_in(script, folder=".nvm/versions/node/v22.3.0/bin")
    program.with_name("node").symlink_to(node)
    stand_in("echo too old; exit 1", "node")
    assert find_program("claude").node == program.with_name("node")
    ends(make_loop(project, agent__name="claude"), "landed")


def tools_only(home):
    """A PATH on which no copy of an agent that this machine may have can be found."""
    for name in ("bwrap", "git", "sh", "cat", "tr"):
        (home / "bin" / name).symlink_to(shutil.which(name))
    return str(home / "bin")
