"""Finding an agent CLI, under a scheduler's bare PATH too, and getting it ready to start."""

import json
import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from automaton.agents.calls.variables import place_variables
from automaton.agents.cli.adapter import Cli, Launch
from automaton.agents.cli.home import Home
from automaton.agents.cli.reach import Reach
from automaton.loops.budget import UNPRICED_CALLS
from automaton.loops.definition import AgentSettings, Definition
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system.process import Result
from automaton.system.secrets import redact
from automaton.system.text import duration
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

_HOME_FOLDERS = """
    .local/bin .claude/local .opencode/bin .npm-global/bin .bun/bin .local/share/pnpm Library/pnpm
    .volta/bin .nvm/versions/node/*/bin .config/nvm/versions/node/*/bin
    .local/share/fnm/node-versions/*/installation/bin .local/share/mise/installs/node/*/bin
    .asdf/installs/nodejs/*/bin .nodenv/versions/*/bin
""".split()
VERSION = re.compile(r"\d+\.\d+\.\d+[\w.+-]*")


@dataclass(frozen=True)
class Program:
    path: Path
    node: Path | None = None
    """The interpreter, if it is a node script."""

    @property
    def argv(self) -> list[str]:
        return [str(self.node), str(self.path.resolve())] if self.node else [str(self.path)]

    @property
    def folders(self) -> list[Path]:
        """What the sandbox has to show: an installer may use the CLI's own, hidden, folder."""
        real = self.path.resolve()
        modules = [folder for folder in real.parents if folder.name == "node_modules"]
        own = {self.path, self.path.parent, modules[-1] if modules else real.parent}
        return sorted(folder for folder in own if not Path.home().is_relative_to(folder))

    @property
    def version(self) -> str | None:
        """Read from the files, since a program that hangs cannot be asked."""
        real = self.path.resolve()
        for folder in real.parents[:3]:
            with suppress(OSError, ValueError, KeyError, TypeError):
                if "node_modules" in folder.parts:
                    return str(json.loads((folder / "package.json").read_bytes())["version"])
        named = (VERSION.match(part) for part in reversed(real.parts[-3:]))
        return next((found[0] for found in named if found), None)


def find_program(name: str) -> Program | None:
    if not (path := find(name)):
        return None
    with path.open("rb") as file:
        script = re.match(rb"#! ?/usr/bin/env (-S )?node\b", file.read(40))
    # A version manager keeps each node's packages beside it, and those need that node.
    beside = shutil.which("node", path=path.parent)
    return Program(path, (Path(beside) if beside else find("node")) if script else None)


def find(name: str) -> Path | None:
    """On PATH, else where installers and version managers put it, the newest version first."""
    on_path = (folder for folder in os.get_exec_path() if Path(folder).is_absolute())
    found = shutil.which(name, path=os.pathsep.join(on_path))
    if not found:
        groups = (sorted(Path.home().glob(f), key=_numbers, reverse=True) for f in _HOME_FOLDERS)
        found = shutil.which(name, path=os.pathsep.join(str(f) for group in groups for f in group))
    return Path(found) if found else None


def _numbers(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", str(path))]


_VERSION_SECONDS = 10


class LastStarted(Struct):
    name: str = ""
    release: str | None = None


_LAST_STARTED = Document("local/agent-version", LastStarted)


def require_program(cli: Cli, loop: Loop, settings: AgentSettings) -> Program:
    if program := find_program(name := cli.program(settings)):
        return program
    how = f" with `npm install -g {cli.package}`" if cli.package else ""
    raise Failure(
        "setup",
        f"{name} is not installed, or not on this PATH.\nInstall it{how}. If you have it, run "
        f"{loop.command('install-schedule')} from a terminal where it works.",
    )


def private_home(context: Context, shell: Shell) -> Home:
    seconds = context.definition.agent.timeout_seconds
    return Home(shell, place_variables(context.loop), seconds, Path.home())


def unknown_cost(cli: Cli, definition: Definition) -> str:
    calls = definition.limits.calls_per_day
    return (
        f"{cli.name} reports no price, so its cost is unknown to limits.usd_per_day. "
        f"It gets {UNPRICED_CALLS if calls is None else calls} calls a day (limits.calls_per_day). "
        "Set agent.prices to count money."
    )


class Start:
    """A CLI with its home furnished, ready to be run."""

    def __init__(
        self,
        cli: Cli,
        program: Program,
        context: Context,
        shell: Shell,
        launch: Launch,
        provider: str | None = None,
    ) -> None:
        """`provider` replaces the hosts of the CLI's own."""
        self.cli, self.program, self.launch = cli, program, launch
        self.context, self._shell = context, shell
        self.variables = {**cli.furnish(launch), **launch.variables}
        self.variables |= dict.fromkeys(cli.temporary_variables, shell.variables()["TMPDIR"])
        # A launcher script, or a tool of the CLI's, may look for it or for node by name.
        named = list(filter(None, [program.node or find("node"), program.path]))
        folders = [shell.variables()["PATH"], *(str(path.parent) for path in named)]
        self.variables["PATH"] = os.pathsep.join(folders)
        needed = [*program.folders, *named, *cli.files(launch.settings)]
        provider = cli.provider(launch.settings) if provider is None else provider
        self.reach = Reach(cli, launch, shell, needed, provider)

    def command(self, *arguments: str) -> list[str]:
        return self.cli.command(self.program.argv, self.launch, list(arguments))

    def ask(self, *arguments: str, seconds: float | None = None, stdin: bytes = b"") -> Result:
        """Run it with no paid model at the other end."""
        with self.reach.opened() as way:
            return self._shell.run(
                self.command(*arguments),
                timeout=seconds or self.launch.settings.start_seconds,
                network=True,
                env=self.variables | way.env,
                stdin=stdin,
                readable=way.readable,
                hidden=way.hidden,
                passage=way.passage,
            )

    def require_own_sandbox(self) -> None:
        if (probe := self.cli.sandbox_probe(self.launch)) and not (result := self.ask(*probe)).ok:
            raise Failure(
                "setup",
                f"The sandbox of {self.cli.name} cannot start: it {redact(result.explain())}\n"
                "Install bubblewrap and leave sandbox.mode at auto, so that Automaton's is used.",
            )

    def remember_version(self) -> None:
        with self.context.loop.store.editing(_LAST_STARTED) as last:
            last.name, last.release = self.cli.name, self.program.version

    def version(self) -> str | None:
        if version := self.program.version:
            return version
        told = VERSION.search(self.ask("--version", seconds=_VERSION_SECONDS).out)
        return told[0] if told else None

    def hung(self, seconds: float) -> Failure:
        name, version = self.cli.name, self.version()
        command = name if self.cli.package else self.launch.settings.command
        last = self.context.loop.store.read(_LAST_STARTED)
        cause = f"{name} {version or '(version unknown)'} did not start in {duration(seconds)}."
        remedy = f"Run `{command}` at a terminal: it may be waiting for an answer or a permission."
        if self.cli.package and last.name == name and last.release not in (None, version):
            cause += f" It has been updated: {last.release} was the last to start."
            remedy += f" Or go back: `npm install -g {self.cli.package}@{last.release}`."
        return Failure("timeout", f"{cause}\n{remedy}")
