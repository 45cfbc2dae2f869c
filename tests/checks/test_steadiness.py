"""Flaky, failing and renamed tests, through real ticks."""

import pytest

from automaton.checks.steadiness import BASELINE_RUNS, FLAKY_RUNS, RERUNS
from automaton.measure.gates.stopping import may_have_stopped
from automaton.store.loop import Loop
from automaton.tick import tick
from tests.support import DECREMENT

pytestmark = pytest.mark.long

PYTEST = '"$AUTOMATON_PYTHON" -m pytest -q'
NO_REPAIR = "git diff --quiet HEAD || exit 0"
# The file `dice` has a word for each coming run: the test that fails in it, or `-` for none.
# `unchanged` is the same for runs on the first commit.
TAP = """#!/bin/sh
dice=$1/dice; [ "$(cat value)" = 10 ] && dice=$1/unchanged
echo >> $dice.runs
set -- $(sed -n "$(wc -l < $dice.runs)p" $dice) $(cat broken* 2>/dev/null)
n=0 code=0
for name in a b c d e; do
  n=$((n + 1))
  case " $* " in
    *" $name "*) echo "not ok $n - $name"; code=1 ;;
    *" skip-$name "*) echo "ok $n - $name # SKIP" ;;
    *" lose-$name "*) ;;
    *) echo "ok $n - $name" ;;
  esac
done
exit $code
"""


class Dice:
    """A loop whose gate fails when it is told to."""

    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        folder.mkdir()
        self.load()
        project.commit({"run-tests": TAP})

    def loop(self, agent=DECREMENT, repairs=False, **values):
        agent = agent if repairs else f"{NO_REPAIR}; {agent}"
        gates = [f"./run-tests {self.folder}"]
        self.project.loop(agent, gates=gates, sandbox__mode="off", healer__every=0, **values)

    def load(self, changed="", unchanged=""):
        for name, words in (("dice", changed), ("unchanged", unchanged)):
            (self.folder / name).write_text("".join(f"{word}\n" for word in words.split()))
            (self.folder / f"{name}.runs").write_text("")

    def runs(self, name="dice"):
        return len((self.folder / f"{name}.runs").read_text())


@pytest.fixture
def dice(project, tmp_path):
    return Dice(project, tmp_path / "dice")


def doubts(project):
    return {kind: names for kind, names in project.status()["doubtful_tests"].items() if names}


def plan(project):
    return project.run("--configure-loop", "demo", "--trust", "--set", "goal=Less").stdout


def test_a_change_lands_though_a_test_fails_once_by_chance(project, dice):
    dice.loop()
    plan(project)
    dice.load("b")
    project.ends("landed")
    assert dice.runs() == 1 + RERUNS
    assert doubts(project) == {"flaky": ["b"]}
    assert "flaky, so run again after a failure: b" in project.run("--status", "demo").stdout
    dice.load("b b")
    project.ends("landed")
    assert dice.runs() == 3


@pytest.mark.parametrize("second", ["b", "c"])
def test_a_change_that_makes_tests_flaky_does_not_land_by_being_rerun(project, dice, second):
    dice.loop()
    plan(project)
    dice.load(f"b {'- ' * (RERUNS - 1)} {second}")
    project.ends("rejected", "gate")
    assert dice.runs("unchanged") == BASELINE_RUNS
    assert doubts(project) == {}


def test_nor_does_its_repair_land_on_one_lucky_run(project, dice):
    dice.loop(repairs=True)
    plan(project)
    dice.load("b - b  - - b - b")
    project.ends("rejected", "gate")
    assert dice.runs() == 8


def test_a_test_that_comes_and_goes_without_the_change_too_bans_nothing(project, dice):
    dice.loop()
    plan(project)
    dice.load("b - b", unchanged="- - b")
    project.ends("landed")
    assert (dice.runs(), dice.runs("unchanged")) == (4, 3)
    assert doubts(project) == {"flaky": ["b"]}


def test_a_change_that_always_breaks_a_flaky_test_is_rejected(project, dice):
    dice.loop(f"{DECREMENT}; echo b > broken")
    dice.load(unchanged="b")
    assert "flaky, so run again after a failure: b" in plan(project)
    dice.load()
    project.ends("rejected", "gate")
    assert dice.runs() == FLAKY_RUNS


def test_a_base_that_begins_to_fail_unchanged_bans_nothing(project, dice):
    dice.loop()
    plan(project)
    dice.load("b " * 20, unchanged="b " * 20)
    project.ends("failed", "baseline")
    project.ends("landed")
    assert doubts(project) == {"failing": ["b"]}


def test_without_time_for_reruns_the_change_is_held(project, dice, monkeypatch):
    monkeypatch.setattr("automaton.checks.steadiness._SHARE_OF_TIME", 0)
    dice.loop()
    plan(project)
    dice.load("b")
    record = tick(Loop("demo", project.path))
    assert (record.outcome, record.reason, dice.runs()) == ("held", "review", 2)
    assert "b failed once" in record.detail
    assert doubts(project) == {}


def test_a_run_ends_at_the_first_test_that_a_change_breaks(project):
    tests = "import lib\ndef test_a(): assert lib.A\ndef test_b(): assert lib.A"
    project.commit({"lib.py": "A = 1\n", "test_lib.py": tests})
    project.loop(f"{NO_REPAIR}; {DECREMENT}; echo A = 0 > lib.py", gates=[PYTEST])
    detail = project.ends("rejected", "gate")["detail"]
    assert "test_a" in detail and "test_b" not in detail


def test_work_goes_on_beside_a_failing_test(project):
    tests = "import lib\ndef test_a(): assert lib.A\ndef test_b(): assert lib.B\ndef test_c(): pass"
    project.commit({"lib.py": "A, B = 1, 0\n", "test_lib.py": tests})
    agent = f"{NO_REPAIR}; {DECREMENT}; [ $(cat value) = 9 ] || echo A = 0 >> lib.py"
    project.loop(agent, gates=[PYTEST])
    assert "failing before any change, so left out: test_lib.py::test_b" in plan(project)
    project.ends("landed")
    assert doubts(project) == {"failing": ["test_lib.py::test_b"]}
    assert "so left out: test_lib.py::test_b" in project.run("--status", "demo").stdout
    assert "test_a" in project.ends("rejected", "gate")["detail"]


@pytest.mark.parametrize(("word", "why"), [("skip-b", "now skipped: b"), ("lose-b", "report: b")])
def test_a_failing_test_may_not_be_put_out_of_the_way(project, dice, word, why):
    project.commit({"broken": "b\n"})
    dice.loop(f"{DECREMENT}; echo {word} > broken")
    assert why in project.ends("rejected", "gate")["detail"]


def test_a_failing_test_that_was_mended_has_to_stay_so(project, dice):
    project.commit({"broken": "b\n"})
    dice.loop(f"{DECREMENT}; if [ -e broken ]; then rm broken; else echo b > broken; fi")
    project.ends("landed")
    assert doubts(project) == {}
    project.ends("rejected", "gate")


@pytest.mark.parametrize(
    ("gate", "options"), [(f"{PYTEST} -x", ""), (PYTEST, "-x"), (f"{PYTEST} && ls test_lib.py", "")]
)
def test_a_failing_test_that_cuts_the_gate_short_is_not_put_up_with(project, gate, options):
    tests = "def test_a(): pass\ndef test_b(): assert 0\ndef test_c(): pass"
    project.commit({"test_lib.py": tests, "pytest.ini": f"[pytest]\naddopts = {options}\n"})
    project.loop(gates=[gate])
    project.ends("failed", "baseline")


@pytest.mark.parametrize(
    ("command", "output", "stopped"),
    [
        ("./check", "", False),
        ("ruff check src tests && pytest", "", False),
        ("cd test && npm run build && npm test", "> jest", False),
        ("cargo test --no-fail-fast", "", False),
        ("cargo test", "", True),
        ("mvn test", "[INFO] core ..... FAILURE [  1 s]\n[INFO] web ...... SKIPPED\n", True),
        ("pytest unit && pytest integration", "", True),
        ("./check && ruff check src tests", "", True),
        ("pytest || exit 1; mypy", "", True),
        ("go test -failfast ./...", "", True),
        ("make check", "make: *** [Makefile:2: check] Error 1", True),
        ("npm test", "> jest && eslint .", True),
        ("./check", "not ok 1\nBail out!", True),
    ],
)
def test_which_gates_may_have_stopped_early(command, output, stopped):
    assert may_have_stopped(command, output) is stopped


def test_changes_land_though_the_ids_of_tests_vary(project):
    # From Python 3.12 on None has a fixed hash, so random bytes stir the set in its place.
    tests = """import os, pytest
CASES = {(None, os.urandom(4), str(n), (n,)) for n in range(12)}
@pytest.mark.parametrize("a, name, b", [(a, name, b) for a, _, name, b in CASES])
def test_x(a, name, b): pass"""
    project.commit({"test_x.py": tests})
    project.loop(gates=[PYTEST])
    assert "named anew on each run, so only counted: test_x.py::test_x" in plan(project)
    project.ends("landed")
    assert doubts(project) == {"renamed": ["test_x.py::test_x"]}


def cases_loop(project, cases, agent):
    gate = 'n=0; for x in $(eval "$(cat cases)"); do n=$((n + 1)); echo "ok $n - t[$x]"; done'
    project.commit({"cases": cases})
    project.loop(f"{NO_REPAIR}; {DECREMENT}; {agent}", gates=[gate])


def test_parameters_may_not_be_swapped_for_easier_ones(project):
    cases_loop(project, "echo 1 999", "echo 'echo 1 2' > cases")
    assert "did not report: t[999]" in project.ends("rejected", "gate")["detail"]
    assert doubts(project) == {}


def test_ids_that_begin_to_vary_are_learnt_and_still_counted(project):
    cases_loop(project, "echo 1 2", "[ $(cat value) != 7 ] || echo 'echo 1' > cases")
    project.ends("landed")
    project.commit({"cases": "od -An -N8 -tx4 /dev/urandom"})
    project.ends("landed")
    assert doubts(project) == {"renamed": ["t"]}
    assert "did not report: t" in project.ends("rejected", "gate")["detail"]


def test_a_file_that_git_refuses_for_its_line_endings_is_a_rejection(project):
    project.commit({".gitattributes": "* text=auto eol=lf\n"})
    project.git("config", "core.safecrlf", "true")
    project.loop(rf"{DECREMENT}; printf 'a\r\n' > new.txt")
    detail = project.ends("rejected", "out-of-scope")["detail"]
    assert "new.txt" in detail
    assert "core.safecrlf" in detail


def outcomes(project):
    return {record["iteration"]: (record["outcome"], record["reason"]) for record in project.log()}


@pytest.mark.parametrize("is_flaky", [False, True])
def test_a_change_that_fails_on_a_moved_base_is_found_beside_a_failing_test(
    project, dice, is_flaky
):
    dice.loop(f"{DECREMENT}; [ $(cat value) != 8 ] || [ -e trap ] || touch second")
    dice.load(unchanged="c" * is_flaky)
    project.ends("landed")
    project.ends("landed")
    trap = TAP.replace("n=0 code=0", '[ -e second ] && set -- "$@" c\nn=0 code=0')
    project.commit({"run-tests": trap, "trap": "", "broken": "b\n"})
    project.ends("landed")
    landed = ("landed", None)
    assert outcomes(project) == {1: landed, 2: ("rejected", "conflict"), 3: landed}
    assert "second" not in project.files()
    assert doubts(project)["failing"] == ["b"]


def test_a_run_that_stops_at_another_broken_test_each_time_is_not_taken_for_a_race(project, dice):
    script = """#!/bin/sh
if [ "$(cat value)" = 10 ]; then
  echo >> $1/unchanged.runs; echo 'ok 1 - a'; echo 'ok 2 - b'; exit
fi
echo >> $1/dice.runs
names='a b'
[ ! -e "$AUTOMATON_WITNESS/hurry" ] || names=$(sed -n "$(wc -l < $1/dice.runs)p" $1/dice)
for name in $names; do echo "not ok 1 - $name"; done
exit 1
"""
    project.commit({"run-tests": script})
    dice.loop()
    plan(project)
    dice.load("a b")
    project.ends("rejected", "gate")
    assert (dice.runs(), dice.runs("unchanged")) == (3, 1)
