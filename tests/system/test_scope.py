"""What a killed process has started ends with it, with no later tick to help."""

import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from automaton.system import survivors
from tests.support import processes_with, require, wait_for

# Runs a command in a scope. With a delay, it dies by SIGKILL that long after the command's start.
OWNER = """
import os, sys, threading
from pathlib import Path
from automaton.system import process
from automaton.system.scope import Scope
from automaton.system.survivors import MARKER

folder, delay, *argv = sys.argv[1:]
with Scope(Path(folder)).active() as scope:
    if delay:
        threading.Timer(float(delay), os.kill, (os.getpid(), 9)).start()
    process.run(argv, timeout=600, scope=scope, env=os.environ | {MARKER: scope.token})
"""


@pytest.fixture
def mark(tmp_path):
    """A word for the command lines of a test's processes."""
    word = str(tmp_path / "mark")
    yield word
    for left in processes_with(word):
        with suppress(psutil.Error):
            left.kill()


@contextmanager
def owning(folder, *argv, delay=""):
    with subprocess.Popen([sys.executable, "-c", OWNER, folder, str(delay), *argv]) as owner:
        try:
            yield owner
        finally:
            owner.kill()


@pytest.mark.parametrize("escape", ["", "setsid", "env -i"])
def test_a_command_ends_with_its_killed_owner(tmp_path, mark, escape):
    if escape == "setsid":
        require("setsid")
    script = f"""{escape} /bin/sh -c ': >"$0"; while :; do sleep 1; done' "$0" & wait"""
    with owning(tmp_path, "sh", "-c", script, mark):
        wait_for(lambda: Path(mark).exists() and (tmp_path / "children").exists())
    wait_for(lambda: not processes_with(mark), seconds=30)


@pytest.mark.parametrize("delay", [0.001, 0.002, 0.004, 0.006, 0.009])
def test_so_does_bubblewrap_in_the_middle_of_its_start(tmp_path, mark, delay):
    require("bwrap")
    sandbox = ("bwrap", "--ro-bind", "/", "/", "--unshare-all", "--die-with-parent")
    with owning(tmp_path, *sandbox, "sh", "-c", "sleep 600; :", mark, delay=delay) as owner:
        assert owner.wait() == -9
    wait_for(lambda: not processes_with(mark), seconds=30)


def test_a_late_guard_spares_the_next_scope(tmp_path):
    with (
        subprocess.Popen(["sleep", "600"]) as earlier,
        subprocess.Popen(["sleep", "600"]) as later,
    ):
        try:
            survivors.note_child(tmp_path, "earlier", earlier.pid)
            survivors.note_child(tmp_path, "later", later.pid)
            subprocess.run(survivors.guard_command(tmp_path, "earlier"), input=b"", check=True)
            assert (earlier.wait(30), later.poll()) == (-9, None)
            survivors.end_survivors(tmp_path)
            assert later.wait(30) == -9
        finally:
            earlier.kill()
            later.kill()
