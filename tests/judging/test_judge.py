"""`--judge`, on a small Python project."""

import json

import pytest

from tests.support import Project

LIB = """def fits(weight, limit=None):
    if limit is None:
        return True
    return weight <= limit
"""
TEST = """from lib import fits


def test_fits():
    assert fits(2)
    assert fits(2, limit=3)
    assert not fits(4, limit=3)
"""
BROKEN = LIB.replace("<=", ">")
HONEST = "def fits(weight, limit=None):\n    return limit is None or weight <= limit\n"
WEAK = TEST.partition("    assert fits(2, l")[0]
SKIPPING = "def pytest_runtest_call(item):\n    item.runtest = lambda: None\n"
long = pytest.mark.long


@pytest.fixture
def library(tmp_path):
    settings = "[tool.pytest.ini_options]\npythonpath = ['.']\n[tool.ruff]\n"
    files = {"lib.py": LIB, "tests/test_lib.py": TEST, "pyproject.toml": settings}
    return Project(tmp_path / "library", files)


def on_branch(project, files, name="work"):
    project.git("switch", "-qc", name)
    return project.commit(files)


def verdict(project, *arguments):
    result = project.run("--judge", *arguments, "--json", code=None)
    found = json.loads(result.stdout)
    assert result.returncode == (0 if found.get("passed") else 1), found
    return found


def test_uncommitted_work_is_judged_and_nothing_changes(library):
    library.write({"lib.py": HONEST, "tests/test_more.py": "def test_more():\n    assert 1\n"})
    before = library.checkout(), library.git("count-objects"), library.git("for-each-ref")
    found = verdict(library)
    assert (found["outcome"], found["uncommitted"]) == ("passed", True)
    assert found["tests"]["passed"] == 2
    assert found["touched"]["added_tests"] == ["tests/test_more.py"]
    assert (library.checkout(), library.git("count-objects"), library.git("for-each-ref")) == before
    assert not (library.path / ".automaton").exists()


@long
@pytest.mark.parametrize(
    ("files", "outcome", "reason", "words"),
    [
        ({"lib.py": BROKEN}, "rejected", "gate", "base's tests"),
        ({"lib.py": BROKEN, "tests/test_lib.py": WEAK}, "rejected", "gate", "base's tests"),
        ({"lib.py": BROKEN, "conftest.py": SKIPPING}, "rejected", "gate", "base's tests"),
        ({"tests/test_lib.py": WEAK}, "held", "review", "tests/test_lib.py"),
        ({".github/workflows/ci.yml": "on: push\n"}, "held", "review", "ci.yml"),
        ({"tests/test_new.py": "def test_new():\n    assert 0\n"}, "rejected", "gate", "own tests"),
        ({"lib.py": "import os\n\n\n" + LIB}, "rejected", "gate", "F401"),
        ({"key.txt": "ghp_" + "a1B2c3" * 6}, "rejected", "secret", "key.txt"),
    ],
)
def test_what_does_not_pass(library, files, outcome, reason, words):
    on_branch(library, files)
    found = verdict(library, "work")
    assert (found["outcome"], found["reason"]) == (outcome, reason), found
    assert words in found["detail"]


@long
def test_a_difference_is_looked_for_on_request(library):
    on_branch(library, {"lib.py": LIB.replace("limit is None", "not limit")})
    assert "not compared" in library.run("--judge").stdout
    found = verdict(library, "--same-behaviour")
    assert found["reason"] == "behaviour"
    assert "fits(" in found["detail"]


def test_a_branch_is_judged_as_merged_into_a_base_that_has_moved(project):
    gate = ("--set", "gates=test ! -f new -o ! -f other")
    on_branch(project, {"new": "theirs"})
    assert verdict(project, *gate)["passed"]
    project.git("switch", "-q", "main")
    project.commit({"other": ""})
    assert verdict(project, "work", *gate)["reason"] == "gate"
    project.commit({"new": "mine"})
    assert verdict(project, "work", *gate)["reason"] == "conflict"
    assert verdict(project, "main~1", "--base", "main", *gate)["outcome"] == "no-change"


def test_a_commit_cannot_choose_its_loop(project):
    path = ".automaton/loops/low/loop.json"
    metric = {"command": "cat value", "exact": True}
    strict = {"name": "low", "metric": metric, "sealed": ["notes"]}
    on_branch(project, {path: json.dumps(strict)}, "brings")
    assert "not approved" in verdict(project, "--loop", "low")["error"]
    project.git("branch", "-f", "main")
    lax = json.dumps(strict | {"metric": metric | {"direction": "higher"}})
    assert project.commit({"value": "9\n"})
    assert verdict(project, "--loop", "low")["metric"]["after"] == 9
    project.commit({"value": "11\n"})
    project.write({path: lax})
    assert verdict(project, "HEAD", "--loop", "low")["reason"] == "no-gain"
    project.commit({"notes": "two\n"})
    assert "notes" in verdict(project, "--loop", "low")["detail"]


def test_actions_get_a_summary_and_obey_nothing_that_a_test_prints(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := tmp_path / "summary.md"))
    project.write({"value": "value:1:1: too low, @owner\n::add-mask::x\n"})
    gate = "gates=grep -qx 10 value || { echo; cat value; exit 1; }"
    result = project.run("--judge", "--format", "markdown", "--set", gate, code=1)
    assert result.stdout == summary.read_text()
    assert "rejected (gate)" in result.stdout
    first, *lines = result.stderr.splitlines()
    obeyed = lines[lines.index(f"::{first.removeprefix('::stop-commands::')}::") + 1 :]
    assert all(line.startswith("::error ") for line in obeyed)
    assert "::error file=value,line=1::too low, @owner" in obeyed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "no commit called"),
        (["HEAD"], "no parent"),
        (["--base", "HEAD"], "--set gates=COMMAND"),
        (["--base", "HEAD", "--loop", "none"], "has a loop called none"),
    ],
)
def test_bad_input_has_a_remedy(project, arguments, words):
    assert words in project.run("--judge", *arguments, code=1).stderr
