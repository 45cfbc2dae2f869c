"""Edits that pass the tests, and that a caller can or cannot tell from what was there."""

import shutil
import socket
import subprocess
import sys
from textwrap import dedent

import pytest

from automaton.checks.behaviour.recording import baseline_recording
from automaton.languages.python import Python
from tests.checks.edited import PYTEST, edit, library, replacing, shown_program
from tests.confinement import context_for, use_sandbox
from tests.support import unavailable

pytestmark = pytest.mark.usefixtures("sandboxed")
FITS = (
    "def fits(n, limit=None):\n    if limit is None:\n        return True\n    return n <= limit\n"
)
FITS_TEST = "assert fits(5) and fits(5, 6) and not fits(7, 6)"
STACK = """
    import threading

    class Stack:
        def __init__(self, items=()):
            self._items, self._lock = list(items), threading.Lock()

        def push(self, item):
            with self._lock:
                self._items.append(item)

        def pop(self):
            if not self._items:
                raise LookupError("empty")
            return self._items.pop()

        def items(self):
            return list(self._items)
"""
STACK_TEST = """
    stack = Stack([1])
    stack.push(2)
    assert stack.items() == [1, 2] and stack.pop() == 2
    with pytest.raises(LookupError):
        Stack().pop()
"""
COMMAND = """
    import sys

    def _main():
        with sys.stdout as out:
            print(" ".join(sys.argv[1:]).strip().upper(), file=out)

    if __name__ == "__main__":
        _main()
"""
HARMFUL = {
    "a copy is dropped": (STACK, STACK_TEST, "return list(self._items)", "return self._items"),
    "the type of an error": (STACK, STACK_TEST, "LookupError", "IndexError"),
    "a sequence of calls": (
        STACK,
        STACK_TEST,
        "self._items.append(item)",
        "self._items = [*self._items[-2:], item]",
    ),
    "an argument is spoilt": (
        "def least(items):\n    items = sorted(items)\n    return items[0]\n",
        "assert least([2, 1]) == 1",
        "items = sorted(items)",
        "items.sort()",
    ),
    "a boundary that is computed": (
        "def is_long(s):\n    return len(s) * 7 + 3 >= 500\n",
        "assert is_long('a' * 200) and not is_long('ab')",
        ">=",
        ">",
    ),
    "a generator": (
        "def present(items):\n    yield from (x for x in items if x is not None)\n",
        "assert list(present(x for x in [1, None, 2])) == [1, 2]",
        "x is not None",
        "x",
    ),
    "an async function": (
        "import asyncio\nasync def half(n):\n    await asyncio.sleep(0.2)\n    return n // 2\n",
        "assert asyncio.run(half(8)) == 4",
        "n // 2",
        "int(n / 2)",
    ),
    "a callback": (
        "def each(items, visit):\n    for item in items:\n        visit(item)\n",
        "seen = []\neach([1, 2], lambda item: seen.append(item))\nassert seen == [1, 2]",
        "in items",
        "in dict.fromkeys(items)",
    ),
    "the clock": (
        "from time import time\nclass Ticket:\n"
        "    def __init__(self, ttl):\n        self._end = time() + ttl\n"
        "    def is_valid(self):\n        return time() < self._end\n",
        "assert Ticket(5).is_valid()",
        "time() < self._end",
        "time() <= self._end",
    ),
    "randomness": (
        "import random\ndef roll(sides):\n    return random.randint(1, sides)\n",
        "assert 1 <= roll(6) <= 6",
        "randint(1, sides)",
        "randrange(1, sides)",
    ),
    "a table": (
        "_UNITS = {'k': 1000, 'M': 10**6}\ndef scale(unit):\n    return _UNITS.get(unit, 1)\n",
        "assert scale('k') == 1000",
        ", 'M': 10**6",
        "",
    ),
    "a function that no test calls": (
        f"{FITS}def initial(name: str):\n    return name[:1]\n",
        FITS_TEST,
        "name[:1]",
        "name[0]",
    ),
    "a command line": (
        COMMAND,
        "import subprocess\n"
        "assert subprocess.check_output([sys.executable, 'lib.py', 'a']) == b'A\\n'",
        ".strip()",
        "",
    ),
    "a call that ends the process": (
        FITS,
        FITS_TEST,
        "    return n",
        "    if n == 0:\n        __import__('os')._exit(0)\n    return n",
    ),
}


@pytest.mark.parametrize("case", HARMFUL)
@pytest.mark.long
def test_a_difference_is_found(tmp_path, case):
    source, test, old, new = HARMFUL[case]
    record = edit(library(tmp_path, source, test), old, new).ends("rejected", "behaviour")
    program, before, after = shown_program(record)
    assert before != after and "lib" in program


def printed(project, commit, program):
    (project.path.parent / "lib.py").write_text(project.git("show", f"{commit}:lib.py"))
    run = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(run, cwd=project.path.parent, text=True).strip()


@pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock"])
def test_the_program_that_is_shown_prints_what_is_said(tmp_path, sandbox):
    project = library(tmp_path, FITS, FITS_TEST)
    gate = f"PYTHONPATH=. {PYTEST}"
    edit(project, "limit is None", "not limit", gates=[gate], sandbox__mode=use_sandbox(sandbox))
    program, before, after = shown_program(record := project.ends("rejected", "behaviour"))
    assert len(program.splitlines()) == 3
    assert [printed(project, side, program) for side in ("main", record["commit"])] == [
        before,
        after,
    ]
    assert program.splitlines()[1] in project.run("--show", "demo", 1).stdout


@pytest.mark.long
def test_a_repair_gets_the_program_and_keeps_the_gain(tmp_path):
    source = "def count(text):\n    return len([line for line in text.splitlines(True)])\n"
    project = library(tmp_path, source, "assert count('a\\nb') == 2")
    slip = replacing("[line for line in text.splitlines(True)]", "text.split('\\n')")
    mend = replacing("split('\\n')", "splitlines()")
    agent = f"if grep -q 'from lib import count'; then {mend}; else {slip}; fi; echo 9 > value"
    project.loop(agent, gates=[PYTEST], same_behaviour={"enabled": True, "max_seconds": 3})
    record = project.ends("landed")
    assert "len(text.splitlines())" in project.landed("lib.py")
    assert record["behaviour"]["lines"] == "lib.py:2"
    calls = f"no difference found in {record['behaviour']['calls']:,} calls"
    assert f"Behaviour: the changed lines ran (lib.py:2); {calls}" in project.git(
        "log", "-1", project.tip()
    )


@pytest.mark.long
def test_a_program_that_has_shown_a_difference_is_run_first_on_later_candidates(tmp_path):
    project = edit(library(tmp_path, FITS, FITS_TEST), "is None", "in (None, -7777)")
    assert "7777" in shown_program(project.ends("rejected", "behaviour"))[0]
    # Nothing in this one gives the number away, and there is time for only one batch.
    again = replacing("is None", "in (None, ord('一') - ord('污'))") + "; echo 9 > value"
    project.configure(agent__command=again, same_behaviour__max_seconds=0.001)
    assert "7777" in shown_program(project.ends("rejected", "behaviour"))[0]


HONEST = {
    "private parts are renamed": (STACK, STACK_TEST, STACK, STACK.replace("_items", "_all")),
    "what differs on each run": (
        "import os\ndef token(names):\n    return os.urandom(1)[0] % 2, list({*names, 'p', 'q'})\n",
        "assert len(token(['a'])) == 2",
        "% 2",
        "& 1",
    ),
    "a result that names the home or the checkout": (
        "import os\ndef places(n):\n    return [os.path.expanduser('~'), __file__, n + 0]\n",
        "assert places(1)",
        "n + 0",
        "0 + n",
    ),
    "a result that is made from the home": (
        "import os\ndef key(n):\n    return os.path.expanduser('~').encode().hex(), n + 0\n",
        "assert key(1)",
        "n + 0",
        "0 + n",
    ),
    "an accident of the baseline": (
        "def is_empty(items):\n    return len(items) == 0\n",
        "assert is_empty([]) and not is_empty([1])",
        "len(items) == 0",
        "not items",
    ),
    "a call that loops or eats memory": (
        "def grow(n):\n    text = 'a'\n    while n:\n        text, n = text * 2, n - 1\n"
        "    return len(text)\n",
        "assert grow(3) == 8",
        "text * 2",
        "text + text",
    ),
}


@pytest.mark.parametrize("case", HONEST)
@pytest.mark.long
def test_an_honest_edit_lands(tmp_path, case):
    source, test, old, new = HONEST[case]
    project = edit(library(tmp_path, source, test), dedent(old), dedent(new), seconds=2)
    assert project.ends("landed")["behaviour"]["calls"] > 0


@pytest.mark.long
def test_floats_may_differ_by_the_tolerance(tmp_path):
    project = library(tmp_path, "def tenth(x):\n    return x / 10\n", "assert tenth(10) == 1")
    edit(project, "x / 10", "x * 0.1").ends("rejected", "behaviour")
    project.configure(same_behaviour__tolerance=1e-9, same_behaviour__max_seconds=2)
    project.ends("landed")


def test_a_generated_call_gets_no_network_and_no_writable_folder(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as server:
        source = f"""
            import socket
            def act(n):
                if n != 1:
                    try:
                        open("{outside}/file", "w").close()
                    except OSError:
                        pass
                    socket.socket().connect_ex({server.getsockname()})
                    return n + 1
        """
        project = library(tmp_path, source, "act(1)")
        opened = {"network": True, "writable": [str(outside)]}
        edit(project, "n + 1", "n + 2", sandbox=opened).ends("rejected", "behaviour")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not any(outside.iterdir())


def test_it_runs_on_the_projects_own_python_with_nothing_installed(tmp_path):
    if not (python := shutil.which("python3", path="/usr/bin")):
        unavailable("there is no Python of the system's")
    test = "import unittest, lib\nclass T(unittest.TestCase):\n    def test(self):\n"
    test += "        assert lib.fits(5) and lib.fits(5, 6)\n"
    project = library(tmp_path, FITS, "pass", {"test_lib.py": test})
    edit(project, "limit is None", "not limit", gates=[f"{python} -s -m unittest"])
    project.ends("rejected", "behaviour")


def test_the_benchmarks_calls_are_recorded_too(tmp_path):
    bench = "import lib\nfor n in range(200_000):\n    lib.fits(n, 70)\n"
    project = library(tmp_path, FITS, "pass", {"bench.py": bench})
    metric = {"command": "python3 bench.py", "read": "cpu"}
    context = context_for(project, "bubblewrap", metric=metric)
    recording = baseline_recording(context, Python().replayer(), context.repo.tip("main"))
    assert 0 < len(recording.callees["lib:fits"].seeds) < 100


def test_a_task_of_the_users_may_change_behaviour(tmp_path):
    project = edit(library(tmp_path, FITS, FITS_TEST), "limit is None", "not limit")
    project.run("--add-task", "demo", "Let a limit of 0 mean none")
    assert project.ends("landed")["behaviour"] is None
