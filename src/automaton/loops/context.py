"""All that the steps of a tick share."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.loops import trust
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.spare import append_to_log
from automaton.system.process import Result
from automaton.system.repo import Repo
from automaton.system.sandbox import choose_sandbox
from automaton.system.sandbox.policy import Sandbox
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.system.text import one_line, tail
from automaton.system.workspace import Scan, Workspace

Say = Callable[[str], None]
LOG_LIMIT = 256 * 1024
_PROGRESS_WIDTH = 72


@dataclass(frozen=True)
class Context:
    loop: Loop
    definition: Definition
    digest: str
    repo: Repo
    sandbox: Sandbox
    scope: Scope
    say: Say
    """Tells whoever is waiting what is being done."""
    logs: Path
    warnings: list[str]
    run: str | None = None
    scans: dict[str, tuple[int, Future[Scan]]] = field(default_factory=dict)
    """For a workspace, how many commands had started when a scan of it began, and that scan."""

    @classmethod
    def open(
        cls, loop: Loop, definition: Definition, scope: Scope, say: Say, run: str | None = None
    ) -> "Context":
        repo = Repo.containing(loop.project)
        if repo.root != loop.project:
            raise AutomatonError(
                f"{loop.project} is no longer the root of a git repository.",
                f"Restore it, or remove the loop with {loop.command('delete-loop')}.",
            )
        sandbox, warning = choose_sandbox(definition.sandbox.mode)
        digest, warnings = trust.digest(loop, definition), [warning] if warning else []
        return cls(
            loop,
            definition,
            digest,
            repo,
            sandbox,
            scope,
            say,
            loop.logs("baseline"),
            warnings,
            run,
        )

    @property
    def base(self) -> str:
        if not self.definition.base:
            raise AutomatonError(
                f"{self.loop.name} names no base branch.",
                f"Name one: {self.loop.command('configure-loop', '--set', 'base=main')}.",
            )
        return self.definition.base

    @property
    def circumstances(self) -> str:
        """What a cached finding about the loop's commands rests on."""
        return f"{self.digest} {self.sandbox.name}"

    def workspace(self, slot: str) -> Workspace:
        return Workspace(self.repo, self.loop.workspaces / slot)

    def say_running(self, step: str, command: str | None) -> None:
        """One line of progress. The plan and the logs have the whole command."""
        self.say(one_line(f"{step}: {command}", _PROGRESS_WIDTH))

    def logging_to(self, folder: Path) -> "Context":
        return replace(self, logs=folder)

    def write_log(self, name: str, text: str) -> None:
        """Add to one of the iteration's logs, without secrets and up to a fixed size."""
        path = self.logs / name
        if not path.exists() or path.stat().st_size < 4 * LOG_LIMIT:
            append_to_log(self.loop, path, tail(redact(text[-2 * LOG_LIMIT :]), LOG_LIMIT) + "\n")

    def log_command(self, name: str, command: str, result: Result) -> None:
        self.write_log(name, f"$ {command}")
        self.write_log(name, f"{result.out}{result.err}[exit {result.code}, {result.wall:.2f} s]")
