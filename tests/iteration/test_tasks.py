import pytest

from automaton.errors import AutomatonError
from automaton.store import tasks
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from tests.support import DECREMENT

RUN_TESTS = 'for test in tests/*.sh; do sh "$test" || exit 1; done'
FIX = "echo fixed > notes"
PROOF = "echo 'grep -q fixed notes' > tests/new.sh"


def loop_of(project):
    return Loop("demo", project.path)


def statuses(project):
    return [task.status for task in tasks.all_tasks(loop_of(project))]


def test_a_users_task_lands_once_its_check_passes(project):
    project.create(agent__command=f"grep -q 'Say fixed' && {FIX}")
    added = project.json("--add-task", "demo", "Say fixed", "--check", "grep fixed notes")
    assert (added["id"], added["source"], added["status"]) == (1, "user", "open")

    record = project.ends("landed")

    assert (record["purpose"], record["task"]) == ("user", 1)
    [task] = project.json("--tasks", "demo")["tasks"]
    assert (task["text"], task["status"], task["iterations"]) == ("Say fixed", "done", [1])


def test_a_task_whose_check_still_fails_stays_open(project):
    project.create(agent__command="echo other > notes")
    tasks.add_task(loop_of(project), "Say fixed", "user", "grep fixed notes")
    assert "grep fixed notes" in project.ends("rejected", "gate")["detail"]
    assert statuses(project) == ["open"]


def test_a_task_may_not_make_the_metric_worse(project):
    project.loop(f"{FIX}; echo 11 > value")
    tasks.add_task(loop_of(project), "Say fixed", "user", "grep fixed notes")
    assert project.tick()["outcome"] == "rejected"
    assert project.landed("value") == "10"


def test_a_check_that_passes_already_costs_no_call(project):
    project.create(agent__command="exit 1")
    tasks.add_task(loop_of(project), "Say one", "user", "grep one notes")
    assert "passes before any change" in project.ends("skipped", "nothing-to-do")["detail"]
    assert statuses(project) == ["dropped"]


def test_a_check_that_came_with_the_record_never_runs(project):
    project.create(agent__command="exit 1", sandbox__mode="off")
    trace = project.path / "ran"
    task = tasks.Task(id=1, text="Anything", source="user", check=f"touch {trace}; false")
    loop_of(project).store.write(tasks.TASKS, tasks.Queue([task]))
    assert "--add-task" in project.ends("skipped", "nothing-to-do")["detail"]
    assert not trace.exists()


def test_a_task_may_repair_a_failing_baseline(project):
    agent = f"grep -q 'The gates fail already' && {FIX}"
    project.create(agent__command=agent, gates=["grep fixed notes"])
    tasks.add_task(loop_of(project), "Make the gate pass", "user")
    project.ends("landed")


def test_a_free_agent_leaves_tasks_in_the_queue(project):
    project.create(agent__name="ruff")
    assert "reads no prompt" in project.run("--add-task", "demo", "Anything").stderr
    project.ends("skipped", "nothing-to-do")
    assert statuses(project) == ["open"]


@pytest.mark.parametrize(
    ("source", "agent", "outcome"),
    [
        ("failure", f"{FIX}; {PROOF}", "landed"),
        ("failure", FIX, "rejected"),
        ("failure", f"{FIX}; echo true > tests/new.sh", "rejected"),
        ("healer", f"{FIX}; {PROOF}", "landed"),
        ("planner", DECREMENT, "landed"),
        ("planner", FIX, "held"),
    ],
)
def test_what_a_task_has_to_show_depends_on_its_source(project, source, agent, outcome):
    project.commit({"tests/old.sh": "test -s notes\n"})
    project.loop(agent, gates=[RUN_TESTS])
    tasks.add_task(loop_of(project), "Mend the notes", source)
    assert project.tick()["outcome"] == outcome


def test_a_failure_in_a_project_without_tests_needs_only_the_gates(project):
    project.create(agent__command=f"{FIX}; mkdir tests; {PROOF}", gates=["test -s notes"])
    tasks.add_task(loop_of(project), "It crashed", "failure")
    project.ends("landed")


def test_a_task_comes_from_stdin_and_can_be_dropped(project):
    project.create(agent__command="exit 1")
    project.run("--add-task", "demo", "-", stdin="\ufeffFirst line\r\nSecond\r\n")
    assert tasks.all_tasks(loop_of(project))[0].text == "First line\nSecond"
    assert project.json("--drop-task", "demo", 1)["status"] == "dropped"
    assert "You dropped it" in project.run("--tasks", "demo").stdout
    assert tasks.next_task(loop_of(project)) is None


def test_the_planner_fills_an_empty_queue_until_it_runs_dry(project):
    plan = "echo planned > value; echo '1. **Task:** Mend the notes'; echo 'Task: mend the notes!'"
    agent = f'if [ "$AUTOMATON_ROLE" = planner ]; then cat; {plan}; else {FIX}; {PROOF}; fi'
    project.commit({"tests/old.sh": "test -s notes\n"})
    project.create(agent__command=agent, gates=[RUN_TESTS], backlog=True, goal="Good notes")

    record = project.ends("landed")

    assert (record["iteration"], record["purpose"]) == (1, "planner")
    assert project.landed("value") == "10"
    assert "no new task" in project.ends("no-change")["detail"]
    assert statuses(project) == ["done"]
    project.ends("skipped", "nothing-to-do")


def test_the_planner_is_not_paid_while_the_baseline_fails_or_reviews_pile_up(project):
    project.create(agent__command="exit 1", gates=["false"], backlog=True, goal="Anything")
    project.ends("failed", "baseline")
    for number in range(1, 6):
        tasks.add_task(loop_of(project), f"Step {number}", "planner")
    project.ends("failed", "baseline")
    for number in range(1, 6):
        tasks.settle_task(loop_of(project), Iteration(iteration=9, outcome="held", task=number))
    assert "wait for your review" in project.ends("skipped", "nothing-to-do")["detail"]


@pytest.fixture
def loop(tmp_path):
    return Loop("demo", tmp_path)


@pytest.mark.quick
def test_a_task_is_given_up_after_three_tries(loop):
    tasks.add_task(loop, "Hard", "user")
    for number in (1, 2, 2, 3):
        assert tasks.next_task(loop)
        tasks.settle_task(loop, Iteration(iteration=number, outcome="rejected", task=1))
    assert tasks.all_tasks(loop)[0].status == "failed"


@pytest.mark.quick
def test_a_drop_survives_the_iteration_that_was_running_and_a_second_filing(loop):
    tasks.add_task(loop, "Crash", "failure", key="crash")
    tasks.drop_task(loop, 1, "No.")
    tasks.settle_task(loop, Iteration(iteration=1, outcome="rejected", task=1))
    assert tasks.add_task(loop, "Crash", "failure", key="crash").status == "dropped"


@pytest.mark.quick
def test_closed_tasks_are_forgotten_but_their_ids_are_not_used_again(loop, monkeypatch):
    monkeypatch.setattr(tasks, "_KEPT_CLOSED", 2)
    for _ in range(5):
        tasks.drop_task(loop, tasks.add_task(loop, "Any", "user").id, "No.")
    assert [task.id for task in tasks.all_tasks(loop)] == [3, 4, 5]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("text", "check"),
    [(" ", None), ("x" * 20_001, None), ("Do", " "), ("Do", "a\0b"), ("Do", "ghp_" + "a" * 36)],
    ids=["empty", "long", "empty check", "control", "key"],
)
def test_a_bad_task_is_refused(loop, text, check):
    with pytest.raises(AutomatonError):
        tasks.add_task(loop, text, "user", check)
    assert tasks.all_tasks(loop) == []
