"""Getting an agent CLI to the point where it can start, and saying why when it cannot."""

import os
from pathlib import Path

from automaton.agents.clis.protocol import Cli, Launch
from automaton.agents.home import Home
from automaton.agents.programs import VERSION, Program, find, find_program
from automaton.loops import store
from automaton.loops.budget import UNPRICED_CALLS
from automaton.loops.context import Context
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop
from automaton.loops.records import Failure
from automaton.loops.variables import place_variables
from automaton.system.process import Result
from automaton.system.secrets import redact
from automaton.system.shell import Shell
from automaton.system.text import duration

_VERSION_SECONDS = 10


class LastStarted(store.Stored):
    name: str = ""
    release: str | None = None


def require_program(cli: Cli, loop: Loop) -> Program:
    if program := find_program(cli.name):
        return program
    raise Failure(
        "setup",
        f"{cli.name} is not installed, or not on this PATH.\nInstall it with `npm install -g "
        f"{cli.package}`. If you have it, run {loop.command('install-schedule')} from a terminal "
        "where it works.",
    )


def private_home(context: Context, shell: Shell) -> Home:
    return Home(shell, place_variables(context.loop), context.definition.agent.timeout_seconds)


def unknown_cost(cli: Cli, definition: Definition) -> str:
    calls = definition.limits.calls_per_day
    return (
        f"{cli.name} tells no price, so its cost is unknown and limits.usd_per_day cannot bind. "
        f"It gets {UNPRICED_CALLS if calls is None else calls} calls a day (limits.calls_per_day). "
        "Set agent.prices to count money."
    )


class Start:
    """A CLI with its home furnished, ready to be run."""

    def __init__(
        self, cli: Cli, program: Program, context: Context, shell: Shell, launch: Launch
    ) -> None:
        self.cli, self.program, self.launch = cli, program, launch
        self.context, self._shell = context, shell
        self.variables = {**cli.furnish(launch), **launch.variables}
        self.readable = [*program.folders, *launch.home.readable]
        # A launcher script, or a tool of the CLI's, may look for node by its name.
        if node := program.node or find("node"):
            self.variables["PATH"] = f"{shell.variables()['PATH']}{os.pathsep}{node.parent}"

    def ask(self, *arguments: str, seconds: float | None = None) -> Result:
        """Run it for an errand that reaches no model."""
        return self._shell.run(
            [*self.program.argv, *arguments],
            timeout=seconds or self.launch.settings.start_seconds,
            network=True,
            env=self.variables,
            readable=self.readable,
        )

    def require_own_sandbox(self) -> None:
        if (probe := self.cli.sandbox_probe(self.launch)) and not (result := self.ask(*probe)).ok:
            raise Failure(
                "setup",
                f"The sandbox of {self.cli.name} cannot start: it {redact(result.explain())}\n"
                "Install bubblewrap and leave sandbox.mode at auto, so that Automaton's is used.",
            )

    def remember_version(self) -> None:
        now = LastStarted(self.cli.name, self.program.version)
        if now != store.read_cache(self._file, LastStarted):
            store.write(self._file, now)

    def hung(self, seconds: float) -> Failure:
        name, version = self.cli.name, self.program.version
        if not version:
            told = VERSION.search(self.ask("--version", seconds=_VERSION_SECONDS).out)
            version = told[0] if told else None
        last = store.read_cache(self._file, LastStarted) or LastStarted()
        cause = f"{name} {version or '(version unknown)'} did not start in {duration(seconds)}."
        remedy = f"Run `{name}` at a terminal: it may be waiting for an answer or a permission."
        if last.name == name and last.release not in (None, version):
            cause += f" It has been updated: {last.release} was the last to start."
            remedy += f" Or go back: `npm install -g {self.cli.package}@{last.release}`."
        return Failure("timeout", f"{cause}\n{remedy}")

    @property
    def _file(self) -> Path:
        return self.context.loop.private / "agent-version.json"
