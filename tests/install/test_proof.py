"""The doctor has the real CLI work for its own stand-in, in a namespace with only loopback."""

import json

import pytest

from tests.agents.model_server import ModelServer, Say
from tests.agents.support import make_loop, stand_in
from tests.confinement import use_sandbox

FAST = [pytest.param(name, marks=pytest.mark.long) for name in ("claude", "codex")]
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in ("pi", "opencode", "gemini")]


def finding(report, check):
    return next(each for each in report["loops"][0]["findings"] if each["check"] == check)


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
@pytest.mark.parametrize("agent", [*FAST, *SLOW])
def test_a_real_cli_works_for_the_stand_in_and_not_the_users_provider(agent, sandbox, project):
    with ModelServer(agent, [Say("Never reached")]) as server:
        make_loop(project, **server.settings, sandbox__mode=use_sandbox(sandbox))
        done = server.run(project, "--doctor", "demo", "--skip-checks", "--json")
    proof = finding(json.loads(done.stdout), "proof")
    assert proof["level"] == "ok", proof
    assert f"made an edit under {sandbox}" in proof["detail"] and not server.requests


def test_a_cli_that_starts_but_cannot_work_is_reported_with_all_the_facts(project, sandboxed):
    stand_in('[ "$1" = -p ] || exec echo 2.0.1; echo "EROFS: mkdir /tmp/claude-0" >&2; exit 1')
    make_loop(project, agent__name="claude", agent__hosts=["*"])
    report = project.json("--doctor", "demo", "--skip-checks", code=1)
    facts = ("claude 2.0.1 did not run a shell command", "Linux", "bubblewrap", "exited 1", "EROFS")
    assert all(fact in finding(report, "proof")["detail"] for fact in facts)
    assert "agent.hosts=[]" in finding(report, "reach")["detail"]
