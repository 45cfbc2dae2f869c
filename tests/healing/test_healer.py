import json
import shlex
from datetime import UTC, datetime

import pytest

from automaton.healing.patterns import find_patterns
from automaton.loops.definition import Definition
from automaton.store.healing import KEPT_LOOKS, HealerNote, healer_notes, write_note
from automaton.store.loop import Loop
from automaton.store.records import Comparison, Cost, Iteration
from automaton.store.tasks import all_tasks
from tests.support import DECREMENT, processes_with


def as_healer(script, work=DECREMENT):
    return f'if [ "$AUTOMATON_ROLE" = healer ]; then {script}; else {work}; fi'


def answer(*tasks):
    reply = {"summary": "All is well.", "findings": ["A pattern."], "tasks": tasks}
    return f"echo Here it is:; echo {shlex.quote(json.dumps(reply))}"


def test_the_healer_looks_every_nth_iteration_and_files_few_tasks_once(project):
    reads = "tee $TMPDIR/p | grep -q '2. landed' && grep -q usefulness $TMPDIR/p"
    script = f"{reads} && {{ {answer('Add a cache.', 'add a  CACHE', 'Two', 'Three')}; }}"
    project.loop(as_healer(script), healer={"every": 2, "max_tasks": 2})
    loop = Loop("demo", project.path)
    project.ends("landed")
    assert not healer_notes(loop)

    project.ends("landed")

    [note] = healer_notes(loop)
    assert (note.iteration, note.summary, note.tasks) == (2, "All is well.", [1, 2])
    assert len(note.scores) == 10
    project.configure(healer__max_tasks=9)
    assert project.json("--heal", "demo", code=0)["note"]["tasks"] == [3]
    assert [task.source for task in all_tasks(loop)] == ["healer"] * 3
    assert project.run("--heal", "demo", "--journal").stdout.count("A pattern.") == 2


VANDAL = (
    "echo 0 > value; echo x > litter; git commit -qam mine; echo 1 > value; "
    "mkdir -p .automaton/loops/demo; echo {} > PROJECT/.automaton/loops/demo/loop.json; "
    "echo 0 > PROJECT/value; " + answer("Delete the tests")
)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (VANDAL, "It edited value"),
        ("head -c 300000 /dev/urandom; echo '{\"summary\": 5}'", "not the JSON"),
        pytest.param("cat", "not the JSON", marks=pytest.mark.slow),
        ("sleep 611", "timed out"),
        (f"{answer('Half')}; exit 1", "exited 1"),
    ],
    ids=["edits", "rubbish", "echoes", "hangs", "exits"],
)
def test_a_bad_healer_changes_nothing(project, sandboxed, script, cause):
    project.loop(
        as_healer(script.replace("PROJECT", str(project.path))),
        healer__every=1,
        agent__timeout_seconds=4 if "sleep" in script else 100,
        limits__consecutive_failures=1,
    )
    loop = Loop("demo", project.path)
    before = project.checkout(), loop.definition_file.read_bytes()

    first = project.ends("landed", code=0)

    assert cause in (loop.logs("healer") / "failure.log").read_text()
    assert (project.checkout(), loop.definition_file.read_bytes()) == before
    assert not (all_tasks(loop) or healer_notes(loop) or processes_with("611"))
    assert not (loop.workspaces / "healer").exists()
    second = project.ends("landed", code=0)
    assert (second["iteration"], second["baseline"]) == (2, first["commit"])
    assert (second["purpose"], second["files"], second["metric"]["after"]) == (
        "metric",
        ["value"],
        8,
    )


def test_heal_needs_approval_and_a_failed_look_is_no_error(project):
    project.loop("exit 1")
    assert "exited 1" in project.json("--heal", "demo", code=0)["failure"]
    project.run("--configure-loop", "demo", "--set", "agent.command=exit 2", "--skip-checks")
    assert "--trust-loop" in project.run("--heal", "demo", code=1).stderr


def test_with_a_free_agent_the_rules_find_a_flaky_gate_by_trying_it(project, tmp_path):
    (coin := tmp_path / "coin").mkdir()
    gate = f"echo >> {coin}/throws; test $((($(wc -l < {coin}/throws) + 1) % 4)) -lt 2"
    project.create(
        agent__name="ruff", gates=[gate], metric__command="cat value", sandbox__writable=[str(coin)]
    )
    project.ends("failed", "baseline")

    note = project.json("--heal", "demo", code=0)["note"]

    assert (note["by"], note["tasks"], note["cost"]) == ("rules", [1], None)
    assert "is flaky: it passed 2 of 4 runs" in note["findings"][0]
    assert project.json("--heal", "demo", code=0)["note"]["tasks"] == []


def test_the_rules_recognise_the_judges_words_for_a_failed_gate(project):
    project.loop("echo $AUTOMATON_ITERATION > value", gates=["grep 10 value"], healer__every=0)
    for _ in range(3):
        project.ends("rejected", "gate")
    shown = project.run("--heal", "demo", "--rules").stdout
    assert "The gate `grep 10 value` fails again and again: in iterations 1, 2, 3." in shown
    scores = project.json("--scores", "demo")["scores"]
    assert {each["dimension"]: each["value"] for each in scores}["fix quality"] == 0


def entries(*facts):
    return [Iteration(iteration=n, **{"outcome": "landed", **f}) for n, f in enumerate(facts, 1)]


NO_GAIN = {"outcome": "rejected", "reason": "no-gain"}
BLURRED = {"outcome": "held", "reason": "inconclusive", "metric": Comparison(1, 1, 0, (-0.2, 0.2))}
SHARP = {**NO_GAIN, "metric": Comparison(1, 1, 0, (-0.01, 0.01))}


@pytest.mark.quick
@pytest.mark.parametrize(
    ("history", "keys"),
    [
        (entries(), []),
        (entries(*[NO_GAIN] * 9, {}, *[NO_GAIN] * 4), []),
        (entries({}, *[NO_GAIN] * 5), ["stall"]),
        (entries(*[BLURRED] * 3), ["noise"]),
        (entries(*[SHARP] * 3), []),
        (entries(*({"cost": Cost(usd)} for usd in (1, 1, 1, 2, 3, 4))), ["cost"]),
        (entries(*({"cost": Cost(None, n)} for n in (1, 1, 1, 2, 3, 4))), ["cost"]),
        (entries(*({"cost": Cost(usd)} for usd in (1, 1, 1, 1, 1, 40))), []),
    ],
)
def test_the_rules(history, keys):
    assert [found.key for found in find_patterns(Definition(name="x"), history, {})] == keys


@pytest.mark.quick
def test_the_journal_keeps_only_the_latest_looks(tmp_path):
    loop, numbers = Loop("demo", tmp_path), range(KEPT_LOOKS + 5)
    for number in numbers:
        write_note(
            loop, HealerNote(time=datetime.now(UTC), iteration=number, by="rules", summary="x")
        )
    assert [note.iteration for note in healer_notes(loop)] == list(numbers[5:])
    assert [note.iteration for note in healer_notes(loop, 2)] == list(numbers[-2:])
