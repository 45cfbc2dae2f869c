import subprocess
import sys

import pytest

from automaton.languages import find_test_command
from automaton.loops.templates import files_to_copy, source_of
from automaton.system.git.project import Project

NPM_DEFAULT = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'


def found(project, files):
    project.commit(files)
    return find_test_command(source_of(Project.containing(project.path), "HEAD"))


@pytest.mark.quick
@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package.json": '{"scripts": {"test": "node --test"}}'}, "npm test"),
        ({"package.json": '\ufeff{"scripts": {"test": "jest"}}\r\n'}, "npm test"),
        ({"package.json": NPM_DEFAULT}, None),
        ({"package.json": "{broken", "Makefile": "all:\ncheck: all\n"}, "make check"),
        ({"Makefile": "build:\r\ntest: build\r\n"}, "make test"),
        ({"GNUmakefile": "check:\ntest:\n"}, "make test"),
        ({"Makefile": "test := 1\nlatest:\n"}, None),
        ({"Cargo.toml": "", "tests/test_cli.py": ""}, "cargo test --offline"),
        ({"go.mod": "", "Makefile": "test:\n"}, "go test ./..."),
        ({"tests/test_a.py": "", ".venv/pyvenv.cfg": ""}, "python -m pytest -q"),
        (
            {"pyproject.toml": "", "Cargo.toml": "", "test_a.py": "", ".venv/pyvenv.cfg": ""},
            "python -m pytest -q",
        ),
        ({"go.work": "go 1.22\nuse .\nuse ./tools\n"}, "go test ./... ./tools/..."),
        ({"CMakeLists.txt": "project(a)\n# enable_testing()\n"}, None),
        ({"lib.py": ""}, None),
    ],
)
def test_the_test_command_follows_from_the_projects_files(project, files, command):
    assert found(project, files) == command


@pytest.mark.parametrize(
    ("source", "test"), [("src/lib/__init__.py", "tests/test_lib.py"), ("lib.py", "tests.py")]
)
def test_the_pytest_command_works_where_nothing_is_installed(project, source, test):
    command = found(project, {source: "A = 1\n", test: "import lib\ndef test_a(): assert lib.A\n"})
    run = ["env", f"AUTOMATON_PYTHON={sys.executable}", "sh", "-c", command]
    assert (
        "1 passed" in subprocess.run(run, cwd=project.path, capture_output=True, text=True).stdout
    )


@pytest.mark.quick
def test_the_release_that_gradles_wrapper_has_fetched_is_the_one_to_run(project, home):
    for version in ("8.1", "8.10"):
        program = home / f".gradle/wrapper/dists/gradle-{version}-bin/x/gradle-{version}/bin/gradle"
        program.parent.mkdir(parents=True)
        program.touch()
    wrapper = {"gradle/wrapper/gradle-wrapper.properties": "distributionUrl=a/gradle-8.10-bin.zip"}
    assert f" {program} --offline" in found(project, {"build.gradle": ""} | wrapper)


@pytest.mark.quick
def test_ignored_source_is_suggested_for_copying_and_litter_is_not(project):
    project.commit({"lib/a.py": "", ".gitignore": "_version.py\n*.pyc\n*.key\n"})
    project.write({"lib/_version.py": "", "lib/a.pyc": "", "lib/own.key": ""})
    assert files_to_copy(Project.containing(project.path), "HEAD") == ["/lib/_version.py"]
