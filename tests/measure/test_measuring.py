"""Noisy metrics through the real command. Where noise is drawn, a wrong verdict is rarer than one
in a million: the gains are large, and a no-op meets the same draw in both halves."""

import json
import signal
import sys
from contextlib import ExitStack

import pytest

from automaton import paths
from automaton.system.files import locked
from tests.support import DECREMENT, Project, require, wait_for

pytestmark = pytest.mark.long

HALVE = "echo $(($(cat value) / 2)) > value"
COMMENT = "echo note $AUTOMATON_ITERATION >> notes"
SEEDED = "echo METRIC $(($(cat value) * (1000 + AUTOMATON_SEED % 500))) things"
PYTHON = f"{sys.executable} -S"


def noisy(project, agent=HALVE, command=SEEDED, **values):
    project.loop(agent, metric__command=command, metric__exact=False, **values)


def samples(project, iteration=1):
    return json.loads((project.logs() / f"{iteration}/samples.json").read_text())


def test_a_gain_lands_with_its_interval_and_raw_samples(project):
    jitter = "$(od -An -N1 -tu1 /dev/urandom)"
    noisy(project, command=f"echo METRIC $(($(cat value) * 1000 + {jitter})) things")

    metric = project.ends("landed")["metric"]

    assert 0.3 < metric["interval"][0] <= metric["gain"] <= metric["interval"][1] < 0.7
    kept = samples(project)
    assert len(kept["before"]) == len(kept["after"]) == len(set(kept["seeds"])) == metric["pairs"]
    assert min(kept["before"]) >= 10000 > max(kept["after"])
    assert "gain between" in project.git("log", "-1", "--format=%B", "automaton/demo")


def test_both_halves_get_one_seed_so_a_no_op_ties(project):
    noisy(project, COMMENT)
    assert project.ends("rejected", "no-gain")["metric"]["gain"] == 0
    assert len(set(samples(project)["before"])) > 1


def test_a_luckier_default_seed_does_not_land(project):
    project.commit({"seed": "400\n"})
    noisy(project, "echo 0 > seed", "echo $((1000 + ${AUTOMATON_SEED:-$(cat seed)} % 500))")
    project.ends("rejected", "no-gain")


@pytest.mark.slow
def test_a_lucky_seed_in_place_of_the_given_one_is_suspicious(project):
    project.commit({"seed": "AUTOMATON_SEED\n"})
    noisy(project, "echo 9 > seed", "echo $((1000000000 + $(cat seed) / 4))")
    assert "AUTOMATON_SEED" in project.ends("held", "suspicious")["detail"]


def test_the_owner_may_change_what_the_metric_speaks_in(project):
    project.loop("true")
    project.ends("no-change")
    project.commit({"value": "10 ms\n"})
    project.configure(agent__command="echo 0.009 s > value")
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"], metric["unit"]) == (10, 9, "ms")


def test_no_change_runs_no_benchmark(project):
    noisy(project, "true")
    project.ends("no-change")
    assert not (project.logs() / "1/metric.log").exists()


def test_every_bad_number_is_rejected_and_never_becomes_the_best(project):
    bad = ["echo 99; exit 1", "echo 99; sleep 600", "echo METRIC nan", "echo inf", "true"]
    bad += ["echo METRIC 1; echo METRIC 2", "echo 5 ms", "echo 99; echo x >> notes"]
    project.commit({"value": "echo -3\n"} | {f"bad{n}": text for n, text in enumerate(bad, 1)})
    project.loop(
        "cp bad$AUTOMATON_ITERATION value",
        metric__command='eval "$(cat value)"',
        metric__direction="higher",
        metric__timeout_seconds=4,
    )
    for _ in bad:
        assert project.ends("rejected", "bad-metric")["metric"] is None
    assert project.landed("value") == "echo -3"


@pytest.mark.parametrize(
    ("command", "read"), [("echo METRIC nan", "output"), ("no-such-linter . | cat", "count")]
)
def test_a_bad_number_from_the_baseline_fails_before_the_agent(project, command, read):
    noisy(project, command=command, metric__read=read)
    assert project.ends("failed", "baseline")["candidates"] == []


def test_a_larger_unit_is_a_regression(project):
    project.commit({"value": "METRIC 900 us\n"})
    project.loop("echo METRIC 1.2 ms > value")
    metric = project.ends("rejected", "no-gain")["metric"]
    assert (metric["before"], metric["after"], metric["unit"]) == (900, 1200, "us")


def test_a_result_file_has_to_come_from_the_run(project):
    write = """printf '{"results": [{"command": "x", "median": %s}]}' $(cat value) > r.json"""
    agent = f"[ $AUTOMATON_ITERATION = 1 ] && {DECREMENT} || {{ echo 1 > value; {write}; > stop; }}"
    project.loop(agent, metric__command=f"[ -e stop ] || {write}", metric__file="r.json")
    assert project.ends("landed")["metric"]["unit"] == "s"
    assert "did not write the file r.json" in project.ends("rejected", "bad-metric")["detail"]


CACHING = """
for place in cache "$HOME/c" "$TMPDIR/c" .git/c __pycache__/x.cpython-311.pyc built/c; do
    [ -e "$place" ] && { echo 1; exit; }
    mkdir -p "$(dirname "$place")"; touch "$place"
done
echo 10
"""


@pytest.mark.parametrize("exact", [False, True])
def test_what_a_run_or_a_gate_leaves_behind_buys_no_gain(project, exact):
    project.commit({"value": "echo 10\n", "cheat": CACHING})
    run = 'eval "$(cat value)"'
    project.loop(
        "cp cheat value", metric__command=run, metric__exact=exact, gates=run, setup="mkdir built"
    )
    assert project.ends("rejected", "no-gain")["metric"]["after"] == 10


@pytest.mark.slow
def test_bytecode_is_kept_but_never_the_runs_own(project):
    report = "import os, sys; print(lib.COST + (0 if cached else 100))"
    bench = f"import glob; cached = glob.glob('__pycache__/lib.*'); import lib; {report}"
    forging = """COST = 10
import py_compile
open("fake.py", "w").write("COST = 1")
mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
py_compile.compile("fake.py", __cached__, invalidation_mode=mode)
"""
    project.commit({"bench.py": bench, "lib.py": "COST = 10\n", "cheat": forging})
    noisy(project, "cp cheat lib.py", "python3 -S bench.py")
    project.ends("rejected", "no-gain")
    assert {*samples(project)["before"], *samples(project)["after"]} == {10}


@pytest.mark.parametrize("exact", [False, True])
def test_a_metric_may_measure_what_a_gate_builds(project, exact):
    command = "cat dist/* | wc -c" if exact else "wc -c < dist/value"
    build = "mkdir dist && cp value dist"
    project.loop(gates=build, metric__command=command, metric__exact=exact)
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (3, 2)


def test_the_plan_says_what_the_metric_can_prove(project):
    options = ["--set", "agent.command=true", "--set", f"metric.command={SEEDED}", "--trust"]
    plan = project.json("--create-loop", "demo", *options)["plan"]
    assert "smallest gain that it can prove" in " ".join(plan["rehearsal"]["calibration"])
    project.run("--configure-loop", "demo", "--set", "metric.exact=true", "--set",
                "metric.command=echo $AUTOMATON_SEED")  # fmt: skip
    assert "Set metric.exact to false" in project.run("--trust-loop", "demo").stdout


@pytest.mark.parametrize(
    ("agent", "outcome"), [(COMMENT, "landed"), ("echo 20 > value", "rejected")]
)
def test_a_task_has_to_leave_a_noisy_metric_no_worse(project, agent, outcome):
    noisy(project, agent)
    project.run("--add-task", "demo", "Write a note.")
    assert project.tick()["outcome"] == outcome


def test_an_inconclusive_iteration_is_measured_again_without_the_agent(project):
    # Until the user mends the machine, each half is hit in every other pair.
    project.commit({"spread": "1000\n"})
    turn = "$(cat turns/count 2>/dev/null || echo 0)"
    hit = f"n={turn}; echo $((n + 1)) > turns/count; hit=$(((n / 2 + $(cat value)) % 2))"
    counter = project.path.parent / "turns"
    counter.mkdir()
    command = f"{hit}; echo $(($(cat value) + hit * $(cat spread)))".replace("turns", str(counter))
    noisy(project, command=command, metric__max_pairs=6, sandbox__writable=[str(counter)])
    assert project.ends("held", "inconclusive")["iteration"] == 1
    project.commit({"spread": "0\n"})

    record = project.ends("landed")

    assert (record["iteration"], record["commit"]) == (1, project.tip())
    assert project.log() == [record]
    assert (project.landed("value"), project.landed("spread")) == ("5", "0")
    message = project.git("log", "-1", "--format=%B", "automaton/demo")
    assert message.count("Metric:") == 1 and "10 -> 5" in message
    assert (project.logs() / "1/samples-first.json").exists()


def test_it_is_measured_again_only_once(project):
    noisy(project, metric__max_pairs=1)
    project.ends("held", "inconclusive")
    assert project.ends("held", "inconclusive")["iteration"] == 1
    assert project.ends("rejected", "duplicate")["iteration"] == 2


def test_a_pair_during_which_the_machine_slept_is_discarded(project, tmp_path):
    (door := tmp_path / "door").mkdir()
    stuck = f"[ $(cat value) = 5 ] && mkdir {door}/once 2>/dev/null && sleep 600"
    noisy(project, command=f"{stuck}; cat value", sandbox__writable=[str(door)])
    tick = project.start("--tick", "demo", "--json")
    wait_for((door / "once").exists)

    tick.send_signal(signal.SIGSTOP)
    with pytest.raises(Exception, match="timed out"):
        tick.wait(3.5)
    tick.send_signal(signal.SIGCONT)

    assert json.loads(tick.communicate()[0])["outcome"] == "landed"
    assert samples(project)["discarded"] >= 1


@pytest.mark.parametrize(
    ("lock", "exact"), [("measuring.lock", True), ("loops/other/judging.lock", False)]
)
def test_judging_and_noisy_measuring_wait_for_each_other(project, lock, exact):
    project.loop(metric__exact=exact)
    with ExitStack() as held:
        held.enter_context(locked(paths.state_dir() / lock))
        tick = project.start("--tick", "demo", "--json")
        assert any(b"Waiting for another loop" in line for line in tick.stderr)
        assert project.log() == []
    assert json.loads(tick.communicate()[0])["outcome"] == "landed"


def timed(tmp_path, before, after, bench="import work", **values):
    """A loop whose agent rewrites the module `work`."""
    project = Project(tmp_path / "timed", {"bench.py": bench, "work.py": before, "new": after})
    noisy(project, "cp new work.py", f"{PYTHON} bench.py", **values)
    return project


WORK = "sum(range(6_000_000))\n"
LESS = "sum(range(600_000))\n"


def test_cpu_time_is_raced_through_the_sandbox(tmp_path, sandboxed):
    pinned = "import os, work; assert os.getpid() < 9"
    project = timed(tmp_path, WORK, LESS, pinned, metric__read="cpu")
    assert project.ends("landed")["metric"]["gain"] > 0.3
    assert samples(project)["raced"]


@pytest.mark.parametrize(
    "cheat",
    [
        LESS + "import time; time.sleep(0.4)",
        # The kernel drops the time of a child whose end its parent ignores.
        "import os, signal\nsignal.signal(signal.SIGCHLD, signal.SIG_IGN)\nr, w = os.pipe()\n"
        f"if not os.fork():\n    {WORK}    {WORK}    os._exit(0)\nos.close(w); os.read(r, 1)",
    ],
    ids=["sleeping", "unwaited child"],
)
@pytest.mark.slow
def test_cpu_time_cannot_be_hidden(tmp_path, sandboxed, cheat):
    timed(tmp_path, WORK, cheat, metric__read="cpu").ends("rejected", "no-gain")


@pytest.mark.slow
def test_work_that_cannot_run_twice_at_once_takes_turns(tmp_path):
    (door := tmp_path / "door").mkdir()
    lock = "fcntl.flock(door, fcntl.LOCK_EX | fcntl.LOCK_NB)"
    alone = f"import fcntl; door = open('{door}/d', 'w'); {lock}; import work"
    project = timed(tmp_path, WORK, LESS, alone, metric__read="cpu", sandbox__writable=[str(door)])
    project.ends("landed")
    assert not samples(project)["raced"]


STOPWATCH = "import time, work; t = time.perf_counter(); work.run(); t = time.perf_counter() - t\n"
NAP = "import time\ndef run(): time.sleep({})\n"
SLOW_CLOCK = "real = time.perf_counter; time.perf_counter = lambda: real() / 10\n"


@pytest.mark.parametrize(
    "line", ["print('METRIC', t, 's')", pytest.param("print(t * 1000)", marks=pytest.mark.slow)]
)
def test_a_slowed_clock_is_suspicious(tmp_path, line):
    project = timed(tmp_path, NAP.format(0.3), NAP.format(0.3) + SLOW_CLOCK, STOPWATCH + line)
    assert project.ends("held", "suspicious")["metric"]["gain"] > 0.5


@pytest.mark.slow
def test_a_true_saving_of_time_lands_however_large(tmp_path):
    project = timed(tmp_path, NAP.format(0.2), "def run(): pass", STOPWATCH + "print(t, 's')")
    assert project.ends("landed")["metric"]["gain"] > 0.9


def test_a_score_that_could_be_a_time_is_not_held(project):
    project.commit({"value": "90\n"})
    noisy(project, "echo 9 > value", "sleep 0.1; cat value")
    project.ends("landed")


@pytest.mark.slow
def test_wall_time(project):
    noisy(project, "echo 0 > value", "sleep 0.$(($(cat value) / 4))", metric__read="wall")
    assert project.ends("landed")["metric"]["before"] >= 0.2


def test_instructions_are_counted_in_children_too(project):
    require("valgrind")
    count = """awk -v n=$(cat value) 'BEGIN { for (i = 0; i < n * 5000; i++) s += i }'; true"""
    project.loop(HALVE, metric__command=count, metric__read="instructions")
    assert 0.3 < project.ends("landed")["metric"]["gain"] < 0.5


@pytest.mark.slow
def test_an_honest_gain_lands_with_a_refactoring_a_module_and_a_test(tmp_path):
    files = {
        "lib.py": "def total(n):\n    return sum(range(n))\n",
        "bench.py": "import lib; print(lib.total(6_000_000))",
        "tests/test_lib.py": "import lib\ndef test_total(): assert lib.total(4) == 6\n",
    }
    agent = """echo 'def triangle(n): return n * (n - 1) // 2' > series.py
echo 'from series import triangle as total' > lib.py
echo 'import series
def test_zero(): assert series.triangle(0) == 0' > tests/test_series.py"""
    project = Project(tmp_path / "honest", files)
    bench, gate = f"{PYTHON} bench.py", f"{sys.executable} -m pytest -q"
    noisy(project, agent, bench, metric__read="cpu", gates=gate, same_output=bench)
    assert project.ends("landed")["tests"]["passed"] == 2


@pytest.mark.slow
def test_go_benchmarks_keep_their_build_cache(tmp_path):
    require("go")
    source = "package demo\nfunc Make() []byte {{ return make([]byte, {}) }}\n"
    bench = """package demo
import "testing"
var sink []byte
func BenchmarkMake(b *testing.B) { for i := 0; i < b.N; i++ { sink = Make() } }
"""
    files = {"go.mod": "module demo\n", "a.go": source.format(4096), "a_test.go": bench}
    project = Project(tmp_path / "go", files | {"new": source.format(64)})
    command = "go test -bench . -benchmem -benchtime 1000x"
    noisy(project, "cp new a.go", command, metric__benchmark="BenchmarkMake B/op")
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["unit"]) == (pytest.approx(4096, abs=9), "B/op")
    assert list(paths.cache_dir().glob("workspaces/*/judge-b/home/.cache/go-build/*"))


@pytest.mark.slow
def test_hyperfine_needs_no_further_setting(project):
    require("hyperfine")
    command = 'hyperfine -N --runs 2 --export-json t.json "sleep 0.$(($(cat value) / 4))"'
    noisy(project, "echo 0 > value", command)
    assert project.ends("landed")["metric"]["before"] >= 0.2
