"""The share of a subscription that is left for its owner."""

import json
import time

import pytest

from automaton.store.state import TIMING
from tests.agents.model_server import KEY, Hang, ModelServer, Run
from tests.agents.support import emit, ends, make_loop, result, stand_in
from tests.support import DECREMENT

pytestmark = pytest.mark.usefixtures("sandboxed")


def used(share, reset):
    facts = {"status": "allowed", "utilization": share, "resetsAt": reset}
    return emit({"type": "rate_limit_event", "rate_limit_info": facts})


def test_finished_work_lands_and_the_next_call_waits_for_the_reset(project):
    reset = int(time.time()) + 7200
    loop = make_loop(project, agent__name="claude", limits__quota_reserve=0.3)
    for share, wait in ((0.69, 0), (0.7, reset)):
        stand_in(f"{DECREMENT}\n{emit(result())}{used(share, reset)}")
        ends(loop, "landed")
        assert loop.store.read(TIMING).wait_until == wait
    ends(loop, "skipped", "usage-limit")


@pytest.mark.long
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_real_cli_is_stopped_when_it_reports_that_the_reserve_is_reached(agent, project, home):
    reset = int(time.time()) + 7200
    facts = {"status": "allowed", "reset": reset, "5h-utilization": 0.55, "5h-reset": reset}
    facts |= {"7d-utilization": 0.1, "7d-reset": reset + 9999, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in facts.items()}
    facts = {"used-percent": 55, "window-minutes": 300, "reset-at": reset}
    headers |= {f"x-codex-primary-{name}": value for name, value in facts.items()}
    with ModelServer(agent, [Run("echo 9 > value", headers=headers), Hang()]) as server:
        values = server.settings | {"limits__quota_reserve": 0.5, "agent__timeout_seconds": 40}
        if agent == "claude":
            login = {"accessToken": KEY, "refreshToken": KEY, "expiresAt": (reset + 9000) * 1000}
            login |= {"scopes": ["user:inference"], "subscriptionType": "max"}
            (home / ".claude/.credentials.json").write_text(json.dumps({"claudeAiOauth": login}))
            values["agent__env"] = ["ANTHROPIC_BASE_URL"]
        loop = make_loop(project, **values)
        record = server.tick(project)
    assert (record["outcome"], record["reason"]) == ("skipped", "usage-limit"), record
    assert "55% used" in record["detail"] and loop.store.read(TIMING).wait_until == reset
