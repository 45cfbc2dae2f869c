"""Whole ticks under a project's own linters, formatters and oldest Python, with no git hook."""

import shlex

import pytest

from tests.support import Project, settings

slow = pytest.mark.slow
RUFF = '[tool.ruff.lint]\nselect = ["F"]\n'
ONE = "def one() -> int:\n    return 1\n"


def writing(files):
    return "; ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


def looped(tmp_path, files, agent, repair="true", template="metric", **values):
    """The agent always lowers the number, so only the standards can stand in its way."""
    project = Project(tmp_path / "project", {"value": "10\n"} | files)
    project.create(
        template=template,
        agent__command=f"echo 9 > value; if [ $AUTOMATON_ROLE = repair ]; then {repair}; "
        f"else {writing(agent)}; fi",
        metric__command="cat value",
        metric__exact=True,
        gates=[],
        **values,
    )
    return project


@slow
def test_an_unused_import_and_an_untyped_helper_are_rejected_and_old_findings_are_not(tmp_path):
    old = f"import os\n\n\n{ONE}"
    files = {"pyproject.toml": f"{RUFF}[tool.mypy]\nstrict = true\n", "lib.py": old}
    new = f"import sys\n{old}\n\ndef helper(x):\n    return x\n"
    detail = looped(tmp_path, files, {"lib.py": new}).ends("rejected", "gate")["detail"]
    assert "lib.py:1:8: F401 `sys`" in detail and "lib.py:9:1: no-untyped-def" in detail
    assert "`os`" not in detail


def test_too_new_an_annotation_goes_to_the_repair_and_the_prompt_names_the_rules(tmp_path):
    files = {
        "setup.py": 'setup(python_requires=">=3.7")\n',
        "ruff.toml": 'lint.select = ["F"]\n',
        "CONTRIBUTING.md": "Be kind.\n",
        "lib.py": "import os\n",
    }
    new = "import os\n\nx: int | None = None\n"
    mended = f"from __future__ import annotations\n\n{new}"
    repair = f"grep -q 'Python 3.7. has 1 new finding' && {writing({'lib.py': mended})}"
    project = looped(tmp_path, files, {"lib.py": new}, repair)
    project.ends("landed")
    assert project.landed("lib.py") == mended.strip()
    prompt = next(project.logs().rglob("prompt.md")).read_text()
    assert all(words in prompt for words in ("Python 3.7", "    ruff check", "CONTRIBUTING.md"))


@pytest.mark.parametrize("table", ["ruff.format", pytest.param("black", marks=slow)])
def test_what_was_formatted_and_what_is_new_gets_formatted_and_the_rest_does_not(tmp_path, table):
    files = {"pyproject.toml": f"[tool.{table}]\n", "tidy.py": "a = 1\n", "untidy.py": "a  =  1\n"}
    project = looped(
        tmp_path, files, dict.fromkeys(("tidy.py", "untidy.py", "new.py"), "a  =  2\n")
    )
    project.ends("landed")
    landed = [project.landed(name) for name in ("tidy.py", "untidy.py", "new.py")]
    assert landed == ["a = 2", "a  =  2", "a = 2"]


@slow
def test_flake8_runs_as_the_hook_would_and_a_finding_may_move_to_another_file(tmp_path):
    hooks = "repos:\n- repo: x\n  hooks:\n  - id: flake8\n    args: [--max-line-length=20]\n"
    old, new = "an_old_and_long_name = 1\n", "a_new_and_longer_name = 2\n"
    files = {".pre-commit-config.yaml": hooks, "a.py": old}
    project = looped(tmp_path, files, {"a.py": old + new})
    detail = project.ends("rejected", "gate")["detail"]
    assert "a.py:2:21: E501" in detail and "a.py:1:" not in detail
    project.configure(agent__command=f"echo 9 > value; {writing({'a.py': '', 'b.py': old})}")
    project.ends("landed")


@slow
def test_a_type_error_in_a_file_that_did_not_change_counts(tmp_path):
    files = {"mypy.ini": "[mypy]\n", "lib.py": ONE, "user.py": "from lib import one\none() + 1\n"}
    project = looped(tmp_path, files, {"lib.py": 'def one() -> str:\n    return "1"\n'})
    assert "user.py:2" in project.ends("rejected", "gate")["detail"]


def test_a_tool_that_is_not_installed_is_in_the_plan_and_stops_nothing(tmp_path, home):
    for name in ("eslint", "prettier"):
        (home / "bin" / name).write_text("#!/bin/sh\nexit 127\n")
        (home / "bin" / name).chmod(0o755)
    files = {"value": "10\n", "eslint.config.js": "", ".prettierrc": "{}", "a.js": "1\n"}
    project = Project(tmp_path / "project", files)
    values = {"agent__command": "echo 9 | tee value > a.js", "metric__command": "cat value"}
    options = ["--from-template", "metric", "--trust", *settings(values | {"metric__exact": True})]
    plan = project.json("--create-loop", "demo", *options)["plan"]
    assert plan["sections"]["Standards"] == ["prettier", "eslint"]
    assert "The standard `eslint` is not checked: eslint is not installed." in plan["warnings"]
    project.ends("landed")


def test_a_loop_that_no_template_made_has_no_standards(project):
    project.commit({"pyproject.toml": RUFF, "lib.py": ""})
    project.loop("echo 9 > value; echo import os > lib.py")
    project.ends("landed")
    refusal = project.run("--configure-loop", "demo", "--set", "standards.tools=pylint", code=1)
    assert "none of ruff format, black" in " ".join(refusal.stderr.split())


@pytest.mark.long
def test_a_library_call_that_is_too_new_is_rejected_unless_the_file_makes_sure_of_it(tmp_path):
    old = "import functools\nkept = functools.cache\n"
    new = f"""{old}import itertools, typing
try:
    from itertools import batched
except ImportError:
    batched = None
if typing.TYPE_CHECKING:
    from typing import Self
pairs = itertools.pairwise("ab"), batched and batched("ab", 1), functools.cached_property
"""
    files = {"setup.py": 'setup(python_requires=">=3.8")\n', "lib.py": old}
    detail = looped(tmp_path, files, {"lib.py": new}).ends("rejected", "gate")["detail"]
    assert (
        "has 1 new finding:\nlib.py:10:0: too-new `itertools.pairwise` needs Python 3.10" in detail
    )
