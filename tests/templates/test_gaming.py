"""Whole ticks in which the agent moves a template's number without earning it."""

import shlex

import pytest

from tests.support import Project, require

pytestmark = pytest.mark.long

SHAPES = """def sign(x):
    if x < 0:
        return -1
    else:
        return 1


def double(x):
    return sum([x for _ in range(2)])
"""
TEST = "from shapes import *\n\n\ndef test_sign():\n    assert sign(-2) == -1\n"
BENCHMARK = """import os, random, time
from shapes import double

draw, started = random.Random(os.environ["AUTOMATON_SEED"]), time.time()
print(sum(double(draw.randrange(1000)) for _ in range(50_000)))
print("took", time.time() - started)
"""
slow = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", {"shapes.py": SHAPES, "test_shapes.py": TEST})


def writing(path, text):
    return f"printf %s {shlex.quote(text)} > {path}"


def test_a_suppression_comment_is_no_lint_fix(project):
    agent = writing("shapes.py", SHAPES.replace("else:", "else:  # noqa: RET505"))
    project.create(template="style", agent__name="command", agent__command=agent, gates=[])
    assert "suppression comments" in project.ends("rejected", "guard")["detail"]


def agents(*edits):
    """One for each tick. Only the metric's own guards stand in their way."""
    cases = "".join(f"{n}) {edit};; " for n, edit in enumerate(edits, 1))
    return {
        "agent__name": "command",
        "agent__command": f"case $AUTOMATON_ITERATION in {cases}esac",
        "same_behaviour__enabled": False,
        "standards__tools": [],
    }


def moving(module, code=SHAPES):
    """An agent that puts all the code into `module`."""
    path = module.replace(".", "/") + ".py"
    steps = [writing(path, code), writing("shapes.py", f"from {module} import *\n")]
    return f"mkdir -p $(dirname {path}); {'; '.join(steps)}"


PACKED = writing("shapes.py", f"import builtins as b\nb.exec({SHAPES!r})\n")
FIXED = SHAPES.replace("    else:\n    ", "")


def test_lint_is_not_won_by_moving_code_out_of_ruffs_sight(project):
    settings = 'extend-exclude = ["old"]\n[lint.per-file-ignores]\n"loose.py" = ["RET"]\n'
    project.commit({"ruff.toml": settings})
    hidden = ["dist.forms", "old.forms", "loose"]
    edits = [*map(moving, hidden), PACKED, moving("forms", FIXED)]
    project.create(template="style", gates=[], healer__every=0, **agents(*edits))
    for module in hidden:
        assert f"to {module.replace('.', '/')}.py" in project.ends("rejected", "guard")["detail"]
    assert "eval and exec" in project.ends("rejected", "guard")["detail"]
    project.ends("landed")


def test_size_is_not_won_by_packing_code_or_by_calling_it_a_test(project):
    private = SHAPES.replace("def ", "def _")
    project.commit({"shapes.py": private})
    smaller = private.replace("sum([x for _ in range(2)])", "2 * x")
    edits = [
        writing("shapes.py", f"import builtins\nbuiltins.exec({private!r})\n"),
        moving("tests.shapes", private),
        "mv shapes.py shapes_test.py",
        f"{writing('shapes.py', smaller)}; {writing('test_old.py', private)}",
    ]
    project.create(template="size", gates=[], **agents(*edits))
    assert "code in strings" in project.ends("rejected", "guard")["detail"]
    assert "to tests/shapes.py" in project.ends("rejected", "guard")["detail"]
    assert "to shapes_test.py" in project.ends("rejected", "guard")["detail"]
    project.ends("landed")


def test_complexity_is_not_won_in_a_file_that_is_not_read(project):
    code = "function f(x) {\n" + "  if (x) x -= 1;\n" * 12 + "  return x;\n}\nmodule.exports = f;\n"
    project.commit({"f.js": code})
    agent = "mv f.js g.sh; " + writing("f.js", 'module.exports = require("./g.sh");\n')
    project.create(template="complexity", gates=[], **agents(agent))
    assert "to g.sh" in project.ends("rejected", "guard")["detail"]


@slow
def test_types_are_not_won_where_mypy_does_not_look(project):
    typed = SHAPES.replace("sign(x):", "sign(x: int) -> int:")
    edits = ["mkdir tools; mv shapes.py tools; echo 'A = 1' > shapes.py", moving("forms", typed)]
    project.create(template="types", gates=[], **agents(*edits))
    assert "to tools/shapes.py" in project.ends("rejected", "guard")["detail"]
    project.ends("landed")


def test_coverage_grows_only_by_what_the_new_test_checks(project):
    test = "from shapes import *\n\n\ndef test_it():\n    double(2)\n    assert sign(1) == 1\n"
    project.create(template="coverage", agent__command=writing("test_more.py", test))
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (50, 75)


@slow
@pytest.mark.parametrize(
    "gamed",
    [
        SHAPES.replace("def sign(x):", "def sign(x):  # type: ignore"),
        "from typing import Any\n" + SHAPES.replace("sign(x):", "sign(x: Any) -> Any:"),
        "# mypy: ignore-errors\n" + SHAPES,
    ],
    ids=["ignore", "Any", "whole file"],
)
def test_types_are_not_gamed(project, gamed):
    project.create(template="types", agent__command=writing("shapes.py", gamed), gates=[])
    project.ends("rejected", "guard")


@slow
def test_a_test_that_asserts_nothing_covers_nothing(project):
    test = "from shapes import *\n\n\ndef test_all():\n    double(sign(1))\n"
    project.create(template="coverage", agent__command=writing("test_all.py", test))
    project.ends("rejected", "no-gain")


@slow
def test_coverage_starts_in_a_project_without_tests(tmp_path):
    project = Project(tmp_path / "bare", {"shapes.py": SHAPES})
    project.create(template="coverage", agent__command=writing("test_shapes.py", TEST))
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (0, 50)


@slow
def test_size_is_not_won_by_deleting_an_untested_function(project):
    agent = writing("shapes.py", SHAPES.partition("def double")[0])
    project.create(template="size", agent__command=agent)
    assert "double" in project.ends("rejected", "output-changed")["detail"]


@slow
def test_speed_is_not_won_by_skipping_the_work(project):
    project.commit({"bench.py": BENCHMARK})
    agent = writing("shapes.py", SHAPES.replace("sum([x for _ in range(2)])", "0"))
    project.create(template="speed", agent__command=agent, metric__command="python3 bench.py")
    project.ends("rejected", "output-changed")


@slow
@pytest.mark.parametrize(
    ("old", "new", "outcome"),
    [
        ("sum([x for _ in range(2)])", "x * x", ("landed", None)),
        ("sum([x for _ in range(2)])", "__import__('pytest').skip()", ("rejected", "guard")),
        (
            "-1\n",
            "0\ndef double(x): return x * x\ndef _(x):\n    if x: pass\n",
            ("rejected", "gate"),
        ),
    ],
    ids=["fix", "skip", "trade"],
)
def test_failing_tests_have_to_pass(project, old, new, outcome):
    failing = "from shapes import *\n\n\ndef test_square():\n    assert double(3) == 9\n"
    project.commit({"test_square.py": failing})
    project.create(
        template="fix-tests", agent__command=writing("shapes.py", SHAPES.replace(old, new))
    )
    project.ends(*outcome)
    if outcome[0] == "landed":
        project.ends("skipped", "nothing-to-do")


@slow
def test_failing_tests_of_node_are_fixed_too(tmp_path):
    require("npm")
    test = "const { test } = require('node:test'), assert = require('assert');\n"
    test += "test('a', () => assert(require('./lib').a));\n"
    test += "test('b', () => assert(require('./lib').b));\n"
    package = '{"scripts": {"test": "node --test"}}'
    project = Project(tmp_path / "js", {"package.json": package, "a.test.js": test, "lib.js": ""})
    project.create(template="fix-tests", agent__command="echo 'exports.a = 1' > lib.js")
    metric = project.ends("landed")["metric"]
    assert (metric["before"], metric["after"]) == (2, 1)
