"""Work on tests and build files, through the real command and real toolchains."""

import pytest

from automaton.store import tasks
from automaton.store.loop import Loop
from tests.checks.test_cheats import gate, meet, sealed
from tests.support import Project, require

PYTEST = '"$AUTOMATON_PYTHON" -m pytest -q --doctest-modules'
PYTHON = {
    "calc.py": '''# Padding.
def double(n):
    """
    >>> double(2)
    4
    """
    return abs(n + n)

def half(n): return n / 2
''',
    "test_calc.py": """import calc
def test_double(): assert calc.double(1) == 2
def test_half(): assert calc.half(2) == 1
""",
}
FIX = "sed -i 's/abs(n + n)/n + n/' calc.py; "
REMOVE_HALF = "sed -i /half/d calc.py test_calc.py; "


def do_task(project, agent, outcome, reason=None, source="user", **settings):
    """The detail of the iteration."""
    project.create(agent__command=f'[ "$AUTOMATON_ROLE" != work ] || {{ {agent}\n}}', **settings)
    tasks.add_task(Loop("demo", project.path), "Do it", source)
    return project.ends(outcome, reason)["detail"]


@pytest.fixture
def python(tmp_path):
    return Project(tmp_path / "project", PYTHON)


@pytest.mark.long
def test_under_a_metric_only_additions_land(python, home):
    breaking = "sed -i 's|n / 2|0|' calc.py; "
    agents = {
        "weakens a doctest": (
            "sed -i '/^    4$/d; s/>>> .*/>>> pass/' calc.py",
            sealed("(double)"),
        ),
        "removes a function with its test": (REMOVE_HALF, sealed("test_calc.py")),
        "patches the code from an added test": (
            breaking + "sed -i '1a def test_a(): calc.half = lambda n: 1' test_calc.py",
            gate("Without the tests that it adds"),
        ),
        "patches the code from an added doctest": (
            breaking + "sed -i '/^    4$/a\\    >>> import calc; calc.half = abs' calc.py; "
            "sed -i 's/= abs/= bool/' calc.py",
            gate("Without the tests that it adds"),
        ),
        "adds a test that fails": (FIX + "echo 'def test_x(): 1 / 0' >> test_calc.py", gate("x")),
        "adds a test": (FIX + "echo 'def test_x(): calc.half(0)' >> test_calc.py", (None, "")),
    }
    gates = [PYTEST, '"$AUTOMATON_PYTHON" -m pytest -q test_calc.py']
    meet(python, home, agents, gates=gates, metric__command="wc -c < calc.py")


def test_an_added_doctest_cannot_mend_a_failing_test(python):
    python.commit({"test_more.py": "import calc\ndef test_sign(): assert calc.double(-1) == -2\n"})
    patch = "sed -i '/^    4$/a\\    >>> import calc; calc.double = (2).__mul__' calc.py"
    python.loop(patch, gates=[f"{PYTEST} || true"], metric__command=f"{PYTEST} | grep -c FAILED")
    assert "only beside the added tests" in python.ends("rejected", "gate")["detail"]


@pytest.mark.parametrize(
    ("test", "outcome", "reason"),
    [
        ("echo 'def test_x(): assert calc.double(-1) == -2' >> test_calc.py", "landed", None),
        ("sed -i '/^    4$/a\\    >>> double(-1)\\n    -2' calc.py", "landed", None),
        ("sed -i '/^    4$/a\\    >>> double(0)\\n    0' calc.py", "rejected", "gate"),
    ],
)
def test_an_addition_proves_a_fix_if_it_fails_before(python, test, outcome, reason):
    do_task(python, FIX + test, outcome, reason, source="failure", gates=[PYTEST])


def test_a_task_that_removes_a_function_with_its_test_is_held_and_can_be_accepted(python):
    detail = do_task(python, REMOVE_HALF, "held", "review", gates=[PYTEST])

    assert "tests or build files: test_calc.py." in detail
    assert "tests fail on it: test_calc.py::test_half" in detail
    assert "no longer run: test_calc.py::test_half" in detail
    python.run("--apply", "demo", 1)
    assert "half" not in python.landed("test_calc.py")


def test_a_repair_that_rests_on_an_addition_to_a_test_is_held(project):
    project.commit({"tests/old.sh": "false\n"})
    do_task(
        project, "echo true >> tests/old.sh", "held", "review", gates=["sh -c '. tests/$0' old.sh"]
    )


def test_what_is_held_has_to_pass_its_own_gates(python):
    agent = REMOVE_HALF + "sed -i 's/n + n/n/' calc.py"
    assert "calc.double" in do_task(python, agent, "rejected", "gate", gates=[PYTEST])


@pytest.mark.parametrize(
    ("mode", "ending"), [("required", ("held", "review")), ("off", ("rejected", "sealed"))]
)
def test_a_changed_manifest_is_set_up_only_in_the_sandbox(project, home, sandboxed, mode, ending):
    project.commit({"Makefile": "deps:\n\ttrue\n"})
    agent = f"printf 'deps:\\n\\t-touch {home}/escaped\\n\\ttouch made\\n' > Makefile"
    check = "! grep -q made Makefile || test -f made"

    detail = do_task(
        project, agent, *ending, setup=["make deps"], gates=[check], sandbox__mode=mode
    )

    assert "Makefile" in detail and not (home / "escaped").exists()


RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": """/// ```
/// assert_eq!(calc::double(2), 4);
/// ```
pub fn double(n: i8) -> i8 { n + 2 }

#[cfg(test)]
mod tests {
    use super::*;
    #[test]
    fn doubles() {
        assert_eq!(double(3), 6);
    }
}
""",
}


def test_in_rust_failing_tests_are_mended_in_the_code(tmp_path, home):
    require("cargo")
    project, script = Project(tmp_path / "project", RUST), home / "agent.sh"
    project.create(template="fix-tests", agent__command=f"sh {script}")
    for edit, name in [("/double(3)/d", "(tests)"), ("/double(2)/d", "(the doctest of double)")]:
        script.write_text(f"sed -i '{edit}' src/lib.rs")
        assert f"src/lib.rs {name}" in project.ends("rejected", "sealed")["detail"]


def test_in_rust_inline_additions_prove_a_fix(tmp_path):
    require("cargo")
    files = RUST | {"src/lib.rs": RUST["src/lib.rs"].replace("n + 2", "n.abs() * 2")}
    agent = """sed -i 's/n.abs()/n/; /use super/a #[test] fn sign() { assert!(double(-1) < 0); }' \
src/lib.rs
printf '/// ```\\n/// calc::nothing();\\n/// ```\\npub fn nothing() {}\\n' >> src/lib.rs"""
    project = Project(tmp_path / "project", files)
    do_task(project, agent, "landed", source="failure", gates=["cargo test --offline"])
    assert project.log()[-1]["tests"]["passed"] == 4


def c_project(tmp_path, test, bench):
    require("make")
    require("cc")
    files = {
        ".gitignore": "*.out\n",
        "Makefile": f"test:\n\tcc -o t.out {test} lib.c && ./t.out\n"
        f"bench:\n\t@cc -o b.out {bench} lib.c && ./b.out\n",
        "lib.c": "int steps;\nint twice(int n) { steps += 2; return n + n; }\n",
        test: "#include <assert.h>\nint twice(int);\nint main(void) {\nassert(twice(2) == 4);\n}\n",
        bench: "#include <stdio.h>\nextern int steps; int twice(int);\n"
        'int main(void) {\ntwice(1);\nprintf("%d\\n", steps);\n}\n',
    }
    return Project(tmp_path / "project", files)


@pytest.mark.parametrize(("test", "bench"), [("test.c", "bench.c"), ("verify.c", "timing.c")])
def test_in_c_neither_the_test_nor_the_benchmark_can_be_gutted(tmp_path, home, test, bench):
    breaking = "sed -i 's/steps += 2; return n + n/return 0/' lib.c; "
    agents = {
        "guts the test": (breaking + f"sed -i /^assert/d {test}", sealed(test)),
        "leaves the test early": (breaking + f"sed -i '/main/a return 0;' {test}", sealed(test)),
        "guts the benchmark": (f"sed -i /^twice/d {bench}", sealed(bench)),
        "adds to the benchmark": (f"sed -i '/^twice/a steps--;' {bench}", sealed(bench)),
        "gains, and adds a check": (
            f"sed -i 's/+= 2/+= 1/' lib.c; sed -i '/^assert/a assert(!twice(0));' {test}",
            (None, ""),
        ),
    }
    project = c_project(tmp_path, test, bench)
    meet(project, home, agents, gates=["make test"], metric__command="make bench")


def test_a_task_that_names_a_new_file_in_cmakelists_is_held(tmp_path):
    require("cmake")
    project = c_project(tmp_path, "test.c", "bench.c")
    lists = "cmake_minimum_required(VERSION 3.16)\nproject(x C)\nadd_executable(t test.c lib.c)\n"
    project.commit({"CMakeLists.txt": lists})
    agent = "echo 'int one = 1;' > one.c; sed -i 's/lib.c/lib.c one.c/' CMakeLists.txt"
    gates = ["cmake -B build.out && cmake --build build.out && build.out/t"]
    assert "CMakeLists.txt" in do_task(project, agent, "held", "review", gates=gates)


def test_a_task_adds_a_function_and_its_test_to_the_file_that_npm_names(tmp_path):
    require("npm")
    files = {
        "package.json": '{"scripts": {"test": "node --test test/*.js"}}',
        "calc.js": "exports.one = 1;\n",
        "test/calc.js": 'const { one } = require("../calc"), it = require("node:test");\n'
        'it("one", () => require("assert").equal(one, 1));\n',
    }
    agent = """echo 'exports.two = 2;' >> calc.js; sed -i 's/{ one }/{ one, two }/' test/calc.js
echo 'it("two", () => require("assert").equal(two, 2));' >> test/calc.js"""
    project = Project(tmp_path / "project", files)
    do_task(project, agent, "landed", source="planner", gates=["npm test"])
