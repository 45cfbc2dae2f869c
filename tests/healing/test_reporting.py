import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import automaton
from automaton import paths
from automaton.cli.main import guarded
from automaton.healing import trigger
from automaton.healing.reporting import MOST_TASKS, report_failure, report_success
from automaton.loops.lifecycle import create_loop
from automaton.store import tasks
from automaton.store.healing import FAILURES, MOST_SIGNATURES
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.state import TIMING
from automaton.store.tasks import all_tasks, settle_task
from tests.support import AUTOMATON, Project, processes_with, wait_for

BUG = "TypeError: <Cart at 0x7f{:04x}> is not subscriptable"


@pytest.fixture
def loop(project):
    """Not approved, so that no report triggers a tick."""
    return create_loop("demo", project.path, None, [])


def repeat(loop, times, text=BUG, operation=""):
    return [report_failure(loop, text.format(n), operation) for n in range(times)][-1]


def finish(loop, task):
    settle_task(loop, Iteration(iteration=task, outcome="landed", task=task))


def test_five_in_a_row_make_one_task_once(loop):
    assert repeat(loop, 4).task is None
    assert repeat(loop, 1).created
    report_success(loop)
    assert not repeat(loop, 20).created
    finish(loop, 1)
    # The fix has landed, but the program that reports has not taken it yet.
    repeat(loop, 20)
    assert [(task.source, task.status) for task in all_tasks(loop)] == [("failure", "done")]


def test_a_failure_that_comes_back_after_its_cure_is_news_a_few_times(loop):
    for _ in range(MOST_TASKS + 2):
        finish(loop, repeat(loop, 5).task)
        report_success(loop)
    assert len(all_tasks(loop)) == MOST_TASKS
    assert "though task 1 was to mend it" in all_tasks(loop)[1].text


def test_what_ends_a_row(loop):
    repeat(loop, 4, operation="pay")
    report_success(loop, "browse")
    repeat(loop, 1, "NameError: x", "browse")
    repeat(loop, 1, "No food in inventory", "pay")
    assert loop.store.read(FAILURES).failures[0].in_a_row == 4
    assert report_success(loop, "pay") == 1
    assert repeat(loop, 4, operation="pay").in_a_row == 4
    repeat(loop, 1, "NameError: x", "pay")
    assert repeat(loop, 1, operation="pay").in_a_row == 1
    assert not all_tasks(loop)


def test_only_timeouts_of_one_operation_add_up(loop):
    for number in range(10):
        report_failure(loop, "Timed out", f"step{number}")
    assert not all_tasks(loop)
    assert repeat(loop, 5, "Timeout after {} ms", "dig").created


@pytest.mark.parametrize("text", ["No food in inventory", "Unknown command: fly"])
def test_what_is_no_bug_makes_no_task(loop, text):
    assert repeat(loop, 100, text).total == 100
    assert not all_tasks(loop)


def stored_bytes(loop):
    return loop.store.query("SELECT sum(length(body)) FROM documents")[0][0]


def test_a_flood_of_different_failures_is_bounded_and_ends_no_row(loop):
    repeat(loop, 4)
    for number in range(3 * MOST_SIGNATURES):
        word = str(number).translate(str.maketrans("0123456789", "ghijklmnop"))
        report_failure(loop, f"No {word} in inventory {'z' * 3000}")
    assert repeat(loop, 1).created
    assert loop.store.read(FAILURES).totals == {"bug": 5, "other": 3 * MOST_SIGNATURES}
    assert stored_bytes(loop) < 60_000


def test_a_full_queue_costs_no_count(loop, monkeypatch):
    monkeypatch.setattr(tasks, "OPEN_LIMIT", 0)
    repeat(loop, 4)
    assert automaton.report_failure("demo", BUG.format(0)) is None
    monkeypatch.setattr(tasks, "OPEN_LIMIT", 1)
    assert repeat(loop, 1).in_a_row == 6
    assert len(all_tasks(loop)) == 1


@pytest.mark.parametrize("each", [40, pytest.param(1250, marks=pytest.mark.slow)])
def test_eight_processes_at_once_make_one_task_and_lose_no_count(loop, each):
    script = f"""import automaton
for number in range({each}):
    try:
        object()[number]
    except TypeError:
        assert automaton.report_failure("demo", operation=f"GET /orders/{{number}}")
"""
    reporters = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(8)]
    assert [reporter.wait() for reporter in reporters] == [0] * 8
    [seen] = loop.store.read(FAILURES).failures
    assert (seen.total, seen.in_a_row, seen.operation) == (8 * each, 8 * each, "GET /orders/:id")
    assert len(all_tasks(loop)) == 1
    written = {*loop.folder.rglob("*"), *loop.private.rglob("*")} - {loop.store_file}
    assert stored_bytes(loop) + sum(p.stat().st_size for p in written if p.is_file()) < 5000
    assert loop.store_file.stat().st_size < 64_000


def test_the_function_logs_its_troubles_and_does_not_raise(loop, caplog):
    assert automaton.report_failure("other", TypeError("x")) is None
    assert automaton.report_failure("demo") is None
    automaton.report_success("other")
    assert caplog.text.count("There is no loop called other") == 2
    assert "The report has no text" in caplog.text


def test_the_verbs_take_text_as_it_is_saved_and_obey_the_loops_keys(project):
    project.create(failures={"threshold": 4, "rules": [{"pattern": "^No food", "kind": "bug"}]})
    text = "No food in inventory\r\n"
    for saved in (text.encode("utf-16"), text.encode("utf-8-sig"), b"\n" * 2**22 + text.encode()):
        command = [*AUTOMATON, "--report-failure", "demo", "--json"]
        done = subprocess.run(command, input=saved, capture_output=True, check=True)
    assert json.loads(done.stdout)["in_a_row"] == 3
    assert "it is now task 1" in project.run("--report-failure", "demo", stdin=text).stdout
    assert project.json("--report-success", "demo") == {"reset": 1}
    assert "All reports: bug 4." in project.run("--failures", "demo").stdout
    assert "no text" in project.run("--report-failure", "demo", stdin=" \n", code=1).stderr


def test_a_task_triggers_a_tick_after_the_quiet_and_within_the_gap(project):
    project.create(agent__command="date +%s%N > notes", failures={"quiet_seconds": 2})
    loop = Loop("demo", project.path)
    repeat(loop, 5)
    reported = loop.store.read(FAILURES).last_counted

    wait_for(lambda: not processes_with(str(project.path)))

    assert [(entry["outcome"], entry["task"]) for entry in project.log()] == [("landed", 1)]
    assert loop.store.read(TIMING).last_tick >= reported + 2
    assert repeat(loop, 5, "NameError: y").created
    assert not processes_with(str(project.path))
    assert project.json("--tick", "demo", "--triggered")["reason"] == "not-due"


@pytest.mark.slow
def test_a_triggered_tick_tries_again_while_another_holds_the_lock(project, monkeypatch):
    project.create(agent__command="echo mended > notes", failures={"quiet_seconds": 0})
    loop = Loop("demo", project.path)
    tasks.add_task(loop, "A bug", "failure")
    monkeypatch.setattr(trigger, "RETRY_SECONDS", 0.1)
    with ThreadPoolExecutor(1) as pool:
        with loop.locked():
            waiting = pool.submit(trigger._serve, loop)
            wait_for(loop.output("triggered").exists)
        waiting.result()
    assert project.landed("notes") == "mended"


def test_no_tick_is_triggered_for_a_free_agent(project):
    project.create(agent__name="ruff")
    assert repeat(Loop("demo", project.path), 5).created
    assert not processes_with(str(project.path))


def test_automatons_own_crash_becomes_one_task_of_its_loop(capsys):
    def crash():
        return paths._folder(None, None)

    assert guarded(crash, as_json=False) == 3
    assert "task" not in capsys.readouterr().err.replace(str(paths.state_dir()), "")
    loop = create_loop("self-improvement", Project(paths.installation(), {}).path, None, [])

    assert [guarded(crash, as_json=False) for _ in range(2)] == [3, 3]

    [task] = all_tasks(loop)
    assert task.source == "failure"
    assert 'at: "src/automaton/paths.py:' in task.text
    assert "task 1 of the self-improvement loop" in capsys.readouterr().err
    loop.store_file.write_text("{" * 200)
    assert guarded(crash, as_json=False) == 3
