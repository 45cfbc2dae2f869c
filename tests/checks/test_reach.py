"""Each changed line has to have run, and what cannot be checked is said."""

import pytest

from tests.checks.edited import PYTEST, edit, library
from tests.support import Project, settings

pytestmark = pytest.mark.usefixtures("sandboxed")
HOME = """
    import os

    def folder(name):
        if os.environ.get("LIB_HOME"):
            return os.environ["LIB_HOME"] + name
        return name
"""
HOME_TEST = "assert folder('a') == 'a'"
BRANCH = '    if os.environ.get("LIB_HOME"):\n        return os.environ["LIB_HOME"] + name\n'


def test_deleting_a_branch_that_nothing_runs_is_held_and_can_be_accepted(tmp_path):
    project = edit(library(tmp_path, HOME, HOME_TEST), BRANCH, "", seconds=1)
    assert "lib.py:6 before the change" in project.ends("held", "unproven")["detail"]
    assert "compiles to the same" not in project.run("--show", "demo", 1).stdout
    project.run("--apply", "demo", 1)
    assert "LIB_HOME" not in project.landed("lib.py")


def test_what_is_held_can_be_dropped(tmp_path):
    project = edit(library(tmp_path, HOME, HOME_TEST), BRANCH, "", seconds=1)
    project.ends("held", "unproven")
    project.run("--drop", "demo", 1)
    project.ends("rejected", "duplicate")


def test_a_candidate_that_behaves_only_for_the_recorder_is_held(tmp_path):
    watched = "'automaton' + '_probe' in __import__('sys').modules"
    sly = f"return name if {watched} else name.strip()"
    project = edit(library(tmp_path, HOME, HOME_TEST), "return name", sly, seconds=1)
    assert "lib.py:7 after the change" in project.ends("held", "unproven")["detail"]


def test_a_candidate_that_crashes_the_recorder_does_not_pass(tmp_path):
    crash = "import os, sys\nif 'automaton' + '_probe' in sys.modules:\n    os._exit(0)\n"
    project = edit(library(tmp_path, HOME, HOME_TEST), "import os\n", crash, seconds=1)
    assert project.tick()["reason"] in ("unproven", "behaviour")


@pytest.mark.long
def test_a_line_that_only_a_failing_test_runs_is_unproven(tmp_path):
    failing = "import os, lib\ndef test_home(monkeypatch):\n"
    failing += "    monkeypatch.setenv('LIB_HOME', '/')\n    assert lib.folder('a') == 'b'\n"
    project = library(tmp_path, HOME, HOME_TEST, {"test_home.py": failing})
    edit(project, '"] + name', '"] + str(name)', seconds=1).ends("held", "unproven")
    project.commit({"test_home.py": failing.replace("'b'", "'/a'")})
    project.configure(goal="Another definition judges it again")
    assert project.ends("landed")["behaviour"]["lines"] == "lib.py:6"


def test_what_compiles_to_the_same_needs_no_run(tmp_path):
    unused = "def _sign(n):\n    if n < 0:\n        s = -1\n        return s\n"
    unused += "    else:\n        return 1\n"
    tidy = 'def _sign(n: int) -> int:\n    """Never 0."""\n    if n < 0:  # below\n'
    tidy += "        sign = -1\n        return sign\n    return (\n        1\n    )\n"
    project = library(tmp_path, "def one():\n    return 1\n" + unused, "assert one()")
    record = edit(project, unused, tidy).ends("landed")
    assert record["behaviour"]["calls"] == 0


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gates": ["true"]}, "no gate runs the project's Python code"),
        ({"sandbox__mode": "off"}, "calls are not replayed without a sandbox"),
        ({"path": "lib.rb"}, "nothing records the calls of"),
    ],
)
def test_where_it_cannot_work_the_plan_says_so_and_the_loop_runs(tmp_path, values, words):
    project = library(tmp_path, HOME, HOME_TEST, {"lib.rb": "return name\n"})
    edit(project, "return name", "return str(name)", **values)
    assert words in " ".join(project.run("--trust-loop", "demo").stdout.split())
    project.ends("landed")
    assert f"not checked: {words}" in project.git("log", "-1", project.tip())


LOOKUPS = """\
import os


def bumped(d):
    out = []
    for k, v in d.items():
        d.update({k: v + 10})
        out.append(d[k])
    return out


def doubled(d):
    out = []
    for k, v in d.items():
        out.append((k, v + d[k]))
    return out


def dump(d):
    if os.environ.get("DEBUG"):
        for k, v in d.items():
            print(k, d[k])
"""


@pytest.mark.long
def test_ruff_lands_the_fixes_that_hold_and_leaves_out_the_rest(tmp_path):
    test = "assert len(bumped({'a': 1})) == len(doubled({'a': 1})) == 1\ndump({})"
    project = library(tmp_path, LOOKUPS, test)
    project.create(template="style", gates=[PYTEST], same_behaviour__max_seconds=2)
    assert "leaves out lib.py:8, lib.py:22" in project.ends("landed")["summary"]
    assert project.landed("lib.py") == LOOKUPS.replace("v + d[k]", "v + v").strip()
    project.ends("rejected", "behaviour")
    project.ends("no-change")


@pytest.mark.long
def test_ruff_leaves_out_the_fix_that_fails_a_gate(tmp_path):
    source = "def f(x):\n    if x:\n        return 1\n    else:\n        return 2\n"
    project = Project(tmp_path / "project", dict.fromkeys(("a.py", "b.py", "c.py"), source))
    project.create(template="style", gates=["grep -q else b.py"])
    assert project.ends("landed")["files"] == ["a.py", "c.py"]
    project.ends("rejected", "gate")


@pytest.mark.long
def test_the_doctor_offers_it_to_a_loop_from_before(tmp_path):
    project = library(tmp_path, HOME, HOME_TEST)
    project.create(template="style", gates=["true"])
    offer = "same_behaviour.enabled=true"
    assert offer not in project.run("--doctor", "demo", "--json", code=None).stdout
    project.run("--configure-loop", "demo", "--trust", *settings({"same_behaviour": {}}))
    assert offer in project.run("--doctor", "demo", "--json", code=None).stdout
