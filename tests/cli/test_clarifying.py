import json
import os
import shutil
import subprocess

import pytest

from automaton.cli.clarifying import clarify
from automaton.system.git.project import Project as Repository
from tests.support import AUTOMATON, ROOT, Project


@pytest.fixture
def shipping(tmp_path):
    shutil.copytree(ROOT / "templates/tour", tmp_path / "shipping")
    return Project(tmp_path / "shipping", {})


@pytest.mark.parametrize(
    ("goal", "template"),
    [
        ("Get rid of the lint warnings", "lint"),
        ("add more unit tests", "coverage"),
        ("fix the failing tests", "fix-tests"),
        ("make parsing faster", None),
        ("lower the time complexity of the search", None),
        ("improve the accuracy of our linter", None),
        ("fewer wrong prices", None),
    ],
)
def test_a_clear_goal_gets_its_template_and_no_question(shipping, goal, template):
    words, found = clarify(goal, Repository.containing(shipping.path), shipping.path, questions=3)
    assert (found and found.name) == template
    assert words.startswith(goal)


def at_a_terminal(project, answers, *options):
    keyboard, terminal = os.openpty()
    os.write(keyboard, answers.encode())
    argv = [*AUTOMATON, "--create-loop", "demo", "--goal", "make it better", *options]
    streams = {"stdin": terminal, "stderr": terminal, "stdout": subprocess.DEVNULL}
    try:
        return subprocess.run(argv, cwd=project.path, timeout=120, **streams).returncode
    finally:
        os.close(keyboard)
        os.close(terminal)


@pytest.mark.long
def test_an_unclear_goal_is_settled_by_one_choice_or_three_answers(shipping, tmp_path):
    assert at_a_terminal(shipping, "lint\n", "--trust", "--skip-checks") == 0
    assert json.loads((shipping.folder() / "loop.json").read_text())["agent"]["name"] == "ruff"

    shipping.run("--delete-loop", "demo")
    (told := tmp_path / "told").mkdir()
    agent = (f"--set=agent.command=cat > {told}/prompt; exit 1", f"--set=sandbox.writable={told}")
    assert at_a_terminal(shipping, "other\npeak memory, lower\nprice()\n", *agent) == 1
    prompt = (told / "prompt").read_text()
    assert "make it better\nMeasure: peak memory, lower\nFor: price()\n\n" in prompt
