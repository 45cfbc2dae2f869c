"""What an agent CLI can do to a tick. A script plays claude, with the real one's events."""

import json
import time

import pytest

from automaton.agents.calls import session
from automaton.iteration.agent_readiness import agent_notes, check_agent
from automaton.loops.loop_json import load_definition
from automaton.store.money import spent_today
from automaton.store.state import TIMING, load_state
from automaton.system import sandbox
from automaton.system.sandbox.bubblewrap import Bubblewrap
from tests.agents.support import (
    answer,
    context_of,
    emit,
    ends,
    everything_stored,
    make_loop,
    result,
    stand_in,
)
from tests.support import DECREMENT, processes_with

pytestmark = pytest.mark.usefixtures("sandboxed")
EDIT = f"{DECREMENT}\n"
INIT = {"type": "system", "subtype": "init"}
LIMIT = "You've hit your usage limit. Try again in 5 days. API Error: 429 overloaded, /login"


def claude(project, script, **values):
    stand_in(script)
    return make_loop(project, agent__name="claude", **values)


def limit_event(**facts):
    return {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", **facts}}


def let_time_pass(loop):
    with loop.store.editing(TIMING) as timing:
        timing.wait_until = time.time() - 1


@pytest.mark.parametrize(
    "script",
    [
        emit(result("API Error: 400 The model is retired", is_error=True)),
        "echo 'Error: The model is retired'; exit 1",
        "echo 'Error: The model is retired'",
    ],
    ids=["exit 0", "stdout only", "both"],
)
def test_an_error_fails_the_tick_in_the_agents_own_words(project, script):
    ends(claude(project, EDIT + script), "failed", "agent")
    assert "The model is retired" in project.run("--status", "demo").stdout
    assert project.landed("value") == "10"


def test_a_limit_in_a_file_an_answer_or_an_echoed_prompt_is_not_acted_on(project):
    read = {"type": "user", "message": {"content": [{"type": "tool_result", "content": LIMIT}]}}
    script = f"cat\n{EDIT}{emit(read, answer(LIMIT, input_tokens=1), result(LIMIT))}"
    loop = claude(project, script, goal=LIMIT)
    ends(loop, "landed")
    stand_in(f"cat\n{emit(read, answer(LIMIT, input_tokens=1))}exit 1")
    ends(loop, "failed", "agent")
    assert loop.store.read(TIMING).wait_until == 0


def test_a_usage_limit_waits_for_its_reset_and_is_no_failure(project):
    reset = int(time.time()) + 7200
    refusal = emit(limit_event(resetsAt=reset), result("You've hit your limit", is_error=True))
    loop = claude(project, refusal, limits__consecutive_failures=1)
    assert "You've hit your limit" in ends(loop, "skipped", "usage-limit")["detail"]
    state, timing = load_state(loop), loop.store.read(TIMING)
    assert (timing.wait_until, state.failures, state.status) == (reset, 0, "running")
    stand_in(EDIT + emit(result()))
    ends(loop, "skipped", "usage-limit")
    assert spent_today(loop, time.time()).calls == 1
    let_time_pass(loop)
    assert ends(loop, "landed")["iteration"] == 1


def test_paid_overage_waits_unless_the_user_opted_in(project):
    reset = int(time.time()) + 7200
    overage = emit(limit_event(resetsAt=reset, isUsingOverage=True))
    loop = claude(project, f"{overage}sleep 600")
    assert "agent.overage=true" in ends(loop, "skipped", "usage-limit")["detail"]
    assert loop.store.read(TIMING).wait_until == reset
    stand_in(f"{overage}sleep 0.5\n{EDIT}{emit(result())}")
    ends(make_loop(project, "paying", agent__name="claude", agent__overage=True), "landed")


def test_an_overloaded_provider_gets_a_growing_back_off_and_halts_nothing(project):
    refusal = result("API Error: 529 Overloaded", is_error=True, api_error_status=529)
    loop = claude(project, emit(refusal), limits__consecutive_failures=1)
    for minutes in (1, 2, 4, 8):
        before = time.time()
        ends(loop, "skipped", "overloaded")
        assert before <= loop.store.read(TIMING).wait_until - minutes * 60 <= time.time()
        let_time_pass(loop)
    stand_in(EDIT + emit(result()))
    ends(loop, "landed")
    stand_in(emit(refusal))
    ends(loop, "skipped", "overloaded")
    assert loop.store.read(TIMING).wait_until <= time.time() + 60


def test_a_key_is_announced_passed_only_if_named_and_never_stored(project, home, monkeypatch):
    key = "metered-0123456789-key"
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    script = f'echo "key=$ANTHROPIC_API_KEY" >&2\n{EDIT}{emit(result())}'
    unnamed = claude(project, script)
    named = make_loop(project, "named", agent__name="claude", agent__env=["ANTHROPIC_API_KEY"])
    for loop, note, seen in ((unnamed, "metered billing", ""), (named, "billed to it", "[secret]")):
        assert note in " ".join(agent_notes(loop, load_definition(loop)))
        ends(loop, "landed")
        assert f"key={seen}\n" in (loop.logs(1) / "agent.log").read_text()
        project.git("merge", "--ff-only", loop.branch)
    assert key.encode() not in everything_stored(project, home)


def test_cached_tokens_count_and_so_does_a_killed_call(project):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900_000}
    loop = claude(project, EDIT + emit(result(usage=usage, total_cost_usd=3)))
    assert ends(loop, "landed")["cost"] == {"usd": 3, "tokens": 900_010}
    stand_in(emit(answer(**usage), answer(**usage)) + "kill -9 $$")
    assert ends(loop, "failed", "agent")["cost"] == {"usd": None, "tokens": 900_010}
    spent = spent_today(loop, time.time())
    assert (spent.tokens, spent.calls, spent.unknown_calls) == (1_800_020, 2, 1)
    assert "$6.00 of its $5.00" in ends(loop, "skipped", "budget")["detail"]


def test_a_final_result_with_no_exit_is_judged_and_silence_ends_nothing(project, monkeypatch):
    monkeypatch.setattr(session, "GRACE_SECONDS", 0.2)
    script = f"{emit(INIT)}sleep 2\n{EDIT}{emit(result())}sleep 601"
    ends(claude(project, script), "landed")
    assert not processes_with("601")


@pytest.mark.parametrize("edit", ["", EDIT], ids=["no diff", "a good diff"])
def test_a_denial_is_named(project, edit):
    denials = [{"tool_name": "Bash", "tool_input": {"command": "make bench"}}]
    loop = claude(project, edit + emit(result(permission_denials=denials)))
    told = ends(loop, "landed")["warnings"][-1] if edit else ends(loop, "failed", "agent")["detail"]
    assert "denied Bash make bench" in told


def test_a_model_with_no_price_is_not_free_and_the_calls_bind(project):
    unpriced = result(total_cost_usd=0)
    loop = claude(project, EDIT + emit(unpriced), limits__calls_per_day=1)
    record = ends(loop, "landed")
    assert record["cost"] == {"usd": None, "tokens": 100}
    assert "cost is unknown" in record["warnings"][-1]
    assert "limits.calls_per_day" in ends(loop, "skipped", "budget")["detail"]


def test_each_call_has_a_new_conversation_and_none_of_the_users(project, home, monkeypatch):
    for name in ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID"):
        monkeypatch.setenv(name, "inherited")
    (home / ".claude").mkdir()
    (home / ".claude/history.jsonl").write_text("inherited")
    script = f'env; echo "$@"; cat ~/.claude/history.jsonl {home}/.claude/history.jsonl\n'
    loop = claude(
        project, f"{script}echo inherited > ~/.claude/history.jsonl\n{EDIT}{emit(result())}"
    )
    for number in (1, 2):
        ends(loop, "landed")
        log = (loop.logs(number) / "agent.log").read_text()
        assert "--no-session-persistence" in log and "inherited" not in log


def test_the_settings_and_the_days_money_reach_the_cli(project):
    values = {"agent__model": "small", "agent__args": ["--effort", "low"], "agent__max_turns": 7}
    loop = claude(project, f'echo "$@"\n{EDIT}{emit(result(total_cost_usd=1.5))}', **values)
    for number, left in ((1, "5.0"), (2, "3.5")):
        ends(loop, "landed")
        wanted = f"--max-turns 7 --max-budget-usd {left}00000 --model small --effort low"
        assert wanted in (loop.logs(number) / "agent.log").read_text()


def test_a_cli_with_no_cap_on_turns_is_ended_by_their_count(project):
    message = {"role": "assistant", "content": [], "usage": {"input": 1}, "stopReason": "toolUse"}
    stand_in(EDIT + emit(*[{"type": "message_end", "message": message}] * 3) + "sleep 600", "pi")
    loop = make_loop(project, agent__name="pi", agent__max_turns=2)
    assert "its 2 turns" in ends(loop, "failed", "agent")["detail"]


def test_lines_that_are_no_known_event_do_not_end_the_reading(project):
    odd = [[1], {"type": "assistant"}, {"type": "new"}, answer(input_tokens=-5), 7]
    script = f"printf '\\377{{\\n'\n{emit(*odd)}{EDIT}{emit(result())}"
    assert ends(claude(project, script), "landed")["cost"] == {"usd": 0.01, "tokens": 100}


def test_an_inner_sandbox_that_cannot_start_is_found_before_a_call(project):
    stand_in('[ "$1" != sandbox ] || { echo "no user namespaces" >&2; exit 1; }', "codex")
    loop = make_loop(project, agent__name="codex", sandbox__mode="off")
    detail = ends(loop, "failed", "setup")["detail"]
    assert "no user namespaces" in detail and "Install bubblewrap" in detail
    assert spent_today(loop, time.time()).calls == 0
    assert "no user namespaces" in check_agent(context_of(loop)).cause


def test_a_required_sandbox_that_cannot_start_is_found_before_a_call(project, monkeypatch):
    loop = claude(project, EDIT + emit(result()), sandbox__mode="required")
    stand_in("echo 'no user namespaces' >&2; exit 1", "bwrap")
    monkeypatch.setattr(sandbox, "SANDBOXES", {"linux": [Bubblewrap()]})
    assert "bubblewrap" in ends(loop, "failed", "setup")["detail"]
    assert spent_today(loop, time.time()).calls == 0


def test_a_cli_that_hangs_after_an_update_is_ended_and_its_version_named(project, home):
    def install(version, script):
        (home / "bin/claude").unlink()
        (home / "bin/claude").symlink_to(stand_in(script, version, ".local/share/claude/versions"))

    install("2.0.1", EDIT + emit(result()))
    loop = make_loop(project, agent__name="claude")
    ends(loop, "landed")
    project.configure(agent__start_seconds=1)
    install("2.0.2", "echo 'Updating...'; sleep 600")
    detail = ends(loop, "failed", "timeout")["detail"]
    assert "claude 2.0.2 did not start" in detail and "claude-code@2.0.1" in detail
    assert "2.0.2" in project.run("--status", "demo").stdout


def test_the_users_settings_arrive_without_hooks_whatever_editor_saved_them(project, home):
    (home / ".claude").mkdir()
    text = '\ufeff{ // mine\r\n "model": "a//b", "hooks": {"Stop": ["~/.claude/x.py"]},\r\n}'
    (home / ".claude/settings.json").write_text(text)
    loop = claude(project, f"cp ~/.claude/settings.json seen\n{EDIT}{emit(result())}")
    ends(loop, "landed")
    seen = json.loads(project.landed("seen"))
    assert (seen["model"], list(seen["hooks"])) == ("a//b", ["PreToolUse"])
    (home / ".claude/settings.json").write_text("{broken")
    assert "settings.json cannot be read" in ends(loop, "failed", "setup")["detail"]
    assert spent_today(loop, time.time()).calls == 1
