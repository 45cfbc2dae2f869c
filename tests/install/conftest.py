"""A copy of this source as the upstream, and real installations from it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, Project

_CACHE = Path(sys.prefix) / "uv-cache"


class Installer:
    def __init__(self, upstream, home):
        self.upstream, self.home = upstream, home
        self.clone = home / ".automaton"
        self.command = home / ".local/bin/automaton"

    def shell(self, *argv, code=0, stdin=None, env=None, timeout=1200):
        result = subprocess.run(
            list(map(str, argv)),
            input=stdin or "",
            cwd=self.home,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        assert code in (None, result.returncode), result.stdout + result.stderr
        return result

    def install(self, *flags, **options):
        """As `curl ... | sh` does it."""
        script = (ROOT / "install.sh").read_text()
        arguments = ("--repo", self.upstream.path, *flags)
        return self.shell("sh", "-s", "--", *arguments, stdin=script, **options)

    def run(self, *arguments, **options):
        return self.shell(self.command, *arguments, **options)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def publish(self, version):
        """A new upstream commit that can be told by its version."""
        source = self.upstream.path / "src/automaton/__init__.py"
        return self.upstream.commit({source: f'{source.read_text()}__version__ = "{version}"\n'})

    def release(self, pointer="current"):
        return self.clone / "releases" / (self.clone / "releases" / pointer).read_text().strip()


@pytest.fixture
def upstream(tmp_path):
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (tmp_path / "upstream" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "upstream" / name)
    return Project(tmp_path / "upstream", {})


@pytest.fixture
def installer(upstream, home, monkeypatch):
    """It builds with uv, and with a cache that outlives the test, which is many times faster."""
    (home / "bin" / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    monkeypatch.setenv("UV_CACHE_DIR", str(_CACHE))
    return Installer(upstream, home)
