"""What it takes to run a loop's commands on a commit. Work that runs none does not get one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from automaton.loops.definition import METER, Definition, SandboxSettings
from automaton.store.loop import Loop
from automaton.system.git.private import PrivateRepo
from automaton.system.process import Result
from automaton.system.sandbox.policy import Sandbox
from automaton.system.scope import Scope
from automaton.system.secrets import redact
from automaton.system.text import one_line, tail

Say = Callable[[str], None]
LOG_LIMIT = 256 * 1024
_PROGRESS_WIDTH = 72


class Log(Struct, frozen=True):
    folder: Path
    say: Say
    """Tells whoever is waiting what is being done."""
    warnings: list[str] = []

    def warn(self, *warnings: str) -> None:
        self.warnings.extend(warning for warning in warnings if warning not in self.warnings)

    def running(self, step: str, command: str | None) -> None:
        """One line of progress. The plan and the logs have the whole command."""
        self.say(one_line(f"{step}: {command}".replace(f"{METER} ", ""), _PROGRESS_WIDTH))

    def write(self, name: str, text: str) -> None:
        """Add to one of the logs, without secrets and up to a fixed size."""
        path = self.folder / name
        if not path.exists() or path.stat().st_size < 4 * LOG_LIMIT:
            append(path, tail(redact(text[-2 * LOG_LIMIT :]), LOG_LIMIT) + "\n")

    def command(self, name: str, command: str, result: Result) -> None:
        self.write(name, f"$ {command}")
        self.write(name, f"{result.out}{result.err}[exit {result.code}, {result.wall:.2f} s]")


def append(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as log:
        log.write(text)


@dataclass(frozen=True)
class Context:
    loop: Loop
    definition: Definition
    digest: str
    repo: PrivateRepo
    sandbox: Sandbox
    hidden: Sequence[Path]
    """What no command may read."""
    scope: Scope
    log: Log
    brought: Sequence[str] = ()
    """The paths of the loop's folder that a measuring command also finds in its tree."""

    @property
    def circumstances(self) -> str:
        """What a cached finding about the loop's commands rests on."""
        return f"{self.digest} {self.sandbox.name}"

    def logging_to(self, folder: Path, say: Say | None = None) -> "Context":
        return replace(self, log=Log(folder, say or self.log.say, self.log.warnings))


def writable_folders(project: Path, settings: SandboxSettings) -> list[Path]:
    return [(project / Path(name).expanduser()).resolve() for name in settings.writable]
