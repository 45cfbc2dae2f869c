"""Real toolchains, each installed once for all the tests that need it."""

import os
import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def python_managers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("managers")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [folder / "bin/pip", "install", "-q", "--no-compile", "poetry", "pdm", "hatch", "uv"]
    subprocess.run(install, check=True)
    return folder / "bin"


@pytest.fixture(scope="session")
def _node_packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    packages = ["jest@29", "vitest@3", "mocha@11", "pnpm@10", "yarn@1", "typescript@5"]
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, *packages], check=True)
    return folder / "node_modules"


@pytest.fixture
def node_packages(_node_packages, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{_node_packages / '.bin'}")
    return _node_packages
