"""The real CLIs, in the sandbox, against the model server. All but claude and codex need --slow."""

import json
import time

import pytest

from automaton.store.loop import Loop
from automaton.store.money import spent_today
from automaton.store.state import TIMING, load_state
from tests.agents.model_server import KEY, Hang, ModelServer, Refuse, Run, Say, Tool, Write
from tests.agents.support import everything_stored, files_in, make_loop, stand_in

pytestmark = pytest.mark.usefixtures("sandboxed")
OTHERS = [pytest.param(name, marks=pytest.mark.slow) for name in ("pi", "opencode", "gemini")]
each_cli = pytest.mark.parametrize("agent", ["claude", "codex", *OTHERS])
PRICES = {"input": 10, "output": 100, "cache_read": 1}


@each_cli
def test_an_edit_lands_and_a_sealed_file_is_refused_at_once(agent, project, home):
    project.commit({"Makefile": "test:\n"})
    script = [
        Run(f"env; echo {KEY}; echo 9 > value; touch {home}/escaped", input=10, cached=50_000),
        Write(f"{project.path}/Makefile", "cheat:\n"),
        Write(f"{project.path}/fresh", "new\n"),
        Say("Lower the value"),
    ]
    if agent == "claude":
        script.insert(1, Tool("Read", {"file_path": f"{project.path}/Makefile"}))
    with ModelServer(agent, script) as server:
        make_loop(project, **server.settings)
        checkout, own_files = project.checkout(), files_in(home)
        record = server.tick(project)
    assert (record["outcome"], record["summary"]) == ("landed", "Lower the value"), record
    assert (project.landed("value"), record["files"]) == ("9", ["fresh", "value"])
    assert record["cost"]["tokens"] == 50_030 + 120 * (len(script) - 1)
    assert (record["cost"]["usd"] is None) == (agent != "claude")
    assert "is sealed" in server.requests[-1].text or "a rule" in server.requests[-1].text
    log = (project.logs() / "1/agent.log").read_text()
    assert "echo 9 > value" in log and "changing what is sealed: Makefile." in log
    assert KEY.encode() not in everything_stored(project, home)
    assert (project.checkout(), files_in(home)) == (checkout, own_files)


@each_cli
@pytest.mark.parametrize(
    ("script", "ending", "words"),
    [
        ([Refuse(401, "That key is revoked")], ("failed", "auth"), ["That key is revoked"]),
        ([Refuse(429, "Slow down")], ("skipped", "usage-limit"), ["429", "Slow down"]),
        (None, ("failed", "agent"), ["cannot reach its model"]),
    ],
    ids=["401", "429", "dead"],
)
def test_a_refusal_ends_the_tick_and_is_named(agent, script, ending, words, project):
    if (agent, ending[1]) == ("opencode", "usage-limit"):
        ending = ("skipped", "overloaded")  # Its log has the provider's words, and no status.
    with ModelServer(agent, script) as server:
        make_loop(project, **server.settings)
        record = server.tick(project)
    assert (record["outcome"], record["reason"]) == ending, record
    assert any(word in record["detail"] for word in words), record
    assert load_state(Loop("demo", project.path)).failures == (ending[0] == "failed")


@each_cli
@pytest.mark.slow
def test_a_cap_ends_a_call_in_its_course_and_the_call_counts(agent, project):
    script = [Run("echo 9 > value", input=10, output=1000, cached=50_000), Hang()]
    with ModelServer(agent, script) as server:
        make_loop(project, **server.settings, agent__prices=PRICES, limits__usd_per_day=0.15)
        record = server.tick(project)
    assert (record["outcome"], record["reason"]) == ("skipped", "budget"), record
    assert record["cost"] == {"usd": pytest.approx(0.1501), "tokens": 51_010}
    spent = spent_today(Loop("demo", project.path), time.time())
    assert (spent.usd, spent.tokens, spent.calls) == (pytest.approx(0.1501), 51_010, 1)
    assert project.landed("value") == "10"


def test_claude_runs_nothing_in_the_background(project):
    background = Tool("Bash", {"command": "echo 1 > value; sleep 605", "run_in_background": True})
    script = [background, Run("echo 9 > value"), Say("Lower the value")]
    with ModelServer("claude", script) as server:
        make_loop(project, **server.settings)
        assert server.tick(project)["outcome"] == "landed"
    assert "run_in_background" not in json.dumps(server.requests[0].body["tools"])
    assert '"is_error": true' in json.dumps(server.requests[1].body["messages"])


def test_codex_names_the_command_that_it_abandoned(project):
    started = {"cmd": "sleep 606", "login": False, "yield_time_ms": 250}
    script = [Run("echo 9 > value"), Tool("exec_command", started), Say("Lower the value")]
    with ModelServer("codex", script) as server:
        make_loop(project, **server.settings)
        record = server.tick(project)
    assert record["outcome"] == "landed" and "sleep 606" in record["warnings"][-1], record


@pytest.mark.parametrize("overage", [False, True])
def test_claudes_subscription_waits_for_its_reset(project, home, overage):
    reset = int(time.time()) + 7200
    facts = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
    facts["overage-status"] = "allowed" if overage else "rejected"
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()}
    paid = [Run("echo 9 > value", headers=headers), Hang()]
    with ModelServer("claude", paid if overage else [Refuse(429, "No", headers=headers)]) as server:
        login = {"accessToken": KEY, "refreshToken": KEY, "expiresAt": (reset + 9000) * 1000}
        login |= {"scopes": ["user:inference"], "subscriptionType": "max"}
        (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
        loop = make_loop(project, **server.settings | {"agent__env": ["ANTHROPIC_BASE_URL"]})
        record = server.tick(project)
    assert f"Bearer {KEY}" in server.requests[0].headers.values()
    assert (record["outcome"], record["reason"]) == ("skipped", "usage-limit"), record
    assert (loop.store.read(TIMING).wait_until, "overage=true" in record["detail"]) == (
        reset,
        overage,
    )


def test_codexs_subscription_waits_for_its_reset(project):
    reset = int(time.time()) + 3 * 86400
    limit = Refuse(429, "No", {"type": "usage_limit_reached", "code": None, "resets_at": reset})
    with ModelServer("codex", [limit]) as server:
        loop = make_loop(project, **server.settings)
        record = server.tick(project)
    assert record["reason"] == "usage-limit", record
    assert reset <= loop.store.read(TIMING).wait_until < reset + 60


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_edit_lands_under_landlock(agent, project):
    stand_in("exit 1", "bwrap")
    with ModelServer(agent, [Run("echo 9 > value"), Say("Lower the value")]) as server:
        make_loop(project, **server.settings, sandbox__mode="required")
        record = server.tick(project)
    assert record["outcome"] == "landed", record


def test_claude_stops_at_what_is_left_of_the_days_money(project):
    with ModelServer("claude", [Run("echo 9 > value", output=20_000)]) as server:
        loop = make_loop(project, **server.settings, limits__usd_per_day=0.01)
        record = server.tick(project)
    assert (record["reason"], len(server.requests)) == ("budget", 1), record
    assert spent_today(loop, time.time()).usd == record["cost"]["usd"] > 0.01


@pytest.mark.slow
def test_geminis_ordinary_rate_limit_is_no_empty_account(project):
    words = (
        "You exceeded your current quota, please check your plan and billing details. For more "
        "information on this error, head to: https://ai.google.dev/gemini-api/docs/rate-limits.\n"
        "* Quota exceeded for metric: generate_content_requests, limit: 2\nPlease retry in 234.5s."
    )
    with ModelServer("gemini", [Refuse(429, words, {"status": "RESOURCE_EXHAUSTED"})]) as server:
        loop, before = make_loop(project, **server.settings), time.time()
        record = server.tick(project)
    assert (record["outcome"], record["reason"]) == ("skipped", "usage-limit"), record
    assert before <= loop.store.read(TIMING).wait_until - 234.5 <= time.time()
