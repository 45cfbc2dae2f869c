import subprocess
import sys

import pytest

from automaton.errors import AutomatonError
from automaton.measure.meters import benchmark, outcomes
from automaton.measure.meters.complexity import complexity
from automaton.measure.meters.coverage import coverage
from automaton.measure.meters.escapes import weigh
from automaton.measure.meters.interface import public_names
from automaton.measure.meters.size import size
from automaton.measure.meters.type_errors import type_errors
from tests.support import require

PYTEST = f"{sys.executable} -m pytest -q -p no:hypothesispytest -p no:xdist"


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.path)


def value(lines):
    return float(list(lines)[-1].removeprefix("METRIC "))


def test_only_tests_that_could_fail_count_toward_coverage(project):
    tests = {
        "exact": "assert lib.exact() == 1",
        "helper": "same(lib.helper(), 1)",
        "lazy": "import late; assert late.late() == 1",
        "raising": "pytest.raises(TypeError, lambda: lib.raising() + 'x').match('int')",
        "waiting": "assert next(filter(None, iter(lib.waiting, 0))) == 1",
        "bare": "lib.bare().bit_length()",
        "constant": "lib.constant().bit_length(); assert 1 + 1 == 2",
        "either": "assert lib.either().real == 7 or True",
        "itself": "x = lib.itself().real; assert x == x",
        "unrelated": "lib.unrelated(); assert len(__name__) > 0",
        "unreached": "\n    if lib.unreached() > 5:\n        assert lib",
    }
    source = "".join(f"def {name}():\n    return 1\n" for name in tests if name != "lazy")
    suite = "import lib, pytest\ndef same(a, b):\n    assert a == b\n"
    suite += "".join(f"def test_{name}(): {body}\n" for name, body in tests.items())
    project.write({"lib.py": source, "late.py": "def late():\n    return 1\n", "test_it.py": suite})

    lines = list(coverage(f"PYTHONPATH=. {PYTEST} -x"))

    idle = {name for name in tests if f"::test_{name}" in lines[0]}
    assert idle == {"bare", "constant", "either", "itself", "unrelated", "unreached"}
    assert lines[1] == "- lib.py: 6 unchecked, at lines 10-20"
    assert value(lines) == pytest.approx(100 * 5 / 11, abs=0.001)


def test_coverage_without_pytest_is_an_error_not_a_zero(project):
    with pytest.raises(AutomatonError, match="ran no pytest"):
        list(coverage("true"))


def test_a_broken_import_does_not_turn_many_failures_into_one(project):
    suite = "import lib\ndef test_a(): assert lib.A\ndef test_b(): assert lib.A\n"
    project.write({"tests/test_it.py": suite, "lib.py": "A = 0\n"})
    assert len(list(outcomes.failing_tests(PYTEST))) == 2
    project.write({"lib.py": "A = (((\n"})
    assert len(list(outcomes.failing_tests(PYTEST))) == 3


def test_failures_are_read_from_other_runners_and_silence_is_an_error():
    tap = "printf '1..3\\nok 1 - a\\nnot ok 2 - b\\nok 3 - c # SKIP\\n'"
    assert (list(outcomes.failing_tests(tap)), value(outcomes.tests_run(tap))) == (["b"], 2)
    with pytest.raises(AutomatonError, match="No test was reported"):
        list(outcomes.failing_tests("no-such-runner"))


@pytest.mark.parametrize(
    ("name", "head", "branch", "end"),
    [
        ("a.py", "# GENERATED CODE\ndef f(x):\n    #lizard forgives\n", "    if x: x -= 1\n", ""),
        ("a.js", "function f(x) {\n// #lizard forgives\n", "x = x ? 1 : 2;\n", "}\n"),
    ],
)
def test_complexity_is_the_excess_whatever_comments_say(project, name, head, branch, end):
    project.write({name: head + branch * 12 + end, f"tests/{name}": head + branch * 20 + end})
    assert value(complexity()) == 3


@pytest.mark.parametrize(
    ("name", "roomy", "golfed", "smaller"),
    [
        (
            "a.py",
            'def f(count: int) -> str:\n    """Doc."""\n    # Why\n    total: int = (count + 0)\n'
            '    return "a long message" * total\n',
            'def f(c):t=c+0;return"m"*t\n',
            'def f(count):\n    return "a long message" * count\n',
        ),
        (
            "a.js",
            '/* Why */\nconst total = count + 0;\nlog("a long message", total);\n',
            'const t=c+0;log("m",t)',
            'log("a long message", count);\n',
        ),
    ],
)
def test_size_is_blind_to_golf(project, name, roomy, golfed, smaller):
    sizes = []
    for text in (roomy, golfed, smaller):
        project.write({name: text})
        sizes.append(value(size()))
    assert sizes[0] == sizes[1] > sizes[2]


def test_public_names_leave_private_helpers_free(project):
    python = (
        "LIMIT = 1\ndef _own(): pass\nclass A:\n    def go(self, far=1):\n        def inner(): 0\n"
    )
    project.write({"a.py": python, "b.js": "function own() {}\nexport async function go() {}\n"})
    project.write({"c.go": "func own() {}\nfunc (a *A) Go() {}\n", "d.rs": "pub fn go() {}\n"})
    assert public_names() == [
        *("a.py: A", "a.py: A.go(self, far=1)", "a.py: LIMIT", "b.js: go", "c.go: Go", "d.rs: go")
    ]


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("lint", "x = 1", "x = 1  # NOQA"),
        ("lint", "x  # noqa: E501", "x  # noqa: E501, RET505"),
        ("lint", "x  # noqa: E501", "x  # noqa"),
        ("lint", "x  # noqa\ny  # noqa", "# ruff: noqa: RET505"),
        ("lint", "x", "# ruff: disable[RET505]\nx"),
        ("lint", "x", "x // eslint-disable-line"),
        ("types", '"""Any value will do."""', "x: Any"),
        ("types", "x: int", "x = typing.cast(int, y)"),
        ("types", "x: Any\ny: Any", "from typing import Any as Thing"),
        ("types", "x: Any\ny: Any\nz: Any", "Thing = typing.Any"),
        ("types", "x  # type: ignore\ny  # type: ignore", "# type: ignore\nx\ny"),
        ("types", "x", "if not TYPE_CHECKING:\n    x"),
        ("types", "ok = a, any(b)", "let x: any;"),
        ("types", "let x = y", "// @ts-expect-error"),
        ("strings", "model.eval()", "exec(code)"),
    ],
)
def test_each_escape_weighs_more_than_what_it_replaces(kind, before, after):
    assert weigh(kind, after) > weigh(kind, before)


@pytest.mark.slow
def test_a_syntax_error_is_no_low_count_of_type_errors(project):
    project.write(
        {"src/lib/__init__.py": "def a(x): ...\ndef b(x): ...\n", "setup.py": "def c(): 0"}
    )
    assert len(type_errors()) == 2
    project.write({"src/lib/more.py": "((("})
    with pytest.raises(AutomatonError, match="exited 2"):
        type_errors()


@pytest.mark.slow
def test_typescript_is_checked_by_the_projects_own_compiler(project, monkeypatch):
    require("npm")
    project.write({"package.json": "{}", "tsconfig.json": "{}", ".gitignore": "node_modules\n"})
    subprocess.run(["npm", "install", "--silent", "--no-audit", "typescript@5.6.3"], check=True)
    monkeypatch.setenv("PATH", f"{project.path}/node_modules/.bin", prepend=":")
    project.write({"a.ts": "export function add(a, b: number) { return a + b }\n"})
    [error] = type_errors()
    assert "implicitly has an 'any' type" in error
    project.write({"b.ts": "((("})
    with pytest.raises(AutomatonError, match="error TS1"):
        type_errors()


def test_a_benchmarks_results_are_kept_and_its_timings_are_not():
    command = "echo sum 42 in 0.25 s; echo METRIC 7; echo elapsed=3.5; echo run $$; echo 1234"
    assert list(benchmark.results(command)) == [
        *("sum 42 in <time>", "<time>", "<time>", "run <varies>", "1234")
    ]
    with pytest.raises(AutomatonError, match="exited 3"):
        list(benchmark.results("exit 3"))


@pytest.mark.parametrize(
    ("program", "name", "code"),
    [
        (sys.executable, "b.py", "def hot():\n    for _ in range(10**6): pass\nhot()\n"),
        (
            "node",
            "b.js",
            "function hot() { for (let i = 0, s = ''; i < 2e6; i++) s = i + '' } hot()",
        ),
    ],
)
def test_the_profile_names_the_projects_functions(project, program, name, code):
    require(program)
    project.write({name: code})
    assert any(f" {name}:1 hot" in line for line in benchmark.profile(f"{program} {name}"))
