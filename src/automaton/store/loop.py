"""A loop's identity, and every place that follows from it."""

import re
import shlex
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.store.database import Store
from automaton.system.files import Busy, is_held, locked
from automaton.system.text import fingerprint

# It has to work as a folder, a branch and a scheduler's unit, on every system.
_NAME = re.compile(r"(?!.*\.\.|.*\.lock$|.*\.$)[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Loop:
    name: str
    project: Path
    scratch: Path | None = None
    """For a dry run: where its copy of the store and its workspaces are."""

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

    # In the project: what people write, and the two views.

    @cached_property
    def folder(self) -> Path:
        return loops_folder(self.project) / self.name

    @property
    def definition_file(self) -> Path:
        return self.folder / "loop.json"

    @property
    def prompt_file(self) -> Path:
        return self.folder / "prompt.md.j2"

    @property
    def state_view(self) -> Path:
        return self.folder / ".state.loop"

    @property
    def log_view(self) -> Path:
        return self.folder / ".state.log"

    @property
    def ignore_file(self) -> Path:
        return self.project / self.folder.relative_to(self.project).parts[0] / ".gitignore"

    @property
    def branch(self) -> str:
        return f"automaton/{self.name}"

    @property
    def candidate_refs(self) -> str:
        return f"refs/automaton/{self.name}/"

    # Outside it: what no clone or checkout may supply, and no `git clean` may take.

    @cached_property
    def private(self) -> Path:
        return self.scratch / "private" if self.scratch else paths.state_dir() / "loops" / self.key

    @property
    def store_file(self) -> Path:
        return self.private / "store.sqlite"

    @property
    def store(self) -> Store:
        """The first use brings in what an earlier release stored, or an earlier place left."""
        if not self.store_file.exists():
            from automaton.store.upgrade import upgrade

            if as_it_was := upgrade(self):
                return as_it_was
        return Store(self.store_file, self._show_changes)

    def _show_changes(self) -> None:
        from automaton.store.views import write_views

        # The next tick writes them again, and reports it if that still fails.
        with suppress(OSError):
            write_views(self)

    @property
    def repository(self) -> Path:
        """The private repository, which the project's loops share."""
        return paths.state_dir() / "repositories" / f"{fingerprint(str(self.project))}.git"

    @cached_property
    def workspaces(self) -> Path:
        return (self.scratch or paths.cache_dir()) / "workspaces" / self.key

    @property
    def builder(self) -> Path:
        """Whose build cache it uses. A project's loops share one."""
        return self.project

    @property
    def snapshots(self) -> Path:
        return self.private / "snapshots"

    @property
    def service(self) -> Path:
        """Not in the cache, which may be deleted: a service keeps data beside its code."""
        return self.private / "service"

    def logs(self, iteration: int | str) -> Path:
        return self.private / "iterations" / str(iteration)

    def output(self, name: str) -> Path:
        """What a process with no terminal prints: `run`, `triggered` or `scheduled-error`."""
        return self.private / f"{name}.log"

    def stub(self, suffix: str) -> Path:
        return self.private / f"automaton-loop-tick{suffix}"

    @property
    def heartbeat(self) -> Path:
        """Touched whenever the scheduler fires, which is the only portable proof that it does."""
        return self.private / "heartbeat"

    def probe_file(self, kind: str) -> Path:
        """What the stub leaves of a probe: findings (json), stderr (log) and exit code (end)."""
        return self.private / f"probe.{kind}"

    @property
    def request_file(self) -> Path:
        """The body of a request to the forge, which its client reads from a file."""
        return self.private / "github-request.json"

    def lock(self, name: str) -> Path:
        """For work that takes too long for a transaction."""
        return self.private / f"{name}.lock"

    def locked(self, wait: float = 0) -> AbstractContextManager[None]:
        """Hold the tick's lock, or raise `Busy`."""
        # An upgrade takes the same lock, so it has to come first.
        return locked(self.lock("tick"), wait, self.store.refusal or self.busy())

    def busy(self) -> Busy:
        return Busy(
            f"A tick or a run of {self.name} is at work.",
            f"Try again when it has ended. Watch it with {self.command('log', '--follow')}, "
            f"or end it with {self.command('stop-loop')}.",
        )

    def at_work(self) -> AbstractContextManager[None]:
        """A second lock, for onlookers to try. A try of the first could make a tick skip."""
        return locked(self.lock("work"))

    def is_at_work(self) -> bool:
        return is_held(self.lock("work"))

    def command(self, verb: str, *arguments: object) -> str:
        """What the user types for `verb` on this loop, quoted for use in a message."""
        words = ["automaton", f"--{verb}", self.name, *map(str, arguments)]
        if "--project" not in words and self.has_namesake:
            words += ["--project", str(self.project)]
        return f"`{shlex.join(words)}`"

    @cached_property
    def has_namesake(self) -> bool:
        """Whether the name alone could mean the loop of another project."""
        entries = (paths.state_dir() / "loops").glob(f"{self.name}-{'[0-9a-f]' * 8}/entry.json")
        if any(entry.parent.name != self.key for entry in entries):
            return True
        # A clone may have brought a loop that this machine does not know yet.
        with suppress(OSError):
            for place in (Path.cwd(), *Path.cwd().parents):
                if (place / ".git").exists():
                    return place != self.project and Loop(self.name, place).definition_file.exists()
        return False


def loops_folder(project: Path) -> Path:
    installation = paths.installation()
    if project / ".automaton" == installation:
        # Else the installation's loops would pass for those of the home folder.
        return installation / "loops" / ".home"
    return (project if project == installation else project / ".automaton") / "loops"


def own_loop() -> Loop:
    return Loop("self-improvement", paths.installation())


def everyones_lock(name: str) -> list[Path]:
    """The lock of this name of each loop on the machine that has ever taken it."""
    return list((paths.state_dir() / "loops").glob(f"*/{name}.lock"))
