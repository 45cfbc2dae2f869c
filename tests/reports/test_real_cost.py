"""The real `claude`, against the model server: what it says it spent is what the report says."""

import json
import time
from pathlib import Path

import pytest

from automaton.store.money import spent_today
from tests.agents.model_server import ModelServer, Run, Say, installed
from tests.agents.support import make_loop, stand_in


@pytest.mark.long
def test_the_cost_that_the_cli_reports_is_the_reports_healer_included(project, tmp_path):
    def script(request):
        if '"findings"' in request.text:
            return Say('{"summary": "All is well."}', input=60_000, output=900)
        return Say("Lower the value") if request.turn else Run("echo 9 > value", input=7000)

    (told := tmp_path / "told").mkdir()
    with ModelServer("claude", script) as server:
        # All that the CLI prints is copied, so that its own figures can be read without Automaton.
        (Path.home() / "bin/claude").unlink()
        stand_in(f'{installed("claude")} "$@" | tee -a {told}/"${{AUTOMATON_ROLE:-other}}"')
        loop = make_loop(project, **server.settings, healer__every=1, sandbox__mode="off")
        assert server.tick(project)["outcome"] == "landed"

    def reported(role):
        events = map(json.loads, (told / role).read_text().splitlines())
        return sum(event["total_cost_usd"] for event in events if event["type"] == "result")

    report, own = project.json("--report", "demo"), {r: reported(r) for r in ("work", "healer")}
    assert own["healer"] > own["work"] > 0
    assert {r: cost["usd"] for r, cost in report["cost_by_role"].items()} == pytest.approx(own)
    assert report["cost"]["usd"] == pytest.approx(sum(own.values()))
    assert report["cost"]["usd"] == pytest.approx(spent_today(loop, time.time()).usd)
