"""Install and update under faults: the old command works or there is none; a rerun completes."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil
import pytest

from automaton import __version__
from tests.disk import on_a_disk
from tests.support import ROOT, needs_root

OFFLINE = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1"}


def timed(action):
    started = time.monotonic()
    action()
    return time.monotonic() - started


def kill_after(argv, seconds):
    """The process and all below it, with no chance to clean up."""
    process = psutil.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL)
    with suppress(psutil.TimeoutExpired):
        process.wait(seconds)
    with suppress(psutil.Error):
        process.suspend()
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.kill()
    process.wait()


def is_complete(installer):
    table = (installer.home / "crontab").read_text()
    status = installer.run("--status", "self-improvement").stdout
    return table.count("automaton-loop-tick.sh") == 1 and "trust-loop" not in status


@pytest.mark.slow
def test_an_install_that_is_killed(installer, home):
    seconds, chance = timed(installer.install), random.Random(5)
    for _ in range(20):
        for name in (".automaton", ".local"):
            shutil.rmtree(home / name)
        (home / "crontab").unlink()
        argv = ["sh", ROOT / "install.sh", "--repo", installer.upstream.path]
        kill_after(argv, chance.uniform(0, seconds))
        if installer.command.exists():
            installer.run("--status")
        installer.install()
        assert is_complete(installer)
        assert not list(home.glob(".automaton.new*"))


@pytest.mark.slow
def test_an_update_that_is_killed(installer):
    seconds, chance = timed(installer.install), random.Random(6)
    for number in range(20):
        commit = installer.publish(f"9.{number}")
        kill_after(["sh", installer.clone / "update.sh"], chance.uniform(0, seconds))
        installer.run("--status")
        installer.shell("sh", installer.clone / "update.sh")
        assert f"9.{number}" in installer.run("--version").stdout
        assert (
            installer.shell("git", "-C", installer.clone, "rev-parse", "HEAD").stdout
            == f"{commit}\n"
        )
        assert is_complete(installer)


@pytest.mark.slow
def test_a_power_cut_after_an_install_and_after_an_update(installer, home, tmp_path):
    with on_a_disk(home, tmp_path) as disk:
        installer.install("--no-loop")
        disk.blink()
        assert __version__ in installer.run("--version").stdout
        installer.publish("9.1")
        installer.run("--update")
        disk.blink()
        assert "9.1" in installer.run("--version").stdout
        assert installer.shell("git", "-C", installer.clone, "status", "-s").stdout == ""


@pytest.mark.slow
def test_with_no_network_and_then_two_at_once(installer, home):
    def both(action):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: action(), range(2)))

    assert "network" in installer.install(env=OFFLINE, code=1).stderr
    assert not installer.clone.exists()
    both(installer.install)
    assert is_complete(installer)

    installer.publish("9.1")
    installer.run("--update", env=OFFLINE, code=1)
    away = installer.upstream.path.rename(home / "away")
    assert "network" in installer.run("--update", code=1).stderr
    away.rename(installer.upstream.path)
    assert "9.1" not in installer.run("--version").stdout
    both(lambda: installer.run("--update"))
    assert "9.1" in installer.run("--version").stdout


@pytest.mark.slow
def test_with_a_full_disk(installer, home):
    needs_root()
    script = """
        set -ex
        size() { mount -o "remount,size=$1" "$HOME"; }
        mount -t tmpfs -o size=20m none "$HOME"
        sh "$1/install.sh" --no-loop && exit 1
        test -z "$(ls -A "$HOME")"
        size 1g; sh "$1/install.sh" --no-loop
        git -C "$1" commit -q --allow-empty -m Newer
        size "$(($(du -sm "$HOME" | cut -f1) + 20))m"
        "$HOME/.local/bin/automaton" --update && exit 1
        "$HOME/.local/bin/automaton" --status
        size 1g; "$HOME/.local/bin/automaton" --update
    """
    (small := home / "small").mkdir()
    argv = ("unshare", "--mount", "sh", "-c", script, "-", installer.upstream.path)
    result = installer.shell(*argv, env={"HOME": os.fspath(small)})
    assert result.stderr.count("No space left") >= 2
    assert "Updated" in result.stdout
