import subprocess
import sys

from automaton.system.scope import awake
from tests.support import processes_with, wait_for


def inhibitor(home, script):
    path = home / "bin" / "systemd-inhibit"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_sleep_is_held_off_for_the_block_only(home):
    program = inhibitor(home, 'echo "$1" >>"$HOME/asked"; shift 3; "$@"; exit')
    (home / "asked").touch()
    with awake():
        wait_for(lambda: len((home / "asked").read_text().split()) == 2)
        assert processes_with(program)
    assert sorted((home / "asked").read_text().split()) == ["--what=idle", "--what=sleep"]
    wait_for(lambda: not processes_with(program))


def test_a_killed_tick_lets_the_machine_sleep_again(home):
    program = inhibitor(home, 'shift 3; "$@"; exit')
    script = "from automaton.system.scope import awake\nwith awake(): input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE) as tick:
        wait_for(lambda: processes_with(program))
        tick.kill()
    wait_for(lambda: not processes_with(program))
