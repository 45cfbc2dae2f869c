"""A loop for one folder of a monorepo."""

import json
import subprocess
import sys

import pytest

from tests.confinement import use_sandbox
from tests.support import DECREMENT, Project, automaton, settings

ELSE = "def f(x):\n    if x:\n        return 1\n    else:\n        return 2\n"
FILES = {
    "pyproject.toml": "",
    "docs/index.md": "",
    "libs/shared.py": ELSE,
    "apps/web/test_web.py": "def test_web():\n    assert False\n",
    "apps/api/pyproject.toml": "",
    "apps/api/api.py": f"def g(d):\n    for k, v in d.items():\n        return k, d[k]\n\n\n{ELSE}",
    "apps/api/tests/test_api.py": "import api\ndef test_f():\n    assert api.g({1: api.f(0)})\n",
    "apps/api/value": "10\n",
    "apps/api/measure.sh": "cat value > result\n",
}


@pytest.fixture
def monorepo(tmp_path):
    return Project(tmp_path / "project", FILES)


def create(project, folder, *words, **values):
    words = ("--create-loop", "demo", "--trust", *words, *settings(values))
    plan = automaton(*words, cwd=project.path / folder).stdout
    return json.loads((project.folder() / "loop.json").read_text()), plan


@pytest.mark.parametrize(
    ("folder", "directory"),
    [("apps/api", "apps/api"), ("apps/api/tests", "apps/api"), ("docs", None)],
)
def test_it_is_the_package_in_which_the_loop_is_created(monorepo, folder, directory):
    assert create(monorepo, folder, "--skip-checks")[0].get("directory") == directory


@pytest.mark.long
def test_a_template_finds_that_folders_tests_and_changes_only_that_folder(monorepo):
    _, plan = create(
        monorepo, "apps/api", "--from-template", "style", same_behaviour__max_seconds=1
    )
    assert "1 passed" in plan and "apps/api/" in plan
    record = monorepo.ends("landed")
    assert record["files"] == ["apps/api/api.py"] and not record["behaviour"]["unchecked"]


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_commands_run_there_with_its_own_environment(monorepo, sandbox):
    venv = monorepo.path / "apps/api/.venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    (venv / ".gitignore").write_text("*\n")
    gate = "python -c 'import sys; assert sys.prefix.endswith(\"apps/api/.venv\")'"
    metric = {"command": "sh measure.sh", "file": "result", "exact": True}
    values = {"gates": [gate], "metric": metric, "sandbox__mode": use_sandbox(sandbox)}
    create(monorepo, "apps/api", "--skip-checks", agent__command=DECREMENT, **values)
    assert monorepo.ends("landed")["files"] == ["apps/api/value"]


@pytest.mark.parametrize(
    ("work", "allow", "ending"),
    [
        ("touch ../../libs/new", [], ("rejected", "out-of-scope")),
        ("touch ../../libs/new", ["value", "new"], ("rejected", "out-of-scope")),
        ("touch ../../libs/new", ["value", "/libs/"], ("landed", None)),
        ("echo 'echo 0 > result' > measure.sh", [], ("rejected", "sealed")),
    ],
)
def test_what_may_change(monorepo, work, allow, ending):
    metric = {"command": "sh measure.sh", "file": "result", "exact": True}
    values = {"agent__command": f"{DECREMENT}; {work}", "metric": metric, "allow": allow}
    create(monorepo, "apps/api", "--skip-checks", **values)
    monorepo.ends(*ending)


@pytest.mark.parametrize(("name", "words"), [("../x", "inside the project"), ("app", "no folder")])
def test_a_folder_that_is_none_of_the_projects_is_refused(monorepo, name, words):
    refused = monorepo.run("--create-loop", "demo", "--set", f"directory={name}", code=1)
    assert words in refused.stderr and not monorepo.folder().exists()
