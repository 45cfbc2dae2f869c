"""The self-improvement loop's chores, on loops whose waste comes from real ticks."""

import json
import shutil

import pytest

from automaton import paths
from automaton.healing.upkeep import chores
from automaton.iteration.own.exam import shortfalls
from automaton.iteration.own.offering import differences
from automaton.loops.own import TEMPLATE as OWN
from automaton.store import log
from automaton.store.healing import Score
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.upkeep import Exam
from automaton.tick import tick
from tests.support import DECREMENT, ROOT, Project

WAVERING = "echo METRIC 1$(echo $AUTOMATON_SEED $(cat value) | cksum | cut -c2-4)"


@pytest.fixture
def own():
    """The installation's loop, on a stand-in for the source whose count is zero."""
    source = Project(paths.installation(), {"src/core/judge.py": "", "src/shell.py": ""})
    values = {"metric__command": "true", "metric__read": "count", "evaluation__every": 0}
    source.create(OWN, agent__name="ruff", sealed=["/src/core/"], **values)
    return source


def another(tmp_path, name, agent=DECREMENT, ticks=0, **values):
    project = Project(tmp_path / name, {"value": "100\n"})
    project.loop(agent, name, **{"healer__every": 0} | values)
    for _ in range(ticks):
        project.tick(name)
    return project


def with_cut_off_calls(project):
    for number in (1, 2, 3):
        words = "claude timed out after 10 min (agent.timeout_seconds)."
        entry = Iteration(iteration=number, outcome="failed", reason="timeout", detail=words)
        log.record(Loop("demo", project.path), entry)


def setting(project, name="demo"):
    return json.loads((project.folder(name) / "loop.json").read_text())


@pytest.mark.long
def test_six_wastes_are_found_in_six_ticks_and_a_remedy_is_measured(own, tmp_path):
    hasty = another(tmp_path, "hasty", f"sleep 1.2; {DECREMENT}", 3, agent__timeout_seconds=1)
    barren = another(tmp_path, "barren", "echo USAGE usd=0.5", 5)
    unwanted = another(tmp_path, "unwanted", "echo $((99 - AUTOMATON_ITERATION)) > value")
    for _ in range(3):
        unwanted.run("--drop", "unwanted", unwanted.ends("landed", name="unwanted")["iteration"])
    blurred = {"metric__command": WAVERING, "metric__exact": False, "metric__max_pairs": 3}
    another(tmp_path, "noisy", "echo $AUTOMATON_ITERATION > value", 8, **blurred)
    gates = ["sleep 0.6", "test ! -e junk"]
    slow = another(tmp_path, "slow", "echo $AUTOMATON_ITERATION > junk", 3, gates=gates)
    finished = another(tmp_path, "finished", ticks=1, metric__target=99)
    finished.run("--install-schedule", "finished")
    another(tmp_path, "healthy", f"{DECREMENT}; echo USAGE usd=0.5", 5)
    before = setting(hasty, "hasty")

    found = [own.ends("held", "review", name=OWN) for _ in range(6)]

    by_loop = {record["detail"].split()[0]: record for record in found}
    keys = {
        "hasty": "agent.timeout_seconds",
        "barren": "schedule.interval_seconds",
        "unwanted": "limits.waiting",
        "noisy": "metric.max_pairs",
        "slow": "gates",
        "finished": "schedule",
    }
    for name, key in keys.items():
        for words in (key, "Evidence: ", "Expected saving: "):
            assert words in by_loop[name]["detail"]
    idle = own.ends("skipped", "nothing-to-do", name=OWN)
    assert "It looked at 7 other loops, with no new waste" in idle["detail"]
    assert "healthy" not in json.dumps(own.log(OWN))
    assert setting(hasty, "hasty") == before

    for name in ("hasty", "slow", "barren", "finished"):
        assert own.json("--apply", OWN, by_loop[name]["iteration"])["outcome"] == "landed"
    assert "not once since" in own.tick(OWN)["detail"]
    assert "caches, as it is finished" in own.tick(OWN)["detail"]
    own.ends("skipped", "nothing-to-do", name=OWN)
    for _ in range(3):
        hasty.ends("landed", name="hasty")
    effect = (
        "helped. Before: 100% of calls cut off. In the 3 iterations since: 0% of calls cut off."
    )
    assert effect in own.tick(OWN)["detail"]
    slow.ends("rejected", "gate", name="slow")
    assert f"iteration {by_loop['slow']['iteration']} helped" in own.tick(OWN)["detail"]
    for _ in range(3):
        barren.ends("no-change", name="barren")
    assert "Before: $5.00 a day for nothing" in (words := own.tick(OWN)["detail"])
    assert "since: $0.50 a day" in words
    own.run("--show", OWN, 1)
    for verb in ("--status", "--report", "--scores", "--apply"):
        own.run(verb, OWN)


def test_a_proposal_is_made_undone_and_then_not_repeated(own, project):
    project.loop()
    with_cut_off_calls(project)
    before = setting(project)
    own.ends("held", "review", name=OWN)
    own.ends("skipped", "nothing-to-do", name=OWN)
    assert "1 other loop" in (own.path / f"loops/{OWN}/.state.loop").read_text()

    own.run("--apply", OWN, 1)
    assert setting(project)["agent"]["timeout_seconds"] == 1200
    assert "trust-loop" not in str(project.status()["needs"])
    assert "is not held" in own.run("--apply", OWN, 1, code=1).stderr

    assert own.json("--rollback", OWN)["outcome"] == "rolled-back"
    assert setting(project) == before
    assert "trust-loop" not in str(project.status()["needs"])
    own.ends("skipped", "nothing-to-do", name=OWN)


def test_a_proposal_approves_nothing_else_and_yields_to_the_user(own, project):
    project.loop()
    with_cut_off_calls(project)
    own.ends("held", "review", name=OWN)
    project.configure(agent__timeout_seconds=700)
    assert "has been changed since" in own.run("--apply", OWN, 1, code=1).stderr
    assert setting(project)["agent"]["timeout_seconds"] == 700

    own.ends("held", "review", name=OWN)
    project.run("--configure-loop", "demo", "--set", "sandbox.network=true")
    own.run("--apply", OWN, 2)
    assert setting(project)["agent"]["timeout_seconds"] == 1400
    project.ends("failed", "untrusted")


@pytest.mark.long
def test_gates_are_not_reordered_if_one_needs_the_other(own, tmp_path):
    gates = ["sleep 0.6; cp value built", "test -e built -a ! -e junk"]
    project = another(tmp_path, "demo", "echo $AUTOMATON_ITERATION > junk", 3, gates=gates)
    own.ends("held", "review", name=OWN)
    assert "do not pass in the new order" in own.run("--apply", OWN, 1, code=1).stderr
    assert setting(project)["gates"] == gates


def test_its_own_stubs_units_and_caches_are_mended_without_asking(own, tmp_path, home):
    silent, deleted = another(tmp_path, "silent"), another(tmp_path, "deleted", ticks=1)
    silent.run("--install-schedule", "silent", "--scheduler", "cron")
    table, stub = (home / "crontab").read_text(), Loop("silent", silent.path).stub(".sh")
    (home / "crontab").write_text(f"#{table}")
    shutil.rmtree(deleted.path)

    assert "caches, as" in own.ends("no-change", name=OWN)["detail"]
    assert not Loop("deleted", deleted.path).workspaces.exists()
    assert Loop("deleted", deleted.path).store_file.exists()
    own.ends("skipped", "nothing-to-do", name=OWN)

    (home / "crontab").write_text("")
    assert "no longer had its unit" in own.ends("no-change", name=OWN)["detail"]
    assert (home / "crontab").read_text() == table
    stub.unlink()
    assert "stub was gone" in own.ends("no-change", name=OWN)["detail"]
    assert stub.exists()


def test_what_automaton_could_not_understand_becomes_one_redacted_task(own, project):
    key = "sk-ant-api03-" + "aB3xQ9" * 8
    project.loop(gates=[f"echo in {project.path} token=hunter2; echo 12 examples, 0 failures"])
    project.ends("landed")
    for number in (2, 3):
        words = f"codex failed: flux capacitor {number} is empty for {key}"
        entry = Iteration(iteration=number, outcome="failed", reason="agent", detail=words)
        log.record(Loop("demo", project.path), entry)

    assert "could not classify an error of codex" in own.ends("no-change", name=OWN)["detail"]
    assert "could not read the tests" in own.ends("no-change", name=OWN)["detail"]

    assert "2 tasks waiting for a coding agent" in own.tick(OWN)["detail"]
    error, output = (task["text"] for task in own.json("--tasks", OWN)["tasks"])
    assert "flux capacitor" in error and "12 examples, 0 failures" in output
    assert not any(secret in error + output for secret in (key, "hunter2", str(project.path)))


def test_a_crash_in_the_look_is_a_task_and_the_tick_goes_on(own, project, monkeypatch):
    project.loop()
    monkeypatch.setattr(chores, "find_waste", lambda other: other.missing)
    assert tick(Loop(OWN, own.path)).reason == "nothing-to-do"
    assert "AttributeError" in own.json("--tasks", OWN)["tasks"][0]["text"]


def test_a_fix_in_sealed_code_is_held_and_other_work_there_is_rejected(own):
    own.configure(OWN, agent__name="command", agent__command="echo 'a = 1' > src/core/judge.py")
    own.run("--add-task", OWN, "Mend the judge")
    held = own.ends("held", "review", name=OWN)
    assert "sealed code: src/core/judge.py" in held["detail"]
    assert own.json("--apply", OWN, 1)["outcome"] == "landed"

    own.configure(
        OWN, metric__command="echo finding", agent__command="echo 'a = 2' > src/core/judge.py"
    )
    own.ends("rejected", "sealed", name=OWN)
    assert own.status(OWN)["status"] == "running"


@pytest.mark.long
def test_the_exam_is_sat_on_a_clone_of_the_target_and_a_low_score_is_a_task(own, tmp_path):
    own.configure(OWN, evaluation__every=2, evaluation__target=str(tmp_path / "shipping"))
    assert "cannot be cloned" in own.ends("failed", "setup", name=OWN)["detail"]

    shutil.copytree(ROOT / "templates/tour", tmp_path / "fussy")
    fussy = "def test_style():\n    assert open('shipping.py').read().count('else') == 2\n"
    target = Project(tmp_path / "fussy", {"tests/test_style.py": fussy})
    before = target.checkout(), target.git("for-each-ref")
    own.configure(OWN, evaluation__target=str(target.path))

    assert "The score for usefulness is low" in own.ends("no-change", name=OWN)["detail"]
    assert any("usefulness" in task["text"] for task in own.json("--tasks", OWN)["tasks"])
    assert (target.checkout(), target.git("for-each-ref")) == before
    assert "due again after iteration 4" in own.ends("skipped", "nothing-to-do", name=OWN)["detail"]


@pytest.mark.quick
def test_a_release_falls_short_by_a_score_a_landing_or_no_exam_at_all():
    def exam(value, landed):
        return Exam(scores=[Score("breadth", value, "")], landed=landed)

    assert shortfalls(exam(100, 3), exam(50, 3)) == []
    assert shortfalls(exam(None, 3), exam(50, 3)) == ["breadth falls from 50 to 0"]
    assert shortfalls(exam(100, 2), exam(100, 3)) == ["it lands 2 changes instead of 3"]
    assert shortfalls(Exam(problem="It crashed."), exam(None, 0))
    assert not shortfalls(Exam(problem="A red target."), Exam(problem="A red target."))


@pytest.mark.quick
def test_a_newer_template_replaces_only_what_an_older_one_gave():
    old = {"goal": "old", "gates": ["old"], "profile": "old", "sealed": ["/gone", "/kept"]}
    new = {"goal": "new", "gates": ["new"], "limits": {"stall": 5}, "sealed": ["/kept", "/new"]}
    own = old | {
        "gates": ["mine"],
        "sealed": [*old["sealed"], "!/kept/a"],
        "limits": {"waiting": 1},
    }

    assert {each.key: each.new for each in differences(own, new, [old])} == {
        "goal": "new",
        "profile": None,
        "limits.stall": 5,
        "sealed": ["/kept", "/new", "!/kept/a"],
    }
