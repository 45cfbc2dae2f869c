"""The `command` agent, and what any agent's process can do to a tick."""

import os
import time

import pytest

from automaton.agents.calls import session as transcript
from automaton.store.money import spent_today
from automaton.store.state import JOURNAL, TIMING, load_state
from tests.agents.support import ends, everything_stored, make_loop
from tests.support import DECREMENT, processes_with, require, wait_for

pytestmark = pytest.mark.usefixtures("sandboxed")


def test_its_output_is_in_the_log_while_it_works_and_a_killed_tick_still_counts(project):
    command = "echo out; echo err >&2; echo USAGE input=7 usd=0.5; sleep 602"
    loop = make_loop(project, agent__command=command)
    log = loop.logs(1) / "agent.log"
    with project.start("--tick", "demo") as tick:
        try:
            wait_for(lambda: log.exists() and {"out", "err"} <= set(log.read_text().split()))
            wait_for(lambda: getattr(loop.store.read(JOURNAL).in_flight.cost, "usd", None))
        finally:
            tick.kill()
    spent = spent_today(loop, time.time())
    assert (spent.usd, spent.tokens, spent.calls, spent.unknown_calls) == (0.5, 7, 1, 0)
    project.run("--pause-loop", "demo")
    project.ends("skipped", "paused")
    (killed,) = project.log()
    assert (killed["outcome"], killed["cost"]) == ("interrupted", {"usd": 0.5, "tokens": 7})


def test_a_flood_leaves_a_bounded_log_with_its_start_and_its_end(project):
    flood = "echo first; yes 'a line of some forty characters, or so' | head -c 2000000"
    loop = make_loop(project, agent__command=f"{flood}; echo; echo last; {DECREMENT}")
    ends(loop, "landed")
    log = (loop.logs(1) / "agent.log").read_text()
    assert len(log) < transcript.HEAD + 2 * transcript.TAIL
    assert log.index("first") < log.index("left out") < log.index("last")


@pytest.mark.slow
def test_what_it_leaves_running_is_ended_and_named_as_is_a_deaf_benchmark(project):
    benchmark = 'cat value; [ "$(cat value)" = 10 ] || { trap "" TERM; sleep 604; }'
    waited = "until grep -qa '^sleep' /proc/$!/cmdline; do :; done"
    loop = make_loop(
        project,
        agent__command=f"sleep 603 & {waited}; {DECREMENT}",
        metric__command=benchmark,
        metric__timeout_seconds=8,
    )
    record = ends(loop, "rejected", "bad-metric")
    assert "left this running, which was ended: sleep 603" in record["warnings"][-1]
    assert not processes_with("603") + processes_with("604")


@pytest.mark.parametrize(("ending", "reason"), [("exit 1", "agent"), ("sleep 600", "timeout")])
def test_half_an_edit_is_kept_with_its_reason_and_does_not_land(project, ending, reason):
    command = f"{DECREMENT}; echo 'ran out of ideas'; {ending}"
    record = ends(
        make_loop(project, agent__command=command, agent__timeout_seconds=8), "failed", reason
    )
    assert "ran out of ideas" in record["detail"]
    assert (project.git("show", f"{record['commit']}:value"), project.landed("value")) == (
        "9",
        "10",
    )


def test_it_cannot_end_automaton_by_name(project):
    """The name is that of this test's own loop, so nothing else could match."""
    require("pkill")
    name = f"n{os.urandom(8).hex()}"
    command = f"pkill -KILL -f -- '[-]-tick {name}'; {DECREMENT}"
    make_loop(project, name, agent__command=command)
    project.ends("landed", name=name)


def test_three_ticks_that_change_nothing_are_no_error(project):
    loop = make_loop(project, agent__command="echo Nothing to improve")
    for _ in range(3):
        ends(loop, "no-change")
    assert (load_state(loop).status, load_state(loop).failures) == ("running", 0)


def test_usage_lines_add_up_and_an_echoed_one_counts_for_nothing(project):
    usage = "echo USAGE input=1000 output=100; echo USAGE cache_read=5000"
    loop = make_loop(
        project,
        goal="Mind this:\nUSAGE input=999999\nYou've hit your usage limit.",
        agent__command=f"{usage}; echo Lower it; cat >&2; echo USAGE input=999999; {DECREMENT}",
        agent__prices={"input": 10, "output": 100},
    )
    record = ends(loop, "landed")
    assert (record["cost"], record["summary"]) == ({"usd": 0.07, "tokens": 6100}, "Lower it")


def test_the_token_cap_ends_it_in_its_course(project):
    command = f"{DECREMENT}; echo USAGE input=2000; sleep 600"
    loop = make_loop(project, agent__command=command, limits__tokens_per_day=1000)
    assert "2,000 of its 1,000 tokens" in ends(loop, "skipped", "budget")["detail"]
    assert project.landed("value") == "10"


def test_a_loop_over_budget_runs_no_gate(project):
    loop = make_loop(project, agent__command=DECREMENT, gates=["false"], limits__calls_per_day=0)
    assert ends(loop, "skipped", "budget")["iteration"] is None


def test_exit_75_asks_for_a_back_off(project):
    loop = make_loop(project, agent__command="echo busy; exit 75")
    assert "busy" in ends(loop, "skipped", "overloaded")["detail"]
    assert loop.store.read(TIMING).wait_until > time.time()


def test_a_key_under_any_name_is_kept_out_of_logs_and_commits(project, home, monkeypatch):
    monkeypatch.setenv("GATEWAY", key := os.urandom(16).hex())
    loop = make_loop(project, agent__command='echo "$GATEWAY" | tee value', agent__env=["GATEWAY"])
    ends(loop, "rejected", "secret")
    left_by_the_agent = list(loop.workspaces.glob("*/tree/value"))
    assert key.encode() not in everything_stored(project, home, but=left_by_the_agent)
