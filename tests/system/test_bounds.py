"""Memory, disk and deadlines. The limits are small, so that no test strains the machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from automaton.errors import OutOfTime
from automaton.store.loop import Loop
from automaton.system import bounds, files
from automaton.workspaces.preparing import prepare
from tests.confinement import context_for
from tests.support import AUTOMATON, DECREMENT, needs_root, own_nap, processes_with

PYTHON = f"{sys.executable} -IS -c"
HOG = f"{PYTHON} 'import time; x = b\"x\" * 60_000_000; time.sleep(600)'"
NEST = f'{PYTHON} \'import os\nfor _ in range(1500): os.mkdir("abcd"); os.chdir("abcd")\''
each_sandbox = pytest.mark.parametrize("sandbox", ["bubblewrap", "Landlock", "none"])


def shell_with(project, sandbox, **limits):
    context = context_for(project, sandbox, limits=limits)
    return prepare(context, "slot", context.repo.tip("main"))


@each_sandbox
def test_the_memory_of_all_its_processes_counts_together(project, sandbox):
    nap, shell = own_nap(607), shell_with(project, sandbox, memory_bytes=100_000_000)
    result = shell.run(f"{HOG} & setsid sleep {nap} & {HOG}", timeout=100)
    assert "more than 100 MB of memory (limits.memory_bytes)" in result.explain()
    assert not (result.ok or result.timed_out or processes_with(nap))


def test_pages_that_forked_processes_share_count_once(project):
    forks = 'import os, time; x = b"x" * 60_000_000; os.fork(); os.fork(); time.sleep(1)'
    shell = shell_with(project, "none", memory_bytes=150_000_000)
    assert shell.run(f"{PYTHON} '{forks}'", timeout=100).ok


@each_sandbox
@pytest.mark.parametrize("place", [".", "$TMPDIR"])
def test_a_command_that_writes_too_much_is_ended_and_its_files_go(project, sandbox, place):
    shell = shell_with(project, sandbox, disk_bytes=2_000_000)
    command = f"echo 9 > value; head -c 3000000 /dev/zero > {place}/large; sleep 600"
    assert "more than 2 MB (limits.disk_bytes)" in shell.run(command, timeout=100).explain()
    assert shell.workspace.departures()[0] == ["value"]
    assert not (shell.workspace.tree / "large").exists()


def test_what_was_there_before_is_not_the_commands(project):
    project.commit({"data": "x" * 3_000_000})
    shell = shell_with(project, "none", disk_bytes=2_000_000)
    shell.scope.sleep(0.1)
    assert shell.run("echo 1 > new", timeout=100).ok


def test_by_default_a_share_of_the_free_space_stays_free(project, monkeypatch):
    shell, usage = shell_with(project, "none"), shutil.disk_usage(project.path)

    def small_disk(_):
        return usage._replace(free=0 if (shell.workspace.tree / "large").exists() else 4_000_000)

    monkeypatch.setattr(bounds.shutil, "disk_usage", small_disk)
    assert shell.run("head -c 1000 /dev/zero > large", timeout=100).ok
    (shell.workspace.tree / "large").unlink()
    assert "3 MB" in shell.run("head -c 4000000 /dev/zero > large", timeout=100).explain()


def test_an_agent_that_fills_its_share_fails_and_a_gate_that_does_rejects(project):
    project.loop(f"{DECREMENT}; head -c 3000000 /dev/zero > large", limits__disk_bytes=2_000_000)
    assert "limits.disk_bytes" in project.ends("failed", "agent")["detail"]
    gate = "[ $(cat value) = 10 ] || head -c 3000000 /dev/zero > large"
    project.configure(agent__command=DECREMENT, gates=[gate])
    assert "limits.disk_bytes" in project.ends("rejected", "gate")["detail"]


@pytest.mark.long
def test_folders_nested_beyond_any_path_break_neither_ticks_nor_deleting(project):
    project.loop(f"{DECREMENT}; {NEST}; cd ~; {NEST}; chmod 0 abcd", gates=[NEST])
    project.ends("landed")
    project.ends("landed")
    project.run("--delete-loop", "demo")
    assert not Loop("demo", project.path).workspaces.exists()


@pytest.mark.long
def test_a_file_at_the_bottom_of_1500_folders_is_rejected_and_crashes_nothing(project):
    nest = 'd=$(printf "a/%.0s" $(seq 1500)); mkdir -p $d; touch ${d}f'
    project.loop(f"{DECREMENT}; rm -rf a; {nest}")
    for _ in range(2):
        assert "too long" in project.ends("rejected", "too-large")["detail"]
    project.run("--delete-loop", "demo")
    assert not Loop("demo", project.path).workspaces.exists()


@pytest.mark.quick
def test_removing_follows_no_link_however_deep_and_closed(tmp_path, monkeypatch):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/file").touch()
    monkeypatch.chdir(tmp_path)
    for _ in range(1100):
        os.mkdir("deep")  # noqa: PTH102
        os.chdir("deep")
    os.symlink(tmp_path / "kept", "link")  # noqa: PTH211
    os.chdir(tmp_path)
    (tmp_path / "deep/deep").chmod(0)
    files.remove(tmp_path / "deep")
    assert [path.name for path in tmp_path.rglob("*")] == ["kept", "file"]


@pytest.mark.long
def test_a_checkout_that_hangs_in_a_filter_keeps_the_deadline(project):
    project.commit({".gitattributes": "value filter=slow\n"})
    project.git("config", "filter.slow.smudge", f"sleep {(nap := own_nap(608))}; cat")
    context = context_for(project)
    with pytest.raises(OutOfTime), context.scope.active(), context.scope.limited(0.5):
        prepare(context, "slot", context.repo.tip("main"))
    assert not processes_with(nap)


@pytest.mark.parametrize("sandbox", ["Landlock", "none"])
def test_the_temporary_folder_is_short_enough_for_a_socket_and_ends_with_its_command(
    project, sandbox
):
    manager = "import multiprocessing; multiprocessing.Manager().dict()"
    result = shell_with(project, sandbox).run(f"{PYTHON} '{manager}' && echo $TMPDIR", timeout=100)
    assert result.ok and len(result.out) < 60, result.err
    assert not os.path.lexists(result.out.strip())


@pytest.mark.long
def test_a_disk_that_an_agent_has_really_filled_is_free_again_after_the_tick(project, home):
    needs_root()
    script = """set -e
        mount -t tmpfs -o size=40m small "$HOME/small"
        "$@" --create-loop demo --trust --skip-checks --set metric.command='cat value' \\
            --set 'agent.command=cat /dev/zero > ~/large; echo Full; sleep 600' >&2
        "$@" --tick demo --json || true
        df --output=pcent "$HOME/small" | tr -dc 0-9"""
    (home / "small").mkdir()
    places = {
        f"AUTOMATON_{kind.upper()}_DIR": f"{home}/small/{kind}" for kind in ("state", "cache")
    }
    argv = ["unshare", "--mount", "sh", "-c", script, "sh", *AUTOMATON]
    told = subprocess.check_output(argv, cwd=project.path, env=os.environ | places, text=True)
    record, _, used = told.rpartition("\n")
    assert json.loads(record)["outcome"] == "failed" and int(used) < 25, told
