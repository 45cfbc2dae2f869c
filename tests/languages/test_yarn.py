"""Yarn 1 is kept from the hidden `.npmrc` above a workspace, and later ones get their packages."""

import json
import os
import subprocess

import pytest

from automaton.languages.node import Node
from automaton.languages.protocol import Place
from tests.languages.trials import found_for
from tests.support import require


@pytest.mark.parametrize(
    ("names", "lent", "is_mounted", "expected"),
    [
        (["yarn.lock"], ["node_modules"], False, True),
        (["yarn.lock"], ["node_modules"], True, False),
        (["yarn.lock"], [], False, False),
        (["yarn.lock", ".yarnrc.yml"], ["node_modules"], False, False),
    ],
)
def test_who_gets_settings_of_automatons(tmp_path, names, lent, is_mounted, expected):
    for name in names:
        (tmp_path / name).touch()
    project, variables = tmp_path / "project", {}
    Node().activate(Place(project, tmp_path, project if is_mounted else tmp_path, lent), variables)
    assert ("YARN_CONFIG" in variables) == expected


MODERN = "# Made by yarn.\n\n__metadata:\n  version: 8\n"


@pytest.mark.parametrize(
    ("lock", "settings", "is_installed"),
    [
        (MODERN, "", True),
        (MODERN, "nodeLinker: pnp\n", True),
        (MODERN, 'nodeLinker: "node-modules"\r\n', False),
        ("# yarn lockfile v1\n", "", False),
    ],
)
def test_only_plug_n_play_gets_a_setup(project, lock, settings, is_installed):
    project.commit({"package.json": "{}", "yarn.lock": lock, ".yarnrc.yml": settings})
    assert ("setup" in found_for(project)) == is_installed


@pytest.mark.slow
def test_lint_lands_under_plug_n_play(project, tmp_path, monkeypatch):
    require("npm")
    subprocess.run(["npm", "i", "-s", "--prefix", tmp_path, "@yarnpkg/cli-dist@4"], check=True)
    monkeypatch.setenv("PATH", f"{tmp_path}/node_modules/.bin{os.pathsep}{os.environ['PATH']}")
    manifest = {"scripts": {"test": "mocha"}, "devDependencies": {"eslint": "9", "mocha": "11"}}
    files = {
        "package.json": json.dumps(manifest, indent=2),
        "yarn.lock": "",
        ".gitignore": ".pnp.*\n.yarn\n",
        "eslint.config.mjs": 'export default [{ rules: { "prefer-const": "error" } }];\n',
        "lib.js": "let one = 1;\nmodule.exports = one;\n",
        "test/a.js": 'it("is one", () => require("assert").equal(require("../lib.js"), 1));\n',
    }
    project.write(files)
    registry = subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip()
    variables = os.environ | {"YARN_NPM_REGISTRY_SERVER": registry, "CI": ""}
    subprocess.run(["yarn", "install"], cwd=project.path, env=variables, check=True)
    project.commit({})
    project.create(template="lint", same_behaviour__enabled=False)
    record = project.ends("landed")
    assert (record["files"], record["tests"]["passed"], record["warnings"]) == (["lib.js"], 1, [])
