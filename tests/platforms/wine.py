"""Windows CPython, git and sh under wine. `sh scripts/test_platforms.sh` provides them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT


def tools():
    if not (folder := os.environ.get("PLATFORM_TOOLS")):
        pytest.skip("run `sh scripts/test_platforms.sh`")
    return Path(folder)


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    def __init__(self, home):
        self.profile = home / "Zoë O'Neil"
        self.profile.mkdir()
        self.python = tools() / "python/python.exe"
        folders = (tools() / "git/Library/mingw64/bin", self.python.parent)
        self.bare = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(tools() / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "winedbg.exe=d",
            "PYTHONPATH": windows(ROOT / "src"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.env = self.bare | {
            "WINEPATH": ";".join(map(windows, folders)),
            **{
                f"AUTOMATON_{name.upper()}": windows(self.profile / name)
                for name in ("state_dir", "cache_dir", "config_dir", "home")
            },
        }
        # The first program starts wine's services, which would hold its pipes open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for argv in (["wineserver", "-p30"], ["wine", "cmd", "/c", "exit"]):
            subprocess.run(argv, env=self.bare, **quiet)

    def run(self, *argv, env=None, cwd=None, code=0):
        ended = subprocess.run(
            ["wine", *map(str, argv)],
            env=env or self.env,
            cwd=cwd or self.profile,
            input=b"",
            capture_output=True,
            timeout=1800,
        )
        stdout, stderr = (said.decode(errors="replace") for said in (ended.stdout, ended.stderr))
        crash = self.profile / "state_dir/crash.log"
        story = stdout + stderr + (crash.read_text() if crash.exists() else "")
        assert ended.returncode == code, story
        return stdout

    def script(self, source, **options):
        return self.run(self.python, "-X", "utf8", "-c", source, **options)

    def automaton(self, *arguments, **options):
        argv = (self.python, "-m", "automaton", *arguments, "--json")
        return json.loads(self.run(*argv, **options))
