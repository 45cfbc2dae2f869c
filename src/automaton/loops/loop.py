"""A loop's identity, and the places that follow from it."""

import os
import re
import shlex
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.system.files import Busy, is_held, locked
from automaton.system.text import fingerprint

# It has to work as a folder, a branch and a scheduler's unit, on every system.
_NAME = re.compile(r"(?!.*\.\.|.*\.lock$|.*\.$)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Loop:
    name: str
    project: Path

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise AutomatonError(
                f"{self.name!r} cannot be the name of a loop.",
                "Use up to 64 letters, digits, dashes and underscores, such as `speed-2`.",
            )

    @cached_property
    def key(self) -> str:
        """A name that is unique on the machine."""
        return f"{self.name}-{fingerprint(str(self.project), 8)}"

    @cached_property
    def folder(self) -> Path:
        """The definition, the state, the log and the tasks."""
        return loops_folder(self.project) / self.name

    @cached_property
    def private(self) -> Path:
        """What a clone or a checkout must not be able to supply: trust, stubs, locks, caches."""
        return paths.state_dir() / "loops" / self.key

    @cached_property
    def workspaces(self) -> Path:
        return paths.cache_dir() / "workspaces" / self.key

    @property
    def definition_file(self) -> Path:
        return self.folder / "loop.json"

    @property
    def prompt_file(self) -> Path:
        return self.folder / "prompt.md.j2"

    @property
    def log_file(self) -> Path:
        return self.folder / ".state.log"

    @cached_property
    def ignore_file(self) -> Path:
        return self.project / self.folder.relative_to(self.project).parts[0] / ".gitignore"

    @property
    def baseline_file(self) -> Path:
        """What is known of the baseline. Without it, the next tick finds that out again."""
        return self.private / "baseline.json"

    @property
    def branch(self) -> str:
        return f"automaton/{self.name}"

    @property
    def audit_refs(self) -> str:
        return f"refs/automaton/{self.name}/"

    @property
    def own_refs(self) -> tuple[str, str]:
        """The folders of refs that only this loop writes: its audit refs and its runs' tags."""
        return self.audit_refs, f"refs/tags/{self.branch}/"

    def logs(self, iteration: int | str) -> Path:
        return self.folder / "iterations" / str(iteration)

    def git_folder(self) -> Path:
        """Where the refs are, found without git. In a worktree or a submodule, a file says so."""
        folder = self.project / ".git"
        if folder.is_file():
            folder = self.project / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        if (folder / "commondir").is_file():
            folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
        return folder

    def locked(self, wait: float = 0) -> AbstractContextManager[None]:
        """Hold the tick's lock, or raise `Busy`."""
        busy = Busy(
            f"A tick or a run of {self.name} is at work.",
            f"Try again when it has ended. Watch it with {self.command('log', '--follow')}, "
            f"or end it with {self.command('stop-loop')}.",
        )
        return locked(self.private / "tick.lock", wait, busy)

    def at_work(self) -> AbstractContextManager[None]:
        """A second lock, for onlookers to try. A try of the first could make a tick skip."""
        return locked(self.private / "work.lock")

    def is_at_work(self) -> bool:
        return is_held(self.private / "work.lock")

    def command(self, verb: str, *arguments: object) -> str:
        """What the user types for `verb` on this loop, quoted for use in a message."""
        return f"`{shlex.join(['automaton', f'--{verb}', self.name, *map(str, arguments)])}`"


def loops_folder(project: Path) -> Path:
    installation = paths.installation()
    if project / ".automaton" == installation:
        # Else the installation's loops would pass for those of the home folder.
        return installation / "loops" / ".home"
    return (project if project == installation else project / ".automaton") / "loops"


def own_loop() -> Loop:
    return Loop("self-improvement", paths.installation())
