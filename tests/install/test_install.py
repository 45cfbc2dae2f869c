import json
import os
import subprocess
import sys
from itertools import takewhile

import pytest

from tests.support import ROOT, Project, settings

FINDING = (
    "def sign(x: int) -> int:\n    if x < 0:\n        return -1\n    else:\n        return 1\n"
)
QUICK_TEST = """import pytest

from automaton.reports.sign import sign


@pytest.mark.quick
def test_sign():
    assert (sign(-2), sign(2)) == (-1, 1)


def test_that_cannot_pass_on_this_machine():
    import a_missing_package
"""


def stamps(home):
    """Every file that an installation owns. Locks, bytecode and git's notes are no part of it."""
    folders = (".automaton", ".local", ".config")
    files = [home / "crontab", *(path for name in folders for path in (home / name).rglob("*"))]
    return {
        path: path.stat().st_mtime_ns
        for path in files
        if path.is_file() and path.suffix not in (".lock", ".pyc") and ".git" not in path.parts
    }


def released(installer, name):
    return next(installer.release().glob(f"lib/*/*/automaton/{name}")).read_text()


def cut_down(upstream, files):
    """Leave the upstream one file of tests, or a test of self-improvement would run itself."""
    upstream.git("rm", "-rq", "tests/*test_*.py")
    script = 'PYTHONPATH=src $AUTOMATON_PYTHON -m pytest "$@"\n'
    upstream.commit({"tests/test_sign.py": QUICK_TEST, "scripts/test.sh": script, **files})


def test_an_installation_from_first_run_to_uninstall(installer, home):
    shown = installer.install("--tour").stdout
    assert "automaton --pause-loop self-improvement" in shown
    assert "landed" in shown
    loop = json.loads(installer.run("--status", "--json").stdout)["loops"][0]
    assert (loop["name"], loop["status"]) == ("self-improvement", "running")
    assert (home / "crontab").read_text().count("automaton-loop-tick.sh") == 1
    assert (installer.clone / "loops/self-improvement/loop.json").exists()
    assert installer.shell("git", "-C", installer.clone, "status", "--porcelain").stdout == ""

    installer.run("--pause-loop", "self-improvement")
    before = stamps(home)
    assert "is paused" in installer.install().stdout
    assert stamps(home) == before

    (installer.clone / "src/automaton/__init__.py").write_text("being edited (")
    assert installer.shell(sys.executable, ROOT / "scripts/status.py").stdout.count("paused")
    installer.shell("git", "-C", installer.clone, "restore", ".")

    installer.run("--delete-loop", "self-improvement")
    installer.install()
    assert not (installer.clone / "loops/self-improvement").exists()

    project = Project(home / "project", {"value": "10\n"})
    project.loop()
    project.run("--install-schedule", "demo")
    tip = project.ends("landed")["commit"]
    assert "--yes" in installer.run("--uninstall", code=1).stderr
    assert str(project.folder()) in installer.run("--uninstall", "--yes").stdout
    assert ((home / "crontab").read_text(), project.tip()) == ("", tip)
    assert not list(home.glob(".local/**/automaton-loop-tick.sh"))
    gone = (installer.command, installer.clone / "releases", home / ".cache/automaton")
    assert not any(path.exists() for path in gone)


@pytest.mark.slow
def test_self_improvement_lands_goes_live_and_yields_to_upstream(installer, home):
    upstream, module = installer.upstream, "src/automaton/reports/sign.py"
    cut_down(upstream, {module: FINDING})
    (home / "bin/crontab").write_text("#!/bin/sh\necho not allowed >&2\nexit 1\n")
    assert "not allowed" in installer.install().stdout

    def tick():
        return json.loads(installer.run("--tick", "self-improvement", "--json").stdout)

    # The rest of the source may have findings too.
    assert "The exam on the sample: 100 of 100" in tick()["detail"]
    landings = list(takewhile(lambda record: record["outcome"] == "landed", iter(tick, None)))
    assert any(module in record["files"] for record in landings), landings
    landed = landings[-1]
    assert (tick()["reason"], tick()["cost"]) == ("nothing-to-do", None)

    installer.run("--configure-loop", "self-improvement", "--set", "schedule.interval_seconds=1")
    installer.run("--tick", "self-improvement", "--scheduled")
    assert installer.release().name.startswith(landed["commit"][:12])
    assert "else" not in released(installer, "reports/sign.py")

    newest = upstream.commit({module: "def sign(x: int) -> int:\n    return -1 if x < 0 else 1\n"})
    assert (
        "The update drops iteration" in installer.shell("sh", installer.clone / "update.sh").stderr
    )
    assert "else:" not in released(installer, "reports/sign.py")
    assert tick()["approach"] == "exam"
    # The first says that ruff has no fix, if the rest of the source has such a finding.
    assert "nothing-to-do" in (tick()["reason"], tick()["reason"])
    branch = ("git", "-C", installer.clone, "rev-list", "automaton/self-improvement")
    assert newest in installer.shell(*branch).stdout.split()
    log = json.loads(installer.run("--log", "self-improvement", "--json").stdout)["iterations"]
    assert [entry["reason"] for entry in log if module in entry["files"]] == ["conflict"]
    assert len([path for path in installer.release().parent.iterdir() if path.is_dir()]) == 2


@pytest.mark.long
def test_a_bad_update_is_refused_and_a_release_that_breaks_later_is_left(installer):
    installer.install("--no-loop", "--agent", "codex")
    assert 'name = "codex"' in (installer.home / ".config/automaton/config.toml").read_text()
    first = installer.release()
    installer.upstream.commit({"src/automaton/system/process.py": "not python ("})
    assert "does not work" in installer.shell("sh", installer.clone / "update.sh", code=1).stderr
    assert installer.release() == first

    installer.upstream.git("revert", "--no-edit", "HEAD")
    installer.publish("9.1")
    assert json.loads(installer.run("--update", "--json").stdout)["changed"]
    assert "9.1" in installer.run("--version").stdout
    second, current = installer.release(), first.with_name("current")

    package = next(second.glob("lib/*/site-packages/automaton"))
    damages = [package / "cli/verbs/history.py", package / "__init__.py", second / "pyvenv.cfg"]
    for damaged, text in zip(damages, ["(", "(", ""], strict=True):
        current.write_text(f"{second.name}\n")
        damaged.write_text(text)
        assert "Going back" in installer.run("--log", "x", code=None).stderr
        assert installer.release() == first
    current.write_text(f"{second.name}\n")
    (second / "bin/python").unlink()
    assert "9.1" not in installer.run("--version").stdout

    (first / "bin/python").unlink()
    assert "update.sh" in installer.run("--version", code=1).stderr
    installer.shell("sh", installer.clone / "update.sh")
    assert "9.1" in installer.run("--version").stdout


def test_a_script_that_is_cut_short_does_nothing(home):
    script = (ROOT / "install.sh").read_bytes().rstrip()
    environment = os.environ | {"AUTOMATON_REPO": str(ROOT)}
    for length in (*range(0, len(script), 41), *range(len(script) - 20, len(script))):
        subprocess.run(["sh"], input=script[:length], env=environment, capture_output=True)
    assert [path.name for path in home.iterdir()] == ["bin"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ([], 1, "AUTOMATON_REPO"),
        (["--repo", "/nowhere"], 1, "cannot be cloned"),
        (["--rpeo"], 2, "not an option"),
        (["--repo"], 2, "needs a value"),
        (["--repo", ROOT, "--agent", "cluade"], 2, "claude"),
    ],
)
def test_bad_input_leaves_nothing(installer, home, arguments, code, cause):
    script = (ROOT / "install.sh").read_text()
    assert cause in installer.shell("sh", "-s", "--", *arguments, stdin=script, code=code).stderr
    assert [path.name for path in home.iterdir()] == ["bin"]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_the_package_does_its_job_outside_the_checkout(installer, home, source):
    installer.shell("uv", "venv", "--seed", "--python", sys.executable, "env")
    if source == "wheel":
        installer.shell("uv", "build", "--out-dir", home / "dist", installer.upstream.path)
        installer.shell("uv", "pip", "install", "--python", "env", next(home.glob("dist/*.whl")))
    else:
        installer.shell("env/bin/pip", "install", f"git+{installer.upstream.path.as_uri()}")
    assert "landed" in installer.shell("env/bin/automaton", "--tour").stdout
    assert "install.sh" in installer.shell("env/bin/automaton", "--update", code=1).stderr


@pytest.mark.slow
def test_of_two_self_made_changes_only_the_one_that_fails_the_full_tests_is_dropped(installer):
    module, own = "src/automaton/reports/sign.py", "self-improvement"
    fussy = f"def test_style():\n    assert 'else' in open('{module}').read()\n"
    cut_down(installer.upstream, {module: FINDING, "tests/test_style.py": fussy})
    installer.install()
    live = installer.release()
    agent = f"if grep -q Harm; then sed -i '/else/d; s/    return 1/return 1/' {module}; "
    agent += "else echo '# Fine' >> src/automaton/tour.py; fi"
    values = {"agent__name": "command", "agent__command": agent, "evaluation__every": 0}
    installer.run("--configure-loop", own, *settings(values), "--trust", "--skip-checks")
    for task in ("Add a comment", "Harm"):
        installer.run("--add-task", own, task)
        assert installer.json("--tick", own)["outcome"] == "landed"

    assert "test_style" in installer.run("--update", code=1).stderr
    assert installer.release() == live
    installer.run("--update")
    assert "# Fine" in released(installer, "tour.py")
    installer.run("--update", code=1)

    loop = installer.json("--status", own)["loops"][0]
    assert (loop["status"], loop["waiting"], loop["last"]["outcome"]) == (
        "running",
        1,
        "rolled-back",
    )
    assert "test_style" in loop["last"]["detail"]
    assert "else" in released(installer, "reports/sign.py")
