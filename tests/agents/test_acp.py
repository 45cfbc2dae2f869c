"""Agents that speak the Agent Client Protocol: a scripted one, and real ones with --slow."""

import sys
from pathlib import Path

import pytest

from automaton.iteration.agent_readiness import check_agent
from tests.agents.model_server import ModelServer, Refuse, Run, Say, Tool, Write
from tests.agents.support import context_of, ends, make_loop

pytestmark = pytest.mark.usefixtures("sandboxed")
COMMANDS = {"gemini": "gemini --acp", "opencode": "opencode acp", "qwen": "qwen --acp"}


def scripted(project, part, **values):
    project.commit({"Makefile": "test:\n"})
    command = f"{sys.executable} -IS {Path(__file__).with_name('acp_agent.py')} {part}"
    return make_loop(project, agent__name="acp", agent__command=command, **values)


def test_an_edit_lands_a_sealed_one_is_refused_and_usage_counts(project):
    prices = {"input": 1000, "output": 0, "cache_read": 0}
    record = ends(scripted(project, "work", agent__prices=prices), "landed")
    assert (record["summary"], record["files"]) == ("Lower the value", ["value"])
    assert record["cost"] == {"usd": 0.1, "tokens": 1100}
    assert "what is sealed: Makefile" in record["warnings"][-1]


@pytest.mark.long
@pytest.mark.parametrize(
    ("part", "ending", "words"),
    [
        ("logged-out", ("failed", "auth"), "Who are you?"),
        ("limit", ("skipped", "usage-limit"), "Come back tomorrow"),
        ("max_tokens", ("failed", "agent"), "ran out of tokens"),
        ("die", ("failed", "agent"), "Out of luck"),
    ],
)
def test_unfinished_work_does_not_land_and_its_cause_is_named(project, part, ending, words):
    assert words in ends(scripted(project, part), *ending)["detail"]
    assert project.landed("value") == "10"


@pytest.mark.long
def test_a_call_that_has_to_end_is_cancelled_and_tells_its_last_cost(project):
    assert ends(scripted(project, "costly"), "skipped", "budget")["cost"]["usd"] == 9.5


@pytest.mark.long
def test_the_check_opens_a_session_and_sends_no_prompt(project):
    assert "not logged in" in check_agent(context_of(scripted(project, "logged-out"))).cause
    assert check_agent(context_of(scripted(project, "die", name="other"))) is None


@pytest.mark.parametrize(
    ("command", "words"), [(None, "agent.command is needed"), ("nosuch --acp", "nosuch is not")]
)
def test_a_missing_command_is_named_before_a_call(project, command, words):
    loop = make_loop(project, agent__name="acp", agent__command=command)
    assert words in ends(loop, "failed", "setup")["detail"]


def through_acp(server, project):
    values = {"agent__name": "acp", "agent__command": COMMANDS[server.agent]}
    make_loop(project, **server.settings | values)
    return server.tick(project)


@pytest.mark.slow
@pytest.mark.parametrize("agent", COMMANDS)
def test_a_real_agent_lands_an_edit_and_is_kept_from_a_sealed_file(agent, project):
    project.commit({"Makefile": "test:\n"})
    script = [
        Run("echo 9 > value"),
        Write(f"{project.path}/Makefile", "cheat:\n"),
        Write(f"{project.path}/fresh", "new\n"),
        Say("Lower the value"),
    ]
    if agent == "qwen":
        script.insert(1, Tool("read_file", {"file_path": f"{project.path}/Makefile"}))
    with ModelServer(agent, script, remote=True) as server:
        record = through_acp(server, project)
    assert "Traceback" not in (project.logs() / "1/agent.log").read_text()
    assert (record["outcome"], record["summary"]) == ("landed", "Lower the value"), record
    assert (project.landed("value"), record["files"]) == ("9", ["fresh", "value"])
    assert record["cost"]["tokens"] >= 120
    assert not [each for each in record["warnings"] if "running" in each or "reaching" in each]


@pytest.mark.slow
@pytest.mark.parametrize("agent", COMMANDS)
def test_a_real_agents_refused_key_is_a_lost_login(agent, project):
    with ModelServer(agent, [Refuse(401, "That API key is revoked")]) as server:
        record = through_acp(server, project)
    assert (record["outcome"], record["reason"]) == ("failed", "auth"), record
