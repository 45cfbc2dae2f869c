import json
import signal

import pytest

from automaton.store.loop import Loop
from tests.support import DECREMENT, own_nap, processes_with, wait_for

NAP = own_nap(602)


@pytest.mark.quick
def test_a_better_candidate_lands_with_its_evidence(project):
    project.loop(
        f"{DECREMENT}; echo Lower the value.", gates=["test -s value"], sandbox__mode="off"
    )
    before = project.checkout()

    record = project.ends("landed")

    assert (record["iteration"], record["commit"]) == (1, project.tip())
    assert (record["metric"]["before"], record["metric"]["after"]) == (10, 9)
    assert record["metric"]["gain"] == pytest.approx(0.1)
    assert record["cost"] == {"usd": None, "tokens": None}
    message = project.git("log", "-1", "--format=%B", "automaton/demo")
    assert message.startswith("Lower the value\n\n")
    assert "Metric: 10 -> 9 (10.0% better)" in message
    assert project.log() == [record]
    assert project.checkout() == before
    assert project.git("status", "--porcelain") == ""


@pytest.mark.quick
def test_a_worse_candidate_stays_reachable_but_does_not_land(project):
    project.loop(metric__direction="higher", sandbox__mode="off")

    record = project.ends("rejected", "no-gain")

    assert project.tip() == project.git("rev-parse", "main")
    assert project.git("rev-parse", "refs/automaton/demo/1.1") == record["commit"]
    assert "+9" in project.run("--show", "demo", 1).stdout


def test_higher_is_better_from_below_zero(project):
    project.commit({"value": "-3\n"})
    project.loop("echo -2 > value", metric__direction="higher")
    assert project.ends("landed")["metric"]["gain"] == pytest.approx(1 / 3)


def test_lines_are_counted_down_to_an_idle_loop(project):
    project.loop("sed -i 1d notes", metric__command="grep one notes", metric__read="count",
                 metric__exit_codes=[0, 1])  # fmt: skip
    assert project.ends("landed")["metric"]["after"] == 0
    assert project.ends("skipped", "nothing-to-do")["iteration"] is None
    assert len(project.log()) == 1


def test_a_loop_without_a_metric_calls_no_agent(project):
    project.create(agent__command="exit 1")
    project.ends("skipped", "nothing-to-do")


def test_a_failing_baseline_costs_no_agent_call(project):
    project.loop(gates=["echo broken already; false"])
    record = project.ends("failed", "baseline", code=1)
    assert "broken already" in record["detail"]
    assert record["cost"] is None


def test_the_agent_gets_the_prompt_and_its_variables(project):
    agent = f"grep -q 'Shrink it' && env | grep ^AUTOMATON_ > notes && {DECREMENT}"
    project.loop(agent, goal="Shrink it")
    project.ends("landed")
    seen = set(project.landed("notes").splitlines())
    assert {"AUTOMATON_ITERATION=1", "AUTOMATON_CANDIDATE=1", "AUTOMATON_ROLE=work"} <= seen


def test_the_target_ends_the_loop(project):
    project.loop(metric__target=9)
    project.ends("landed")
    assert project.status()["status"] == "done"
    project.ends("skipped", "done")
    project.configure(metric__target=5)
    project.ends("landed")


def test_a_limit_on_failures_halts_the_loop_until_it_is_resumed(project):
    gates = ["test $(cat value) -gt 0"]
    project.loop("echo 0 > value", gates=gates, limits__consecutive_failures=3)
    project.ends("rejected", "gate")
    project.ends("rejected", "duplicate")
    project.ends("rejected", "duplicate")
    project.ends("skipped", "halted")
    assert "3 iterations in a row" in project.status()["reason"]

    project.configure(agent__command=DECREMENT)
    project.run("--resume-loop", "demo")
    assert project.ends("landed")["iteration"] == 4


def test_finding_nothing_to_change_is_no_error(project):
    project.loop("true")
    for _ in range(4):
        assert project.ends("no-change", code=0)["commit"] is None
    assert project.status()["status"] == "running"


@pytest.mark.parametrize(("ending", "reason"), [("exit 1", "agent"), ("sleep 600", "timeout")])
def test_half_an_edit_is_kept_but_does_not_land(project, ending, reason):
    project.loop(f"{DECREMENT}; {ending}", agent__timeout_seconds=3)
    record = project.ends("failed", reason, code=1)
    assert project.git("show", f"{record['commit']}:value") == "9"
    assert project.landed("value") == "10"


def test_the_iteration_as_a_whole_has_a_deadline(project):
    project.loop("sleep 600", limits__iteration_seconds=2)
    assert "iteration_seconds" in project.ends("failed", "timeout")["detail"]


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_no_process_outlives_its_tick(project, mode):
    nap = f"601.{mode == 'off':d}"
    project.loop(f"sleep {nap} & setsid sleep {nap} & {DECREMENT}", sandbox__mode=mode)
    project.ends("landed")
    wait_for(lambda: not processes_with(nap), 10)


def test_a_second_tick_finds_the_lock_and_a_stop_survives_the_first(project):
    project.loop(f"sleep {NAP}")
    first = project.start("--tick", "demo", "--json")
    wait_for(lambda: processes_with(NAP))
    project.ends("skipped", "locked")

    project.run("--stop-loop", "demo")

    assert json.loads(first.communicate()[0])["outcome"] == "interrupted"
    assert not processes_with(NAP)
    assert project.status()["status"] == "paused"


def test_ctrl_c_ends_the_tick_cleanly(project):
    project.loop(f"sleep {NAP}")
    tick = project.start("--tick", "demo")
    wait_for(lambda: processes_with(NAP))
    tick.send_signal(signal.SIGINT)
    tick.communicate()
    assert tick.returncode == 130
    assert [entry["outcome"] for entry in project.log()] == ["interrupted"]


@pytest.mark.parametrize("mode", ["auto", "off"])
def test_a_killed_tick_is_cleared_up_by_the_next(project, mode):
    nap = f"604.{mode == 'off':d}"
    dies = f"echo dead > notes; echo dead > litter; sleep {nap}"
    project.loop(
        f"if [ $AUTOMATON_ITERATION = 1 ]; then {dies}; fi; {DECREMENT}", sandbox__mode=mode
    )
    tick = project.start("--tick", "demo")
    wait_for(lambda: processes_with(nap))
    tick.kill()
    tick.communicate()
    mine = project.commit({"mine": "kept\n"})

    assert project.ends("landed")["iteration"] == 2

    assert not processes_with(nap)
    assert [entry["outcome"] for entry in project.log()] == ["interrupted", "landed"]
    assert project.git("rev-parse", "main") == mine
    assert project.files() == ["mine", "notes", "value"]
    assert project.landed("notes") == "one"


def test_logs_and_workspaces_shrink_to_what_the_definition_asks_for(project):
    project.loop(candidates=2)
    for _ in range(3):
        project.ends("landed")
    project.configure(limits__kept_logs=2, candidates=1)
    project.ends("landed")
    workspaces = {folder.name for folder in Loop("demo", project.path).workspaces.iterdir()}
    assert workspaces == {"agent-1", "judge-a", "judge-b"}
    kept = {folder.name for folder in (project.logs()).iterdir()}
    assert kept - {"baseline"} == {"3", "4"}
    assert len(project.log()) == 4
