"""`speed`, `coverage` and the choice of a template, outside plain Python."""

import json
import os
import subprocess
import sys

import pytest

from automaton.languages import find_benchmark
from automaton.languages.protocol import Source
from automaton.loops.definition import Metric
from automaton.measure.build_step import steps
from tests.languages.samples import GO, RUST
from tests.support import AUTOMATON, Project, require

SIGN_JS = "exports.sign = (x) => {\n  if (x < 0) return 0 - 1;\n  return 1;\n};\n"
TEST_JS = """const { sign } = require("../sign.js");
require("node:test")("%s", () => { %s });
"""


def plan_of(project, template, *settings):
    options = ["--from-template", template, "--trust", "--set", "agent.command=true", *settings]
    return project.json("--create-loop", "demo", *options, code=0)["plan"]


def writing(project, name, text):
    project.configure(agent__command=f"cat > {name} <<'END'\n{text}\nEND")


@pytest.mark.long
def test_coverage_in_javascript_counts_only_a_test_that_notices(tmp_path):
    require("npm")
    equal = 'require("assert").equal(sign(%d), %d)'
    files = {"sign.js": SIGN_JS, "test/a.test.js": TEST_JS % ("positive", equal % (1, 1))}
    project = Project(
        tmp_path / "project", files | {"package.json": '{"scripts": {"test": "node --test"}}'}
    )
    project.create(template="coverage", agent__command="true")
    writing(project, "test/b.test.js", TEST_JS % ("idle", "sign(-1)"))
    assert project.ends("rejected", "no-gain")["metric"]["before"] == 50
    reads = 'require("assert").equal(require("fs").readFileSync("sign.js", "utf8"), %s)'
    writing(project, "test/b.test.js", TEST_JS % ("reads", reads % json.dumps(SIGN_JS)))
    assert "No test may read the source" in project.ends("rejected", "bad-metric")["detail"]
    writing(project, "test/b.test.js", TEST_JS % ("negative", equal % (-1, -1)))
    assert project.ends("landed")["metric"]["after"] == 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample", "name", "text"),
    [
        (
            GO,
            "sign/sign_test.go",
            'package sign\nimport "testing"\n'
            "func TestN(t *testing.T) { if Sign(-1) != -1 { t.Fail() } }",
        ),
        (RUST, "tests/more.rs", "#[test]\nfn negative() { assert_eq!(demo::sign(-1), -1) }"),
    ],
    ids=["go", "rust"],
)
def test_coverage_in_a_compiled_language(tmp_path, sample, name, text):
    project = sample.project(tmp_path)
    project.create(template="coverage", agent__command="true")
    writing(project, name, text)
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (33.3333, 66.6667)


@pytest.mark.parametrize(
    ("command", "build"),
    [
        ("make bench && ./bench", "make bench"),
        ("cmake -B b >&2 && cmake --build b&&b/bench 5", "cmake -B b >&2 && cmake --build b"),
        ("CC=gcc make -s 'a && b' && N=3 ./bench | tail", "CC=gcc make -s 'a && b'"),
        ("npm run -s build && node bench.js", "npm run -s build"),
        ("cargo bench --no-run && cargo bench", "cargo bench --no-run"),
        ("make clean && make -j4", None),
        ("./gradlew clean && ./gradlew build", None),
        ("make bench && echo done", None),
        ("cd src && make && ./bench", None),
        ("make || true && ./bench", None),
        ("makeup && ./bench", None),
    ],
)
def test_only_a_build_before_a_program_is_taken_apart(command, build):
    assert steps(Metric(command=command, read="cpu"))[0] == build


@pytest.mark.long
def test_a_build_is_not_timed_gets_no_seed_and_is_of_the_candidates_source(tmp_path):
    require("make")
    source = '#include <stdio.h>\nint main(void) { puts("METRIC 10"); }\n'
    rules = 'bench: lib.c\n\ttest -z "$$AUTOMATON_SEED" && cc -o bench lib.c\n'
    project = Project(tmp_path / "project", {"lib.c": source, "Makefile": rules})
    project.loop("sed -i s/10/5/ lib.c", metric__command="make -s && ./bench", metric__exact=False)
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (10, 5)
    project.configure(agent__command="echo broken >> lib.c")
    assert "build `make -s`" in project.ends("rejected", "bad-metric")["detail"]


def test_speed_without_a_benchmark_offers_a_goal(project):
    refusal = project.run("--create-loop", "demo", "--from-template", "speed", code=1)
    assert "--goal" in refusal.stderr and "metric.command" in refusal.stderr


def profile_of(project):
    """As the agent of a real tick is shown it."""
    project.tick()
    return next(project.logs().glob("1/**/prompt.md")).read_text()


@pytest.mark.slow
def test_speed_finds_gos_benchmarks_and_profiles_them(tmp_path):
    project = GO.project(tmp_path)
    loop = "for i := 0; i < b.N; i++ { sink += Sign(i) }"
    text = 'package sign\nimport "testing"\nvar sink int\n'
    text += f"func BenchmarkSign(b *testing.B) {{ {loop} }}\n"
    project.commit({"sign/sign_test.go": text})
    found = plan_of(project, "speed")["rehearsal"]
    assert (found["problem"], found["unit"]) == (None, "ns/op")
    assert "sign.BenchmarkSign" in profile_of(project)


@pytest.mark.slow
def test_speed_finds_cargos_benchmarks(tmp_path):
    project = RUST.project(tmp_path)
    text = """#![feature(test)]
extern crate test;
#[bench]
fn many(b: &mut test::Bencher) {
    b.iter(|| (0..999).map(|x| demo::sign(test::black_box(x))).sum::<i32>())
}
"""
    project.commit({"benches/signs.rs": text})
    plan = plan_of(project, "speed")
    assert (plan["rehearsal"]["problem"], plan["rehearsal"]["unit"]) == (None, "ns")
    assert "not timed" in plan["sections"]["Metric"][1]


@pytest.mark.slow
def test_speed_lands_a_gain_in_cargos_benchmarks(tmp_path):
    project = RUST.project(tmp_path)
    waste = "for n in 0..999 {\n        std::hint::black_box(n);\n    }\n    1 + 0"
    source = RUST.files["src/lib.rs"].replace("1 + 0", waste)
    text = """#![feature(test)]
extern crate test;
#[bench]
fn one(b: &mut test::Bencher) {
    b.iter(|| demo::sign(test::black_box(1)))
}
"""
    project.commit({"benches/signs.rs": text, "src/lib.rs": source})
    agent = "sed -i s/999/99/ src/lib.rs"
    project.create(template="speed", agent__command=agent, same_behaviour__enabled=False)
    metric = project.ends("landed")["metric"]
    assert metric["unit"] == "ns" and metric["gain"] > 0.5


@pytest.mark.parametrize(
    ("manifest", "seconds"),
    [
        ('criterion = "0.3"', "1"),
        ('criterion = { version = "^0.3.6", features = ["html_reports"] }', "1"),
        ('[dev-dependencies.criterion]\r\nversion = "0.3"', "1"),
        ('criterion = "0.5"\nother = "0.3"', "0.3"),
    ],
)
def test_an_old_criterion_gets_whole_seconds(tmp_path, manifest, seconds):
    files = {"Cargo.toml": manifest.encode(), "benches/a.rs": b"criterion_main!(all);"}
    found = find_benchmark(Source(tmp_path, files, files.get))
    assert found.metric["command"].endswith(f"--measurement-time {seconds}")


@pytest.mark.slow
def test_speed_finds_vitests_benchmarks(tmp_path):
    require("npm")
    text = 'import { bench } from "vitest";\n'
    text += 'bench("sort", () => { [3, 1, 2].sort(); }, { time: 50 });\n'
    files = {"a.bench.mjs": text, "package.json": "{}", ".gitignore": "node_modules\n"}
    project = Project(tmp_path / "project", files)
    subprocess.run(["npm", "install", "--silent", "vitest@3"], cwd=project.path, check=True)
    found = plan_of(project, "speed")["rehearsal"]
    assert (found["problem"], found["unit"]) == (None, "ms")


@pytest.mark.slow
def test_speed_finds_pytests_benchmarks_and_profiles_them(tmp_path):
    files = {
        "lib.py": "def total(n):\n    return sum(range(n))\n",
        "test_lib.py": "import lib\ndef test_total(benchmark):\n    benchmark(lib.total, 999)\n",
        "pytest.ini": "[pytest]\naddopts = --benchmark-disable\n",
        ".gitignore": ".venv\n",
    }
    project = Project(tmp_path / "project", files)
    subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=project.path, check=True)
    subprocess.run(
        [project.path / ".venv/bin/pip", "-q", "install", "pytest-benchmark"], check=True
    )
    found = plan_of(project, "speed")["rehearsal"]
    assert (found["problem"], found["unit"]) == (None, "s")
    assert "lib.py:1(total)" in profile_of(project)


PYTHON = {"a.py": 'DIGIT = "\\d"\n', "test_a.py": "def test_a():\n    pass\n"}


def test_the_list_says_which_templates_fit_and_where_they_start(tmp_path):
    project = Project(tmp_path / "project", PYTHON)
    before = project.checkout()
    found = {each["name"]: each for each in project.json("--list-templates")["templates"]}
    assert found["lint"]["note"] == "Starts from 1 finding of ruff. Free."
    assert found["size"]["note"] == "Starts from 3 tokens. Needs a coding agent."
    unfit = {name for name, each in found.items() if not each["fits"]}
    assert unfit == {"speed", "metric", "tune", "self-heal", "self-improvement"}
    assert project.checkout() == before and not (project.path / ".automaton").exists()


def test_in_go_the_list_names_its_linter_and_refuses_types(tmp_path):
    found = Project(tmp_path / "project", GO.files).json("--list-templates")["templates"]
    notes = {each["name"]: (each["fits"], each["note"]) for each in found}
    assert notes["lint"] == (True, "Counts the findings of go vet. Free.")
    assert notes["coverage"][0] and not notes["types"][0]


def test_at_a_terminal_a_loop_without_a_template_is_offered_those_that_fit(tmp_path):
    project = Project(tmp_path / "project", PYTHON)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"speed\n\nn\n")
    command = [*AUTOMATON, "--create-loop", "demo", "--skip-checks"]
    subprocess.run(
        command, cwd=project.path, stdin=terminal, stderr=terminal, check=True, timeout=60
    )
    assert b"'speed' is not one of" in os.read(keyboard, 10_000)
    assert json.loads((project.folder() / "loop.json").read_text())["agent"]["name"] == "ruff"
