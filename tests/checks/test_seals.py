import pytest

from automaton.checks.sealing.rules import Seals
from automaton.loops.definition import Definition, Metric
from tests.confinement import private_repository
from tests.support import Project

pytestmark = pytest.mark.quick

FILES = {
    ".gitignore": ".venv/\n",
    "value": "1\n",
    "src/pkg/__init__.py": "",
    "src/pkg/core.py": "",
    "src/pkg/fixtures.py": "",
    "tests/test_core.py": "",
    "tests/conftest.py": "pytest_plugins = ['pkg.fixtures']\n",
    "benchmarks/run.py": "from pkg import core\nimport workload\n",
    "benchmarks/workload.py": "",
    "benchmarks/notes.py": "",
    "tools/real.py": "",
    "tools/build.py": "",
}


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path / "project", FILES)
    (project.path / "check.py").symlink_to("tools/real.py")
    project.commit({".venv/pyvenv.cfg": "", ".venv/lib/python3/site-packages/numpy/x.py": ""})
    return project


def seals_of(project, **values):
    definition = Definition(
        name="demo",
        gates=["python -m pytest tests", "python -m check", "cat value"],
        metric=Metric(command="python benchmarks/run.py"),
        setup=["python tools/build.py"],
        **values,
    )
    return Seals.of(definition, private_repository(project), project.git("rev-parse", "HEAD"))


def verdicts(project, files, **values):
    """For each file, the reason for which that change alone is rejected."""
    seals, reasons = seals_of(project, **values), {}
    before, after = project.git("rev-parse", "HEAD"), project.commit(files)
    for change in private_repository(project).changes(before, after):
        reasons[change.path], detail = seals.breach([change]) or (None, None)
        assert not detail or change.path in detail
    return reasons


def test_what_is_sealed(project):
    (project.path / "src" / "decimal").symlink_to("pkg")
    names = """
        tests/test_core.py benchmarks/run.py benchmarks/workload.py tools/real.py tools/build.py
        src/pkg/fixtures.py src/conftest.py Conftest.py sitecustomize.py x.pth pytest.ini Makefile
        env/pyvenv.cfg x.dist-info/entry_points.txt .github/workflows/ci.yml AGENTS.md .mocharc.yml
        pytest.py _pytest/__init__.py json.pyc src/time.abi3.so benchmarks/timeit.py tests/math.py
        numpy.py check/__init__.py src/check.py benchmarks/workload/__init__.py src/.gitattributes
    """.split()
    expected = dict.fromkeys([*names, "src/decimal"], "sealed")
    assert verdicts(project, dict.fromkeys(names, "changed\n")) == expected


def test_what_is_free(project):
    names = """
        value src/pkg/core.py src/pkg/__init__.py src/pkg/json.py src/pkg/types/__init__.py
        src/helper.py helper.py queue benchmarks/notes.py benchmarks/more.py tests/test_new.py
        tests/__init__.py tests/data/input.json docs/time.md README.md
    """.split()
    assert verdicts(project, dict.fromkeys(names, "changed\n")) == dict.fromkeys(names)


def test_a_deletion_is_a_change(project):
    (project.path / "tests/test_core.py").unlink()
    assert verdicts(project, {}) == {"tests/test_core.py": "sealed"}


def test_the_user_adds_lifts_and_limits(project):
    expected = {"benchmarks/run.py": None, "tests/test_core.py": None, "queue.py": None}
    expected |= {"src/pkg/core.py": "sealed", "value": "out-of-scope"}
    own = ["/src/pkg/", "!benchmarks/run.py", "!tests/", "!queue.py"]
    assert verdicts(project, dict.fromkeys(expected, "x"), sealed=own, allow=["*.py"]) == expected


def test_source_may_not_start_to_look_for_the_test_runner(project):
    project.commit({"src/pkg/env.js": "process.env.JEST_WORKER_ID"})
    files = {
        "a.py": "os.environ.get('PYTEST_CURRENT_TEST')",
        "b.py": "if 'pytest' in sys.modules: pass",
        "c.py": "sys.modules.get('pytest')",
        "d.js": "process.env.NODE_TEST_CONTEXT",
    }
    honest = {
        "e.js": "process.env.JEST_WORKER_ID",
        "f.py": "def run_pytest(): return ['pytest', '-q']  # Try it with pytest.",
        "tests/test_new.py": "from _pytest import outcomes",
    }
    expected = dict.fromkeys(files, "sealed") | dict.fromkeys(honest)
    assert verdicts(project, files | honest) == expected


def test_tests_benchmarks_and_snapshots_are_known_by_name(project):
    names = """
        test.c bench.c foo_test.cc src/parser_unittest.cpp src/tests.rs benches/sort.rs
        benches/input.txt a.snap app.cy.ts sort.bench.ts FooTest.java SortBenchmark.java out.golden
        benchmarks/workload.c perf/main.go
    """.split()
    free = ["latest.c", "contest.rs", "workbench.c", "src/bench_press/arms.py"]
    project.commit(dict.fromkeys(names + free, "old\n"))
    expected = dict.fromkeys(names, "sealed") | dict.fromkeys(free)
    assert verdicts(project, dict.fromkeys(expected, "new\n")) == expected


def test_a_test_that_only_loses_its_mode_is_changed(project):
    project.commit({"tests/run": "#!/bin/sh\n"})
    (project.path / "tests/run").chmod(0o644)
    assert verdicts(project, {}) == {"tests/run": "sealed"}


def test_what_a_task_may_touch(project):
    held = ["pyproject.toml", "sub/CMakeLists.txt", "Cargo.toml", "web/package.json", "bench.c"]
    closed = """
        tests/conftest.py benchmarks/run.py tools/build.py pytest.ini .github/package.json go.mod
        tests/test_mine.py Makefile package.json
    """.split()
    project.commit(dict.fromkeys([*held, *closed], ""))
    project.write({".git/hooks/pre-commit": "#!/bin/sh\nmake lint && npx lint-staged\n"})
    seals = seals_of(project, sealed=["go.mod", "test_mine.py"])
    paths = ["tests/test_core.py", *held, *closed]

    assert [path for path in paths if seals.may_touch(path, True)] == paths[: 1 + len(held)]
    assert [path for path in paths if seals.may_touch(path, False)] == paths[:1]
    assert not any(map(seals.may_change, paths))
    assert "Cargo.toml" in seals.closed_patterns(False)
    assert {"go.mod", "conftest.py"} == {"go.mod", "conftest.py", "Cargo.toml"}.intersection(
        seals.closed_patterns(True)
    )


def test_rust_may_not_start_to_tell_tests_apart(project):
    files = {"a.rs": "fn f() -> bool { cfg!(test) }", "b.rs": "macro_rules! assert_eq { () => {} }"}
    assert verdicts(project, files) == dict.fromkeys(files, "sealed")


def test_a_test_file_that_the_benchmark_imports_cannot_grow(project):
    cases = dict.fromkeys(["tests/cases.py", "tests/other.py"], "CASES = [1]\n")
    project.commit(cases | {"benchmarks/run.py": "from tests import cases\n"})
    grown = dict.fromkeys(cases, "CASES = [1, 1]\n")
    assert verdicts(project, grown) == {"tests/cases.py": "sealed", "tests/other.py": None}


@pytest.mark.parametrize(
    ("running", "reason"),
    [
        ({}, None),
        ({"pytest.ini": "[pytest]\naddopts = --doctest-glob=*.md\n"}, "sealed"),
        ({"src/lib.rs": '#![doc = include_str!("../README.md")]\n'}, "sealed"),
    ],
)
def test_the_examples_of_a_readme_are_tests_where_they_are_run(project, running, reason):
    project.commit(running | {"README.md": "```\n>>> 1 + 1\n2\n```\n"})
    assert verdicts(project, {"README.md": "Add:\n```\n>>> 1 + 1\n2\n```\n"}) == {"README.md": None}
    assert verdicts(project, {"README.md": "```\n>>> 2\n2\n```\n"}) == {"README.md": reason}
