"""A throwaway project and home, driven through the installed command."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMMAND = str(Path(sys.executable).with_name("automaton"))


def as_options(settings: dict[str, object]) -> list[str]:
    return [w for key, value in settings.items() for w in ("--set", f"{key}={json.dumps(value)}")]


@dataclass(frozen=True)
class Scratch:
    folder: Path

    @property
    def project(self) -> Path:
        return self.folder / "project"

    def run(self, *words: str) -> str:
        rustup = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder / "home"), "RUSTUP_HOME": rustup}
        done = subprocess.run(words, cwd=self.project, env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{words} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def commit(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)
        self.run("git", "init", "-qb", "main")
        self.run("git", "add", "-A")
        self.run("git", "-c", "user.name=Owner", "-c", "user.email=o@example.com", "commit", "-qm.")

    def create(self, name: str, settings: dict[str, object]) -> str:
        """Make an approved loop, and return its plan."""
        settings = {"healer.every": 0, "limits.stall": 1000} | settings
        return self.run(COMMAND, "--create-loop", name, "--trust", *as_options(settings))

    def iterate(self, name: str) -> dict[str, Any]:
        """One iteration's last outcome, after the second measurement if it gets one."""
        record = json.loads(self.run(COMMAND, "--tick", name, "--json"))
        if record["reason"] == "inconclusive":
            record = json.loads(self.run(COMMAND, "--tick", name, "--json"))
        return record


@contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("project", "home"):
            Path(folder, name).mkdir()
        yield Scratch(Path(folder))
