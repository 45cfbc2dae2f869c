import json

from tests.support import Project

SERVICE = """import sys, time, traceback

def price(order):
    return order["price"]

print("12 errors were expected, and an error page was shown")
for number in range(5):
    print(f"WARNING slow request {number}", file=sys.stderr)
for number in range(2):
    try:
        price({})
    except KeyError:
        traceback.print_exc()
print('{"level": "error", "msg": "no stock", "password": "hunter2"}')
time.sleep(600)
"""
RUN = '"$AUTOMATON_PYTHON" service.py'


def soaked(tmp_path, **values):
    project = Project(tmp_path / "project", {"service.py": SERVICE})
    project.create(
        **{"agent__command": "true", "soak__command": RUN, "soak__minutes": 0.03} | values
    )
    return project


def test_the_top_finding_becomes_the_task_of_that_very_iteration(tmp_path):
    project = soaked(tmp_path, agent__command="sed -i 's/\\[\"price\"]/.get(1)/' service.py")

    assert project.ends("landed")["task"] == 1

    (task,) = project.json("--tasks", "demo")["tasks"]
    assert task["text"].startswith("KeyError in service.py, seen 2 times")
    assert 'at: "service.py:4 in price"' in task["text"]
    assert project.ends("no-change")["task"] == 2
    second = project.json("--tasks", "demo")["tasks"][1]["text"]
    assert "no stock" in second and "hunter2" not in second


def test_a_quiet_soak_says_so_and_a_missing_program_is_no_task(tmp_path):
    project = soaked(tmp_path, soak__command="echo fine", soak__minutes=0.001)
    assert "no new finding" in project.ends("skipped", "nothing-to-do")["detail"]
    project.configure(soak__command="no-such-program")
    assert "no-such-program" in project.ends("failed", "setup")["detail"]
    assert project.json("--tasks", "demo")["tasks"] == []


def test_observing_reports_and_changes_nothing(tmp_path):
    project = soaked(tmp_path, soak__command=f"echo > service.log; {RUN}")
    before = project.checkout(), project.git("for-each-ref")

    seen = project.json("--run", "demo", "--observe", "2s", code=0)

    found = [(each["severity"], each["times"]) for each in seen["findings"]]
    assert found == [("bug", 2), ("error", 1), ("warning", 5)]
    assert seen["unchanged"] and "hunter2" not in json.dumps(seen)
    assert (project.checkout(), project.git("for-each-ref")) == before
    assert (project.log(), project.json("--tasks", "demo")["tasks"]) == ([], [])
    project.run("--run", "demo", "--observe", "2s", "--iterations", 1, code=2)


def test_observing_notices_what_did_change(tmp_path):
    project = soaked(tmp_path, sandbox__mode="off")
    project.configure(soak__command=f"echo >> {project.path}/service.py")
    told = project.run("--run", "demo", "--observe", "0.5s", code=1).stdout
    assert "not as it was before: your files." in told
