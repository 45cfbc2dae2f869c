import json
import os
import pty
import re
import shlex
import subprocess
import sys
import time

import pytest

from automaton.forges.posting import public_report
from automaton.loops.loop_json import load_definition
from automaton.reports.layout import width_of, wrap
from automaton.reports.period import choose_period
from automaton.reports.report import build_report
from automaton.store import log
from automaton.store.healing import WATCH, Watching
from automaton.store.outbox import OUTBOX
from automaton.store.records import Iteration
from automaton.store.state import JOURNAL, STATE
from tests.reports.stories import HOSTILE, Story
from tests.support import AUTOMATON, Project, automaton


def on_terminal(argv, cwd=None, **env):
    ours, theirs = pty.openpty()
    usual = {name: value for name, value in os.environ.items() if name != "NO_COLOR"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(argv, cwd=cwd, env=usual | {"TERM": "xterm"} | env, **streams):
        os.close(theirs)
        shown = b""
        try:
            while chunk := os.read(ours, 4096):
                shown += chunk
        except OSError:
            pass
    os.close(ours)
    return shown.decode()


def test_it_says_what_waits_the_trend_and_what_to_type(project):
    story = Story(project)
    story.land()
    story.add("held", "review", {"notes": "two\n"})
    story.land()

    status, text = story.status(), story.say("--status")

    assert (status["waiting"], status["held"], status["trend"]) == (2, [2], [10, 9, 8])
    for words in (
        "2 commits for main: `automaton --apply demo`",
        "10 -> 8 (20.0% better)",
        "`automaton --drop demo 2`",
        "`automaton --install-schedule demo`",
        "nothing today",
    ):
        assert words in text


@pytest.mark.parametrize(
    "taking",
    [
        [["merge", "automaton/demo"]],
        [["merge", "automaton/demo"], ["pack-refs", "--all"]],
        [["merge", "--squash", "automaton/demo"], ["commit", "-m", "Mine"]],
    ],
)
def test_work_that_the_user_took_by_hand_no_longer_waits(project, taking):
    story = Story(project)
    story.land()
    story.land()
    assert story.status()["waiting"] == 2

    for command in taking:
        project.git(*command)

    assert story.status()["waiting"] == 0


def test_only_later_work_waits_after_a_squash_with_the_users_own_words(project):
    story = Story(project)
    story.land()
    project.git("merge", "--squash", "automaton/demo")
    project.git("commit", "-m", "Mine")

    assert story.json("--tick")["outcome"] == "landed"
    assert story.status()["waiting"] == 1


def test_a_linked_worktree_sees_its_branches_move(project, tmp_path):
    project.git("worktree", "add", "-b", "side", tmp_path / "side")
    side = Project.__new__(Project)
    side.path = tmp_path / "side"
    story = Story(side)
    story.land()
    assert story.status()["waiting"] == 1
    side.git("merge", "automaton/demo")
    assert story.status()["waiting"] == 0


def test_it_starts_no_process_and_reads_little_of_a_long_log(project):
    story = Story(project)
    story.land()
    story.status()
    with (store := story.loop.store).transaction():
        for number in range(2, 1000):
            log.record(story.loop, Iteration(iteration=number, outcome="no-change"))
        # Reading this far back would be an error.
        store.query("UPDATE log SET body = ? WHERE iteration = 1", b"{")

    argv = [sys.executable, "-X", "importtime", *AUTOMATON[1:], "--status", "--json"]
    result = subprocess.run(argv, capture_output=True, text=True, check=True)

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "automaton.reports.status" in imported
    assert not imported & {"subprocess", "rich", "jinja2", "psutil", "filelock", "flask"}
    (status,) = json.loads(result.stdout)["loops"]
    assert (status["last"]["iteration"], status["waiting"], len(status["needs"])) == (999, 1, 1)


def test_a_moved_project_is_named_and_the_others_are_still_shown(project, tmp_path):
    Story(project)
    Story(Project(tmp_path / "other", {"value": "1\n"}), "other")
    project.path.rename(tmp_path / "moved")

    text = automaton().stdout

    assert "was moved or deleted" in text and "--delete-loop demo --project" in text
    assert "other: running" in text


@pytest.mark.parametrize("name", ["loop.json", ".state.loop", ".state.log", "store.sqlite", ".git"])
@pytest.mark.parametrize("damage", ["garbage", "folder"])
def test_a_damaged_file_is_no_crash(project, name, damage):
    story = Story(project)
    story.land()
    folders = {".git": project.path, "store.sqlite": story.loop.private}
    path = folders.get(name, story.loop.folder) / name
    if path.exists():
        path.rename(project.path.parent / "aside")
    path.mkdir() if damage == "folder" else path.write_bytes(b"\xff{\x00")

    text = story.say("--status")

    assert text.startswith("demo: ")
    # A view is never read; all else is named.
    assert {".git": "git", ".state.loop": "10 -> 9", ".state.log": "10 -> 9"}.get(
        name, name
    ) in text


def test_a_damaged_outbox_is_named_beside_the_rest(project):
    (story := Story(project)).land()
    story.loop.store.query("REPLACE INTO documents VALUES (?, ?, NULL)", OUTBOX.name, b"\xff{\0")
    text = story.say("--status")
    assert OUTBOX.name in text and "10 -> 9" in text


def test_a_tick_at_work_is_told_from_one_that_was_cut_off(project):
    story = Story(project)
    with story.loop.store.editing(JOURNAL) as journal:
        journal.in_flight = Iteration(iteration=1, outcome="interrupted", started=story.started)
    with story.loop.at_work():
        assert "iteration 1, for 8 h" in story.say("--status")
    assert "Iteration 1 was cut off" in story.say("--status")


def test_a_watch_is_shown_while_it_lasts(project):
    story = Story(project)
    story.loop.store.write(WATCH, Watching(commit=story.land().commit, until=time.time() + 630))
    assert re.search(r"Watching +[0-9a-f]{10}, for \d+ min more", story.say("--status"))


@pytest.mark.parametrize("width", [60, 120])
def test_every_verb_fits_the_terminal(project, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    story = Story(project, goal="速くする " * 40 + HOSTILE)
    story.night(12)
    story.land(summary=f"A long subject {HOSTILE}\n\n{'and a long body ' * 30}")
    story.add("failed", "agent", detail=HOSTILE * 3)

    shown = [
        story.plan.partition("Created")[0],
        story.say("--status"),
        story.say("--log"),
        story.say("--show", 14),
    ]
    shown += [
        story.say("--show", 13).partition("diff --git")[0],
        story.say("--report", "--no-measure"),
    ]

    for line in "\n".join(shown).splitlines():
        assert width_of(line) <= width or str(project.path) in line, line
        assert "\x1b" not in line and "\x07" not in line


def test_colour_is_for_terminals_that_want_it(project):
    Story(project).land(summary=HOSTILE)
    status = [*AUTOMATON, "--status"]

    coloured = on_terminal(status)

    assert "\x1b[32mrunning\x1b[0m" in coloured
    assert "\x1b[31m" not in coloured and "\x1b]" not in coloured
    assert "\x1b" not in on_terminal(status, NO_COLOR="1")
    assert "10 -> 9" in automaton("--status", env={"PYTHONIOENCODING": "cp1252"}).stdout


def test_progress_has_a_clock_on_a_terminal_and_is_plain_in_a_pipe():
    script = (
        "import time; from automaton.cli.output import progress, show\n"
        "progress('First [bold]'); time.sleep(2); progress('Second'); show('Result')"
    )
    shown = on_terminal([sys.executable, "-c", script], NO_COLOR="1")
    assert re.search(r"First \[bold\] \(\d+ s\)\r\n.*Second[^\n]*\r\nResult\r\n$", shown, re.DOTALL)
    assert not re.search(r"\x1b\[[\d;]*m", shown)

    argv = [sys.executable, "-c", script.replace("sleep(2)", "sleep(0)")]
    piped = subprocess.run(argv, capture_output=True, text=True)
    assert (piped.stdout, piped.stderr) == ("Result\n", "First [bold]\nSecond\n")


def test_a_command_is_never_broken():
    command = "`automaton --configure-loop demo --set goal=TEXT`"
    assert wrap(f"Mend it with {command}.", 30) == ["Mend it with", f"{command}."]
    assert wrap("x" * 70, 30) == ["x" * 30, "x" * 30, "x" * 10]


def test_held_work_is_named_however_old(project):
    story = Story(project)
    story.add("held", "review", {"notes": "two\n"})
    with story.loop.store.transaction():
        for number in range(2, 300):
            log.record(story.loop, Iteration(iteration=number, outcome="no-change"))

    assert story.status()["held"] == [1]
    assert "Decide on iteration 1" in story.say("--report")


def test_it_says_what_an_idle_tick_looked_at(project):
    story = Story(project)
    with story.loop.store.editing(STATE) as state:
        state.looked_at = "3 loops and their last 40 iterations"

    assert story.status()["looked_at"] == state.looked_at
    assert re.search(f"Looked at +{state.looked_at}", story.say("--status"))


def test_where_two_projects_have_a_loop_of_one_name_commands_name_the_project(project, tmp_path):
    Story(project).land()
    assert "--project" not in automaton().stdout
    other = Project(tmp_path / "an other", {"value": "10\n"})
    (story := Story(other)).land()

    (merge,) = re.findall(r"`automaton (--apply .*other.*)`", project.run().stdout)
    project.run(*shlex.split(merge))

    assert [(each.path / "value").read_text() for each in (project, other)] == ["10\n", "9\n"]
    commands = story.json("--report")["commands"].values()
    assert all(str(other.path) in shlex.split(command) for command in commands)
    report = build_report(story.loop, load_definition(story.loop), choose_period(story.loop, None))
    published = public_report(report)
    assert "--remeasure demo 1`" in published and "--project" not in published
