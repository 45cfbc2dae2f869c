"""Every test gets a scratch home, and cannot reach a real scheduler, agent or key by accident."""

import os
import re
import signal
import sys

import pytest

from automaton.system.sandbox.bubblewrap import Bubblewrap
from automaton.system.secrets import is_secret_name
from tests.support import Project, unavailable

_FOREIGN = re.compile(
    r"(AUTOMATON|XDG|GIT(?!_SSL)|GH|ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE|PI)_?.*"
    r"|PYTEST_ADDOPTS|VIRTUAL_ENV|PYTHONDONTWRITEBYTECODE|DBUS_SESSION_BUS_ADDRESS|COLUMNS|LINES"
)
_KEPT = re.compile(r"PIP_.*|GIT_SSL.*")
_OUT_OF_REACH = """
    systemctl launchctl schtasks loginctl claude codex pi opencode gemini qwen gh
""".split()
_CRONTAB = """#!/bin/sh
table="$HOME/crontab"
[ "$1" = -l ] || exec cat >"$table"
[ -f "$table" ] && exec cat "$table"
echo "no crontab for you" >&2
exit 1
"""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only the tests marked quick")
    parser.addoption("--long", action="store_true", help="only the tests marked long")
    parser.addoption("--slow", action="store_true", help="also the tests marked long or slow")


def pytest_configure():
    # A job in the background ignores Ctrl-C, and would pass that on to the commands under test.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Under nohup the same holds for a hang-up, and a handler is not inherited.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def pytest_ignore_collect(collection_path, config):
    """An installation lacks the development tools, so `--quick` must not import other tests."""
    if config.getoption("--quick") and collection_path.match("test_*.py"):
        return "mark.quick" not in collection_path.read_text() or None
    return None


def pytest_collection_modifyitems(config, items):
    def wanted(item):
        if config.getoption("--quick"):
            return item.get_closest_marker("quick")
        if config.getoption("--slow") or item.get_closest_marker("slow"):
            return config.getoption("--slow")
        return config.getoption("--long") == bool(item.get_closest_marker("long"))

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    # The installer's tests are the longest, and would else run alone at the end.
    items[:] = sorted(filter(wanted, items), key=lambda item: item.path.parent.name != "install")


def _search_path():
    """A version manager's `python3` is a script that takes ten times as long as Python to start."""
    for folder in os.get_exec_path():
        if folder.endswith("/shims"):
            yield f"{sys.base_prefix}/bin"
        yield folder


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """The scratch home. `bin` in it comes first on PATH, and `crontab` in it is the table."""
    path = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if is_secret_name(name) or (_FOREIGN.fullmatch(name) and not _KEPT.fullmatch(name)):
            monkeypatch.delenv(name)
    for name, folder in (("RUSTUP_HOME", ".rustup"), ("CARGO_HOME", ".cargo")):
        monkeypatch.setenv(name, os.environ.get(name, f"{os.environ['HOME']}/{folder}"))
    programs = dict.fromkeys(_OUT_OF_REACH, "#!/bin/sh\nexit 127\n") | {"crontab": _CRONTAB}
    (path / "bin").mkdir()
    for name, script in programs.items():
        (path / "bin" / name).write_text(script)
        (path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(path))
    monkeypatch.setenv("PATH", os.pathsep.join([str(path / "bin"), *_search_path()]))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return path


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project", {"value": "10\n", "notes": "one\n"})


@pytest.fixture
def sandboxed():
    if problem := Bubblewrap().problem():
        unavailable(problem)
