"""What has to hold after any fault."""

import subprocess
import sys
from contextlib import suppress

import psutil

from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.repository import open_repository

# Runs the command, and dies by SIGKILL just before its Nth durable step.
_DOOMED = """
import os, signal, sqlite3, sys
from automaton.__main__ import main

left = int(sys.argv.pop(1))
WRITERS = {"update-ref", "merge", "commit-tree", "update-index", "read-tree"}
WRITERS |= {"pack-objects", "unpack-objects"}

def step():
    global left
    left -= 1
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)

def connect(*arguments, connect=sqlite3.connect, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(
        lambda sql: sql == "COMMIT" and connection.total_changes and step()
    )
    return connection

def count(event, arguments):
    if (
        event == "os.rename"
        or (event == "open" and str(arguments[0]).endswith(".state.log") and "a" in arguments[1])
        or (event == "subprocess.Popen" and WRITERS & set(arguments[1]))
    ):
        step()

sqlite3.connect = connect
sys.addaudithook(count)
sys.exit(main())
"""


def killed_at(project, step, *arguments):
    """Whether the command had that many durable steps."""
    argv = [sys.executable, "-P", "-c", _DOOMED, str(step), *map(str, arguments)]
    result = subprocess.run(argv, cwd=project.path, capture_output=True, text=True)
    assert result.returncode in (0, -9), result.stderr
    return result.returncode == -9


def kill_with_children(pid):
    """As when the machine runs out of memory: git dies too, in the middle of its work."""
    with suppress(psutil.NoSuchProcess):
        (leader := psutil.Process(pid)).suspend()
        for child in leader.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()


def survivors(project):
    """The processes that work in the project, or in one of its workspaces."""
    places = (str(project.path), str(Loop("demo", project.path).workspaces))
    everyone = psutil.process_iter(["cwd"])
    return [found for found in everyone if (found.info["cwd"] or "").startswith(places)]


def assert_whole(project):
    """The log agrees with git, and git is sound. The loop's agent takes 1 off `value`."""
    entries = history(loop := Loop("demo", project.path))
    assert [entry.iteration for entry in entries] == list(range(1, len(entries) + 1))
    trailer = "--format=%H %(trailers:key=Automaton-Iteration,valueonly,separator=%x2c)"
    on_branch = dict(map(str.split, filter(_numbered, _log(project, trailer))))
    for entry in entries:
        has_landed = entry.outcome in ("landed", "rolled-back")
        assert (entry.commit in on_branch) == has_landed, entry
    assert_kept(loop, [entry.commit for entry in entries if entry.commit])
    assert set(map(int, on_branch.values())) <= {entry.iteration for entry in entries}
    assert project.git("fsck", "--full", "--no-dangling") == ""
    assert not survivors(project)
    return entries


def assert_kept(loop, commits):
    """The private repository has these commits, and all that they lead to."""
    if commits:
        open_repository(loop).git("rev-list", "--objects", "--quiet", *commits)


def assert_counted(project):
    """Every landing that stands is taken off a `value` of 1000, exactly once."""
    standing = sum(entry.outcome == "landed" for entry in assert_whole(project))
    assert int(project.landed("value")) == 1000 - standing


def _log(project, option):
    return project.git("log", option, "automaton/demo", check=False).splitlines()


def _numbered(line):
    return len(line.split()) == 2
