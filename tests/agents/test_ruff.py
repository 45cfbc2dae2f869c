import pytest

from tests.support import Project

ELSE = "def f(x):\n    if x:\n        return 1\n    else:\n        return 2\n"
RAISE = "def g():\n    raise ValueError()\n"
TEST = "from a import f\n\n\ndef test_f():\n    assert f(0) == 2\n"
PYTEST = '"$AUTOMATON_PYTHON" -m pytest -q'
COUNT = '"$AUTOMATON_PYTHON" -m ruff check --no-fix -q --output-format concise --select {} .'


@pytest.fixture
def linted(tmp_path):
    def make(files, **values):
        project = Project(tmp_path / "project", files)
        project.create(template="style", **values)
        return project

    return make


def test_one_rule_lands_in_each_iteration_and_then_the_loop_idles(linted):
    files = {"a.py": ELSE, "b.py": ELSE, "c.py": RAISE, "tests/test_a.py": f"{TEST}\n\n{ELSE}"}
    project = linted(files, gates=[PYTEST], same_behaviour__enabled=False)

    first = project.ends("landed")
    assert (first["files"], first["cost"]) == (["a.py", "b.py"], {"usd": 0, "tokens": 0})
    assert (
        project.git("log", "-1", "--format=%s", first["commit"])
        == "Drop else after return (RET505)"
    )
    assert project.ends("landed")["files"] == ["c.py"]
    assert "ruff has no safe fix left" in project.run("--tick", "demo").stdout
    assert project.log()[-1]["outcome"] == "no-change"
    assert "agent.name=NAME" in project.ends("skipped", "nothing-to-do")["detail"]


def test_a_rejected_rule_is_not_tried_again(linted):
    project = linted(
        {"a.py": ELSE + ELSE.replace("f(", "h("), "c.py": RAISE},
        gates=["test $(grep -c else a.py) = 2"],
    )
    assert project.ends("rejected", "gate")["approach"] == "RET505"
    assert project.ends("landed")["approach"] == "RSE102"
    project.ends("no-change")


def test_the_projects_settings_hold_and_counting_changes_no_file(linted):
    settings = '[tool.ruff]\nfix = true\nexclude = ["vendor"]\nlint.ignore = ["RSE"]\n'
    project = linted({"pyproject.toml": settings, "a.py": ELSE, "c.py": RAISE, "vendor/v.py": ELSE})
    record = project.ends("landed")
    assert (record["files"], record["metric"]["before"]) == (["a.py"], 1)
    project.ends("skipped", "nothing-to-do")


def test_a_formatted_file_stays_formatted_and_another_is_left_as_it_is(linted):
    call = "max(" + ", ".join(["x"] * 24) + ")"
    wrapped = f"max(\n            {call[4:-1]}\n        )"
    project = linted({"a.py": ELSE.replace("2", wrapped), "b.py": "y  =  'one'\n" + ELSE})
    project.ends("landed")
    assert project.landed("a.py").endswith(f"    return {call}")
    assert project.landed("b.py").startswith("y  =  'one'\n")


def test_a_fix_that_needs_an_undeclared_package_is_not_made(linted):
    source = "class A:\n    def __enter__(self) -> 'A':\n        return self\n"
    stub = "from typing import Any\n\nclass A:\n    def __iter__(self) -> Any: ...\n"
    files = {"a.py": source, "a.pyi": stub + "\nAlias = list[int] | None\n"}
    old = '[project]\nname = "a"\nrequires-python = ">=3.9"\n'
    project = linted(files | {"pyproject.toml": old}, metric__command=COUNT.format("PYI026"))
    assert project.ends("no-change")["cost"]["usd"] == 0


def test_the_oldest_python_of_setup_cfg_is_respected(linted):
    files = {
        "setup.cfg": "[options]\npython_requires = >=3.8\n",
        "a.py": "from typing import List\n\nx: List[int] = []\n",
    }
    linted(files, metric__command=COUNT.format("UP006")).ends("no-change")


def test_a_stored_loop_keeps_the_rules_of_its_own_ruff_command(tmp_path):
    project = Project(tmp_path / "project", {"a.py": ELSE, "b.py": 'DIGIT = "\\d"\n'})
    metric = {"command": COUNT.format("RET505"), "read": "count", "exit_codes": [0, 1]}
    project.create(agent__name="ruff", metric=metric)
    assert project.ends("landed")["files"] == ["a.py"]


def test_a_missing_counting_tool_is_an_error_and_no_perfect_score(linted):
    project = linted({"a.py": ELSE}, metric__command='"$AUTOMATON_PYTHON" -m not_installed')
    assert "No module named" in project.ends("failed", "baseline")["detail"]
