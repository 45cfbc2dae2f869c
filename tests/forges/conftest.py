import os

import pytest

from automaton.forges.delivery import deliver
from automaton.loops.loop_json import load_definition
from automaton.system.scope import Scope


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def delivered():
    """Deliver as the end of a tick does, and return what was said meanwhile."""

    def run(story):
        said = []
        deliver(story.loop, load_definition(story.loop), Scope(story.loop.private), said.append)
        return "\n".join(said)

    return run


@pytest.fixture
def remote(project, tmp_path):
    path = tmp_path / "remote.git"
    project.git("clone", "-q", "--bare", ".", path)
    project.git("remote", "add", "origin", path)
    return path
