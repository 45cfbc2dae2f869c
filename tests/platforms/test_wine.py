"""The Windows side. wine cannot fork inside sh, so commands keep to builtins and `exec`."""

import textwrap
from xml.etree import ElementTree

import pytest

from tests.install.conftest import upstream  # noqa: F401
from tests.platforms.wine import Wine, tools, windows
from tests.support import Project, processes_with, settings, wait_for

pytestmark = pytest.mark.slow

LOOP = {
    "agent__command": 'read n <value; echo $((n - 1)) >value; echo "Lower the café\'s value."',
    "metric__command": 'read n <value; echo "METRIC $n"',
    "metric__exact": True,
    "gates": ["exec python check.py"],
}
FILES = {"value": "10\n", "check.py": "import random\nassert int(open('value').read()) > 8\n"}
# wine's schtasks does nothing, so the test takes the task's action from the XML and starts it.
START_ACTION = (
    "import subprocess, sys; sys.exit(subprocess.call(open(sys.argv[1], encoding='utf-8').read()))"
)


@pytest.fixture
def wine(home):
    return Wine(home)


@pytest.fixture
def project(wine, request):
    """wine's cmd expands % once too often, so a project that goes through a stub has none."""
    project = Project(wine.profile / getattr(request, "param", "café & co"), FILES)
    project.git("config", "core.filemode", "false")
    wine.automaton("--create-loop", "demo", "--trust", *settings(LOOP), cwd=project.path)
    return project


@pytest.mark.parametrize("project", ["100% café & 日本"], indirect=True)
def test_a_tick_lands_and_a_gate_rejects(wine, project):
    before = project.checkout()
    landed = wine.automaton("--tick", "demo")
    assert (landed["outcome"], project.landed("value")) == ("landed", "9"), landed
    assert "café" in project.git("log", "-1", "--format=%s", "automaton/demo")
    rejected = wine.automaton("--tick", "demo")
    assert (rejected["outcome"], rejected["reason"]) == ("rejected", "gate"), rejected
    assert project.checkout() == before
    assert wine.automaton("--status")["loops"][0]["project"] == windows(project.path)
    checkup = wine.automaton("--doctor", "demo")
    assert "gates" in {found["check"] for found in checkup["loops"][0]["findings"]}
    wine.automaton("--delete-loop", "demo")
    assert not list(wine.profile.glob("cache_dir/workspaces/*"))


def test_the_tasks_action_lands_through_the_stub(wine, project):
    wine.automaton("--install-schedule", "demo")
    (private,) = wine.profile.glob("state_dir/loops/*")
    task = ElementTree.parse(private / "task.xml")
    command, arguments = (task.findtext(f".//{{*}}{tag}") for tag in ("Command", "Arguments"))
    assert command.endswith("\\pythonw.exe")
    (wine.profile / "action").write_text(f'"{command}" {arguments}')

    wine.run(wine.python, "-c", START_ACTION, "action", env=wine.bare)

    assert (private / "heartbeat").exists()
    assert (private / "scheduled-error.log").read_text() == ""
    assert project.landed("value") == "9"

    (wine.profile / "action").write_text(f'"{command}" {arguments} probe')
    wine.run(wine.python, "-c", START_ACTION, "action", env=wine.bare)
    assert (private / "probe.end").read_text().strip() == "0"
    assert "identity" in (private / "probe.json").read_text()


@pytest.mark.parametrize("ending", ["True", "os._exit(0)"])
def test_a_job_object_ends_grandchildren(wine, ending):
    """When a command is cut short, and when Automaton itself dies."""
    mark = f"survivor-{wine.profile.parent.name}"
    (wine.profile / "parent.py").write_text(
        "import subprocess, sys, time\n"
        'code = \'import time; open("born", "w").close(); time.sleep(600)\'\n'
        f"subprocess.Popen([sys.executable, '-c', code, '{mark}'],"
        " creationflags=subprocess.DETACHED_PROCESS)\n"
        "time.sleep(600)\n"
    )
    wine.script(
        "import os, sys\nfrom automaton.system import process\n"
        f"until = lambda: os.path.exists('born') and {ending}\n"
        "process.run([sys.executable, 'parent.py'], timeout=300, until=until)"
    )
    assert (wine.profile / "born").exists()
    wait_for(lambda: not processes_with(mark), 30)


def test_an_edit_in_place_moves_a_files_stamp(wine):
    wine.script(
        "import os, time\nfrom automaton.system.files import changed_at\n"
        "open('file', 'w').close(); before = changed_at(os.lstat('file')); time.sleep(0.1)\n"
        "with open('file', 'a') as file: file.write('more')\n"
        "open('moved', 'w').write(str(changed_at(os.lstat('file')) > before))"
    )
    assert (wine.profile / "moved").read_text() == "True"


def test_locks_and_read_only_files(wine):
    source = """
        import sys
        from pathlib import Path
        from automaton.system import files, process

        taker = "from automaton.system.files import *\\nwith locked(Path('é.lock'), 0): pass"
        take = lambda: process.run([sys.executable, "-c", taker], timeout=300)
        with files.locked(Path("é.lock")):
            assert "Busy" in take().err
        assert take().ok
        for name in ("alone", "folder/inside"):
            files.write_atomic(Path(name), b"x", mode=0o444)
        files.remove(Path("alone")), files.remove(Path("folder"))
        print(sorted(path.name for path in Path().iterdir() if path.suffix != ".lock"))
    """
    assert wine.script(textwrap.dedent(source)).strip() == "[]"


def test_an_installation_runs_falls_back_and_starts_from_the_stub(wine, project, upstream):  # noqa: F811
    clone = wine.profile / "home"
    upstream.git("clone", "-q", "-c", "core.filemode=false", ".", clone)
    env = {name: value for name, value in wine.env.items() if name != "PYTHONPATH"}
    env |= {"PIP_NO_INDEX": "1", "PIP_COMPILE": "0", "PIP_FIND_LINKS": windows(tools() / "wheels")}
    bootstrap = windows(clone / "src/automaton/install/bootstrap.py")
    wine.run(wine.python, "-I", "-B", bootstrap, "--no-loop", env=env)
    (launcher,) = (tools() / "prefix").glob("drive_c/users/*/.local/bin/automaton.cmd")

    def automaton(*arguments, **options):
        return wine.run("cmd", "/c", windows(launcher), *arguments, env=env, **options)

    automaton("--no-such-verb", code=2)
    automaton("--install-schedule", "demo")
    (stub,) = wine.profile.glob("state_dir/loops/*/automaton-loop-tick.bat")
    assert b"automaton.cmd" in stub.read_bytes()
    wine.run("cmd", "/c", stub.name, cwd=stub.parent, env=wine.bare)
    assert project.landed("value") == "9"

    current, previous = clone / "releases/current", clone / "releases/previous"
    previous.write_bytes(good := current.read_bytes())
    current.write_text("0123456789ab-broken\n")
    assert "demo" in automaton("--status")
    assert current.read_bytes() == good
