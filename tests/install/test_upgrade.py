"""The last release of format 1 is really installed and used, then updated, and gone back to."""

import json
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from automaton.loops.templates import find_template
from automaton.store.loop import Loop, own_loop
from tests.support import DECREMENT, ROOT, Project, wait_for
from tests.test_formats import holds
from tests.test_upgrade import holding_the_tick_lock

RELEASED = "16afae1"
# Even iterations lose. From the eleventh on, that release kept earlier candidates behind merges.
AGENT = """
    case $AUTOMATON_ITERATION in
        2|4|6|8|10|12) echo $((100 + AUTOMATON_ITERATION)) > value;;
        *) echo $(($(cat value) - 1)) > value;;
    esac
    echo Attempt $AUTOMATON_ITERATION; echo Lesson: one step at a time; echo USAGE usd=0.25 input=9
"""


class Installed(Project):
    """A project on which the installed command is used, whichever release that is."""

    def __init__(self, installer, name):
        super().__init__(installer.home / name, {"value": "50\n"})
        self.installer = installer

    def run(self, *arguments, **options):
        return self.installer.run(*arguments, "--project", self.path, **options)


@pytest.fixture
def released(installer):
    """The upstream is at the released commit. Calling the result publishes this source."""
    upstream = installer.upstream
    query = ["git", "rev-parse", "-q", "--verify", f"{RELEASED}^0"]
    found = subprocess.run(query, cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        pytest.skip(f"this clone lacks {RELEASED}")
    commit, tree = found.stdout.strip(), upstream.git("rev-parse", "HEAD^{tree}")
    upstream.git("fetch", "-q", "--update-shallow", ROOT, commit)
    upstream.git("reset", "-q", "--hard", commit)
    newest = upstream.git("commit-tree", tree, "-p", commit, "-m", "Format 2")
    script = (upstream.path / "install.sh").read_text()
    installer.shell("sh", "-s", "--", "--repo", upstream.path, stdin=script)
    return lambda: upstream.git("reset", "-q", "--hard", newest)


def use(first, second):
    roomy = {"stall": 50, "usd_per_day": 50, "per_hour": 50, "min_gap_seconds": 0}
    first.loop(AGENT, limits=roomy, healer__every=0)
    first.run("--run", "demo", "--iterations", 13)
    first.run("--rollback", "demo")
    first.run("--add-task", "demo", "Lower it again")
    first.run("--add-note", "demo", "Keep it positive")
    first.run("--install-schedule", "demo", "--scheduler", "cron")
    first.loop(name="careful", land__mode="review")
    first.ends("held", "review", name="careful")
    second.loop(DECREMENT)
    second.ends("landed")
    second.run("--pause-loop", "demo")


@contextmanager
def ticking(installer, project, name):
    project.loop("sleep 1200", name)
    argv = [installer.command, "--tick", name]
    with subprocess.Popen(argv, cwd=project.path, stdout=subprocess.DEVNULL) as tick:
        try:
            wait_for(lambda: project.status(name)["working_on"])
            yield
        finally:
            tick.terminate()


def remembered(project, name="demo"):
    status = project.status(name)
    standing = {key: status[key] for key in ("status", "spent_today", "needs")}
    answers = {verb: project.json(verb, name) for verb in ("--log", "--tasks", "--notes")}
    return answers | {"standing": standing}


def stored(*projects):
    loops = [Loop("demo", project.path) for project in projects]
    found = [path for loop in loops for path in (*loop.folder.rglob("*"), loop.store_file)]
    content = {path: path.read_bytes() for path in found if path.suffix != ".lock"}
    return content | {project.path: project.git("for-each-ref") for project in projects}


@pytest.mark.long
def test_all_that_the_old_release_stored_is_found_after_an_update(installer, released, home):
    first, second = Installed(installer, "first"), Installed(installer, "second")
    use(first, second)
    loops = [(first, "demo"), (first, "careful"), (second, "demo")]
    before = [remembered(*loop) for loop in loops]
    assert before[0]["standing"]["spent_today"]["usd"] == 3.25
    assert first.git("for-each-ref", "--format=%(subject)").count("Keep a candidate") == 3
    log = (first.folder() / "iterations/2/agent.log").read_text()
    table, old = (home / "crontab").read_text(), installer.release()

    released()
    with ticking(installer, second, "busy"), holding_the_tick_lock(own_loop()):
        updated = installer.shell("sh", installer.clone / "update.sh")
        assert second.status("busy")["working_on"] == 1
        assert "is at work" in second.run("--add-task", "busy", "More", code=1).stderr
        second.run("--stop-loop", "busy")

    assert [record["outcome"] for record in second.log("busy")] == ["interrupted"]
    assert second.status("busy")["status"] == "paused"
    assert installer.release() != old
    assert "Warning" not in updated.stdout + updated.stderr
    for loop, was in zip(loops, before, strict=True):
        assert holds(now := remembered(*loop), was), (now, was)
    assert "one step at a time" in first.run("--notes", "demo").stdout
    assert (first.logs() / "2/agent.log").read_text() == log
    assert not (first.folder() / "iterations").exists()
    assert_self_improvement_follows(installer)

    first.git("gc", "-q", "--prune=now")
    first.run("--apply", "careful", 1)
    assert first.landed("value", "careful") == "49"

    # The agent offers the change that was rolled back once more.
    first.run("--drop-task", "demo", 1)
    assert sorted((home / "crontab").read_text().splitlines()) == sorted(table.splitlines())
    stub = Loop("demo", first.path).stub(".sh")
    assert str(stub) in table
    installer.shell("sh", stub)
    last = first.log()[-1]
    assert (last["iteration"], last["reason"]) == (14, "duplicate")
    assert first.status()["spent_today"]["usd"] == 3.5

    assert "Keep a candidate" not in first.git("for-each-ref", "--format=%(subject)")
    first.git("reflog", "expire", "--expire=now", "--all")
    first.git("gc", "-q", "--prune=now")
    for number in (2, 4, 12):
        assert f"+{100 + number}" in first.run("--show", "demo", number).stdout
    assert first.git("fsck", "--no-dangling") == ""

    assert_going_back_harms_nothing(installer, old, first, second)
    second.run("--resume-loop", "demo")
    assert second.ends("landed")["iteration"] == 2


def assert_self_improvement_follows(installer):
    definition = json.loads((installer.clone / "loops/self-improvement/loop.json").read_text())
    assert set(definition["sealed"]) >= set(find_template("self-improvement").read()["sealed"])
    assert all((installer.clone / name.strip("/")).exists() for name in definition["sealed"])
    (status,) = json.loads(installer.run("--status", "self-improvement", "--json").stdout)["loops"]
    assert (status["status"], status["held"], len(status["needs"])) == ("running", [1], 1)
    installer.run("--apply", "self-improvement", 1)
    newer = json.loads((installer.clone / "loops/self-improvement/loop.json").read_text())
    assert (newer["same_behaviour"], newer["base"]) == ({"enabled": True}, definition["base"])
    assert installer.json("--status", "self-improvement")["loops"][0]["needs"] == []


def assert_going_back_harms_nothing(installer, old, first, second):
    state, before = remembered(first), stored(first, second)
    shutil.rmtree(next(installer.release().glob("lib/*/site-packages/automaton/cli")))
    assert "Going back" in installer.run("--version").stderr
    assert installer.release() == old

    for project, verb, *more in (
        (first, "--tick"),
        (first, "--run", "--iterations", 1),
        (first, "--rollback"),
        (first, "--drop", 11),
        (first, "--add-task", "More"),
        (first, "--add-note", "More"),
        (first, "--delete-loop"),
        (second, "--resume-loop"),
    ):
        refused = project.run(verb, "demo", *more, code=1)
        assert "cannot change loops" in refused.stderr and "automaton --update" in refused.stderr
        assert stored(first, second) == before, verb
    first.run("--apply", "demo")
    assert first.git("rev-parse", "main") == first.tip()

    installer.run("--update")
    assert installer.release() != old
    assert remembered(first) == state
