"""A baseline that fails for want of a package, or of a place to write, is told so."""

import pytest

from tests.languages.samples import RUST
from tests.support import require


def problem_of(project, *settings):
    options = ["--from-template", "tasks", "--trust", "--set", "agent.command=true", *settings]
    return project.json("--create-loop", "demo", *options, code=0)["plan"]["rehearsal"]["problem"]


def test_a_plugin_of_pytest_that_is_not_installed(project):
    project.commit({"pytest.ini": "[pytest]\naddopts = --absent=1\n"})
    gate = 'gates="$AUTOMATON_PYTHON" -m pytest'
    assert "the plugin that knows --absent." in problem_of(project, "--set", gate)


@pytest.mark.long
def test_a_crate_that_was_never_downloaded(tmp_path):
    project = RUST.project(tmp_path)
    project.commit({"Cargo.toml": RUST.files["Cargo.toml"] + '[dependencies]\nabsent = "1"\n'})
    assert "Run the tests once yourself." in problem_of(project)


@pytest.mark.long
def test_a_runner_that_writes_among_the_lent_packages(project, sandboxed):
    require("node")
    project.commit({"package.json": "{}", ".gitignore": "node_modules\n"})
    project.write({"node_modules/runner/index.js": 'fs.writeFileSync(`${__dirname}/notes`, "")'})
    gate = """gates=node -e 'require("runner")'"""
    assert "writes in your node_modules" in problem_of(project, "--set", gate)
