import os
import subprocess
import sys
import sysconfig

import pytest

from automaton.checks.baseline.establishing import rehearse
from automaton.languages.python_environments import environment_elsewhere
from tests.confinement import context_for
from tests.languages.trials import Trial, found_for
from tests.support import Project, require, settings

CASE = """import unittest, lib
class T(unittest.TestCase):
    def test_one(self): self.assertEqual(lib.A, 1)
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n): self.assertTrue(lib.B)
    def test_nested(self):
        unittest.TextTestRunner().run(unittest.FunctionTestCase(int))
    @unittest.skip("later")
    def test_later(self): pass
"""
LIB = "A = B = 1\n"
NEEDS_SIX = {
    "lib.py": LIB,
    "tests/test_a.py": "import lib, six\ndef test_a(): assert lib.A == 1\n",
    ".gitignore": ".venv\n.pdm-python\n*.lock\n",
}
PYPROJECT = """[project]
name = "demo"
version = "1"
requires-python = ">=3.11"
dependencies = ["pytest", "six"]
[tool.poetry]
package-mode = false
[tool.hatch.envs.default]
skip-install = true
dependencies = ["pytest", "six"]
"""
EXTENSION = """#include <Python.h>
static PyObject *one(PyObject *self, PyObject *none) { return PyLong_FromLong(1); }
static PyMethodDef methods[] = {{"one", one, METH_NOARGS}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fast", 0, -1, methods};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&module); }
"""


def bare_environment(folder):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)


def sh(project, command):
    subprocess.run(command, shell=True, cwd=project.path, check=True)


def plan(project, **values):
    words = ["--create-loop", "demo", "--from-template", "tasks", "--trust", "--skip-checks"]
    return " ".join(project.run(*words, *settings(values)).stdout.split())


def test_unittest_is_found_and_read_by_name(project):
    project.commit({"lib.py": LIB, "tests/test_a.py": CASE, ".gitignore": ".venv\n"})
    bare_environment(project.path / ".venv")
    trial = Trial(project)
    assert trial.keys["gates"] == ["python -m unittest discover -s tests"]
    assert trial.passed == {f"test_a.T::test_{name}" for name in ("one", "parts", "nested")}
    assert (trial.before.tests.passed, trial.before.tests.skipped) == (3, 1)
    assert trial.blames({"lib.py": "A, B = 1, 0\n"}) == {"test_a.T::test_parts"}
    assert "did not report" in trial.judge({"lib.py": "import os; os._exit(0)"}).failure
    assert trial.judge({"lib.py": "A = B = 0\n"}, may_stop=True).blamed == ["0 test_a.T::test_one"]


def test_unittest_that_ignores_the_source_is_noticed_where_imports_are_traced(project):
    test = "import unittest\nclass T(unittest.TestCase):\n def test(self): pass\n"
    project.commit({"test_a.py": test, "lib.py": LIB})
    context = context_for(project, "Landlock", gates=[f"{sys.executable} -m unittest"])
    (warning,) = rehearse(context, context.repo.tip("main")).warnings
    assert "did not notice" in warning


def test_the_environments_own_sitecustomize_still_loads(project):
    test = "import unittest, os\nclass T(unittest.TestCase):\n def test(self): os.environ['OWN']\n"
    project.commit({"test_a.py": test, ".gitignore": ".venv\n"})
    bare_environment(project.path / ".venv")
    next(project.path.glob(".venv/lib/*/site-packages")).joinpath("sitecustomize.py").write_text(
        "import os; os.environ['OWN'] = '1'"
    )
    assert Trial(project).passed == {"test_a.T::test"}


@pytest.mark.parametrize(
    ("files", "gate"),
    [
        ({"manage.py": "import django"}, "python manage.py test"),
        ({"tests/runtests.py": "import django"}, "python tests/runtests.py"),
        ({"manage.py": "import django", "pytest.ini": ""}, "python -m pytest -q"),
        ({"manage.py": "import django", ".pytest.ini": "[pytest]"}, "python -m pytest -q"),
        ({"manage.py": "import flask", "tests/__init__.py": ""}, "python -m unittest"),
        ({"tests/test_b.py": "def test_b(): pass"}, "python -m pytest -q"),
        ({"other/test_b.py": CASE}, "python -m pytest -q"),
    ],
)
def test_the_runner_follows_from_the_projects_files(project, files, gate):
    project.commit({"tests/test_a.py": CASE, ".venv/pyvenv.cfg": ""} | files)
    assert found_for(project)["gates"] == [gate]


def test_the_plan_says_when_the_tests_get_automatons_python(project, home):
    project.commit(NEEDS_SIX)
    project.write({"poetry.lock": ""})
    (home / "bin/python3").write_text("#!/bin/sh\nexit 1\n")
    (home / "bin/python3").chmod(0o755)
    said = plan(project)
    assert "Python Automaton's own" in said
    assert "run `poetry install`" in said


def test_an_environment_elsewhere_gives_way_to_one_that_is_active(project, home, monkeypatch):
    bare_environment(home / "kept")
    project.write({".pdm-python": str(home / "kept/bin/python")})
    monkeypatch.setenv("CONDA_PREFIX", str(home / "miniconda"))
    assert environment_elsewhere(project.path) == home / "kept"
    monkeypatch.setenv("CONDA_PREFIX", str(home / "miniconda/envs/mine"))
    assert environment_elsewhere(project.path) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    "install",
    [
        "poetry run pip install -q pytest six",
        "pdm config venv.in_project false && pdm venv create --with-pip && pdm use -f "
        "$HOME/.local/share/pdm/venvs/*/bin/python && pdm run python -m pip install -q pytest six",
        "hatch env create",
        "uv sync",
    ],
    ids=lambda install: install.split()[0],
)
def test_a_managers_environment_elsewhere_runs_the_tests(
    project, home, monkeypatch, python_managers, install
):
    project.commit(NEEDS_SIX | {"pyproject.toml": PYPROJECT})
    if install == "uv sync":
        monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(home / "environment"))
    sh(project, f"PATH=$PATH:{python_managers}; {install}")
    assert f"Python the environment {home}" in plan(project)
    for sandbox in ("bubblewrap", "Landlock"):
        trial = Trial(project, sandbox)
        assert trial.blames({"lib.py": "A = 2\n"}) == {"tests/test_a.py::test_a"}


@pytest.mark.slow
def test_uv_run_leaves_the_lent_environment_alone(project, python_managers):
    project.commit(NEEDS_SIX | {"pyproject.toml": PYPROJECT})
    sh(project, f"{python_managers}/uv sync")
    trial = Trial(project, gates=[f"{python_managers}/uv run pytest -q -o pythonpath=."])
    assert trial.passed == {"tests/test_a.py::test_a"}


@pytest.mark.slow
def test_a_conda_environment_that_is_not_active_runs_the_tests(project, home, monkeypatch):
    require("micromamba")
    declared = "name: demo\nchannels: [conda-forge]\ndependencies: [python=3.12, pytest, six]\n"
    project.commit(NEEDS_SIX | {"environment.yml": declared})
    sh(project, f"micromamba create -qy -r {home}/mamba -f environment.yml")
    assert f"Python the environment {home}/mamba/envs/demo" in plan(project)
    assert Trial(project).blames({"lib.py": "A = 2\n"}) == {"tests/test_a.py::test_a"}


@pytest.mark.slow
@pytest.mark.parametrize("script", ["manage.py", "runtests.py"])
def test_djangos_tests_are_read_by_name(project, script):
    words = {"manage.py": "sys.argv", "runtests.py": "['', 'test', '--parallel', '2']"}[script]
    start = f"""import os, sys
from django.core.management import execute_from_command_line
os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
execute_from_command_line({words})
"""
    case = "class {0}(TestCase):\n    def test(self): self.assertEqual(lib.{0}, 1)\n"
    tests = "import lib\nfrom django.test import TestCase\n" + case.format("A") + case.format("B")
    database = 'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n'
    files = {"settings.py": database, "tests.py": tests, "lib.py": LIB, ".gitignore": ".venv\n"}
    project.commit(files | {script: start})
    sh(project, f"{sys.executable} -m venv .venv && .venv/bin/pip install -q django tblib")
    trial = Trial(project)
    assert trial.passed == {"tests.A::test", "tests.B::test"}
    assert trial.blames({"lib.py": "A, B = 1, 2\n"}) == {"tests.B::test"}


@pytest.fixture
def extended(tmp_path):
    """A project whose user has built its extension in place."""
    require("gcc")
    test = "import unittest, lib.fast\nclass T(unittest.TestCase):\n"
    files = {
        "setup.py": "from setuptools import *\nsetup(name='lib', packages=['lib'], "
        "ext_modules=[Extension('lib.fast', ['lib/fast.c'])])\n",
        "lib/__init__.py": "",
        "lib/fast.c": EXTENSION,
        "test_a.py": f"{test}    def test(self): self.assertEqual(lib.fast.one(), 1)\n",
        ".gitignore": ".venv\n*.so\nbuild\n",
        "value": "10\n",
    }
    project = Project(tmp_path / "extended", files)
    bare_environment(project.path / ".venv")
    sh(project, f"gcc -shared -fPIC -I{sysconfig.get_path('include')} lib/fast.c -o lib/fast.so")
    return project


@pytest.mark.slow
def test_an_extension_is_built_from_each_candidates_source(extended, monkeypatch):
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}")
    found = found_for(extended)
    assert "copy" not in found
    lower = "echo 9 > value; sed -i"
    extended.loop(f"{lower} 's/Long(1)/Long(2)/' lib/fast.c", **found)
    assert "2 != 1" in extended.ends("rejected", "gate")["detail"]
    extended.configure(agent__command=f"{lower} 's/Long(1)/Long(/' lib/fast.c")
    assert "build_ext" in extended.ends("rejected", "gate")["detail"]
    extended.configure(agent__command=f"{lower} 's/Long(1)/Long(2 - 1)/' lib/fast.c")
    extended.ends("landed")


def test_a_copied_extension_is_not_tested_for_changed_source(extended):
    keys = {"gates": ["python -m unittest"], "copy": ["/lib/fast.so"]}
    extended.loop("echo 9 > value; echo broken > lib/fast.c", **keys)
    assert "No module named 'lib.fast'" in extended.ends("rejected", "gate")["detail"]
    extended.configure(agent__command="echo 9 > value")
    extended.ends("landed")
