"""Throwaway projects, and the real command to use on them."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from automaton.store.loop import Loop
from tests.forking import run_forked

ROOT = Path(__file__).parents[1]
AUTOMATON = [sys.executable, "-P", "-m", "automaton"]
DECREMENT = "echo $(($(cat value) - 1)) > value"


def unavailable(why):
    """Skip on a user's machine. CI has to have everything."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def require(program):
    if not shutil.which(program):
        unavailable(f"{program} is not installed")


def needs_root():
    """A root that may really mount, which one inside a sandbox may not."""
    require("unshare")
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        unavailable("this needs root")


def automaton(*arguments, cwd=None, code=0, stdin="", env=None):
    """Run the command. `code` is the exit code to insist on; None takes any.

    With `env` it gets a new interpreter, since some variables count only when one starts.
    """
    words, cwd = list(map(str, arguments)), cwd or Path.home()
    if env is None:
        result = run_forked(words, cwd, stdin, dict(os.environ))
    else:
        options = {"input": stdin, "capture_output": True, "text": True, "timeout": 600}
        result = subprocess.run([*AUTOMATON, *words], cwd=cwd, env=os.environ | env, **options)
    crash = Path.home() / ".local/state/automaton/crash.log"
    story = result.stdout + result.stderr + (crash.read_text() if crash.exists() else "")
    assert result.returncode == code or (code is None and result.returncode != 3), story
    return result


def settings(values):
    """`--set` options. `metric__command` stands for `metric.command`."""
    pairs = (f"{key.replace('__', '.')}={json.dumps(value)}" for key, value in values.items())
    return [word for pair in pairs for word in ("--set", pair)]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def own_nap(seconds):
    """An argument for `sleep` that no test which runs beside this one has."""
    return f"{seconds:.1f}{os.getpid()}"


def processes_with(word):
    """The live processes that have `word` as one of their arguments."""
    everyone = psutil.process_iter(["cmdline"])
    return [process for process in everyone if word in (process.info["cmdline"] or [])]


class Project:
    """A git repository with one loop, called `demo` unless a test names another."""

    def __init__(self, path, files=None):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.git("config", "user.name", "Owner")
        self.git("config", "user.email", "owner@example.com")
        if files is not None:
            self.commit(files, "Start")

    def git(self, *arguments, check=True):
        result = subprocess.run(
            ["git", *map(str, arguments)], cwd=self.path, capture_output=True, text=True
        )
        assert result.returncode == 0 or not check, result.stderr
        return result.stdout.strip()

    def write(self, files):
        """A file that starts with `#!` is made executable."""
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--no-verify", "-m", message)
        return self.git("rev-parse", "HEAD")

    def run(self, *arguments, **options):
        return automaton(*arguments, cwd=self.path, **options)

    def json(self, *arguments, code=None, **options):
        return json.loads(self.run(*arguments, "--json", code=code, **options).stdout)

    def start(self, *arguments):
        """Start the command and leave it running."""
        return subprocess.Popen(
            [*AUTOMATON, *arguments], cwd=self.path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )

    def create(self, name="demo", template=None, **values):
        """An approved loop with exactly these settings."""
        source = ["--from-template", template] if template else []
        self.run("--create-loop", name, *source, "--trust", "--skip-checks", *settings(values))

    def loop(self, agent=DECREMENT, name="demo", **values):
        """An approved loop that wants a lower number in the file `value`."""
        usual = {"agent__command": agent, "metric__command": "cat value", "metric__exact": True}
        self.create(name, **usual | values)

    def configure(self, name="demo", **values):
        self.run("--configure-loop", name, "--trust", "--skip-checks", *settings(values))

    def tick(self, name="demo", **options):
        return self.json("--tick", name, **options)

    def ends(self, outcome, reason=None, name="demo", **options):
        """Tick, insist on how it ends, and return its record."""
        record = self.tick(name, **options)
        assert (record.get("outcome"), record.get("reason")) == (outcome, reason), record
        return record

    def status(self, name="demo"):
        return self.json("--status", name)["loops"][0]

    def log(self, name="demo"):
        return self.json("--log", name)["iterations"]

    def folder(self, name="demo"):
        return self.path / ".automaton" / "loops" / name

    def logs(self, name="demo"):
        """The folder with each iteration's logs."""
        return Loop(name, self.path).logs(1).parent

    def tip(self, name="demo"):
        return self.git("rev-parse", f"automaton/{name}")

    def landed(self, path, name="demo"):
        return self.git("show", f"automaton/{name}:{path}")

    def files(self, commit="automaton/demo"):
        return self.git("ls-tree", "-r", "--name-only", commit).splitlines()

    def checkout(self):
        """All that is the user's own: files, index, HEAD, stash and config."""
        inside = (path for path in self.path.rglob("*") if path.is_file())
        own = [p for p in inside if p.relative_to(self.path).parts[0] not in (".git", ".automaton")]
        own += [self.path / ".git" / name for name in ("index", "HEAD", "config")]
        content = {str(path): path.read_bytes() for path in own}
        return content, self.git("rev-parse", "HEAD"), self.git("stash", "list")
