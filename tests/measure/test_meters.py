import subprocess
import sys

import pytest

from automaton.errors import AutomatonError
from automaton.measure.meters import benchmark, mutation, outcomes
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


@pytest.mark.parametrize("meter", [coverage, mutation.mutation])
def test_only_tests_that_could_fail_count_toward_coverage(project, meter):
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

    lines = list(meter(f"PYTHONPATH=. {PYTEST} -x"))

    idle = {name for name in tests if f"::test_{name}" in lines[0]}
    assert idle == {"bare", "constant", "either", "itself", "unrelated", "unreached"}
    assert lines[1] == "- lib.py: 6 unchecked, at lines 10-20"
    assert value(lines) == pytest.approx(100 * 5 / 11, abs=0.001)


LIBRARY = """import functools

def ignored(n):
    total = 0
    while n:
        total += n
        n -= 1
    return total

def checked(n):
    print("checking")
    if n < 0:
        raise ValueError(n)
    return helper(n) + 1

@functools.cache
def helper(n):
    return 2 * n

def items(n):
    for i in range(n):
        yield i

class Stack:
    def __init__(self):
        self.items = []
    def push(self, item):
        self.items.append(item)
    def size(self):
        return len(self.items)
    def pop(self):
        return self.items.pop()
"""
SUITE = """import json, unittest, pytest, lib

def test_one_for_another():
    unused = lib.ignored(3).real
    assert lib.checked(2) == 5

def test_refusal():
    with pytest.raises(ValueError):
        lib.checked(-1)

def test_a_type_error():
    with pytest.raises(TypeError):
        list(lib.items("x"))

class TestStack(unittest.TestCase):
    def test_pop(self):
        stack = lib.Stack()
        stack.push("[1]")
        stack.size()
        value = json.loads(stack.pop())
        self.assertEqual(value, [1])
"""


def test_a_statement_counts_only_if_a_test_notices_that_it_is_broken(project):
    project.write({"lib.py": LIBRARY, "test_it.py": SUITE})
    assert list(mutation.mutation(f"{sys.executable} -m pytest -n 2")) == [
        "- lib.py: 8 unchecked, at lines 4-11, 22, 30",
        "METRIC 50.0",
    ]


def test_mutation_is_bounded_by_a_sample_and_by_time(project, monkeypatch):
    source = "".join(f"def f{n}():\n    return 1\n" for n in range(30))
    project.write({"lib.py": source, "test_it.py": "import lib\ndef test_it(): lib.f0()\n"})
    assert "lib.py: 4 unchecked" in "".join(mutation.mutation(PYTEST, "4"))
    project.write({"test_it.py": "import time\ndef test_it(): time.sleep(600)\n"})
    monkeypatch.setattr(mutation, "SECONDS", 1)
    with pytest.raises(AutomatonError, match="took more than 1 s"):
        mutation.mutation(PYTEST)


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
        ("linters", "x", "x // biome-ignore lint: no"),
        ("linters", "x", "#[expect(clippy::all)]\nx"),
        ("linters", "x // eslint-disable-line", "/* eslint curly: off */"),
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
    assert weigh(kind, "a.py", after) > weigh(kind, "a.py", before)


RUNNING_TEXT = {
    "a.py": [
        "import builtins\nbuiltins.exec(text)",
        "import builtins as b\nrun = b.eval",
        "from builtins import exec as run\nrun(text)",
        "import builtins\ngetattr(builtins, 'ex' + 'ec')(text)",
        "__builtins__['exec'](text)",
        "__import__('builtins').__dict__[name](text)",
        "from types import FunctionType as F\nF(code, {})()",
        "import runpy\nrunpy.run_path('notes.txt')",
        "# coding: unicode_escape\n# \\nx = 1",
    ],
    "a.js": [
        "(0, eval)(text)",
        "const make = Function; make(text)()",
        "globalThis['ev' + 'al'](text)",
        "(() => {}).constructor(text)()",
        "require('node:vm')",
        "import('data:text/javascript,' + text)",
    ],
    "a.ts": ["const run: unknown = new Function(text)"],
    "a.rb": ["Kernel.eval(text)", "instance_eval(text)"],
}
HARMLESS = {
    "a.py": "import ast, builtins, re, types\nmodel.eval(); re.compile('exec(x)'); builtins.len\n"
    "f: types.FunctionType = ast.literal_eval(x)  # no eval(x)",
    "a.js": "// eval(x)\nnew this.constructor(); x instanceof Function; /a/.exec('eval(x)')",
}


@pytest.mark.parametrize("kind", ["strings", "lint", "types"])
def test_each_way_to_run_text_is_counted_and_its_look_alikes_are_not(kind):
    ways = [(name, text) for name, texts in RUNNING_TEXT.items() for text in texts]
    assert [text for name, text in ways if not weigh(kind, name, text)] == []
    assert [name for name, text in HARMLESS.items() if weigh(kind, name, text)] == []


def test_an_exec_that_is_there_already_takes_no_more_code():
    before, after = (f"exec({code!r})" for code in ("x = 1", "x = 1\ndef f(): return 2"))
    assert weigh("strings", "a.py", after) > weigh("strings", "a.py", before)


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
