"""The shape that every agent CLI's adapter has."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from automaton.agents.calls.account import Account
from automaton.agents.cli.home import Home
from automaton.agents.cli.wire import Dialect, Tool
from automaton.agents.protocol import Call, Reply
from automaton.loops.definition import AgentSettings
from automaton.system.process import Result

Event = dict[str, Any]
DUMMY_KEY = "dummy-key-that-opens-nothing"


class Rehearsal(NamedTuple):
    """How to point a CLI at a stand-in for its model, and how a model uses its tools."""

    dialect: Dialect
    run: Callable[[str], Tool]
    write: Callable[[str, str], Tool]
    files: Mapping[str, str | Event] = {}
    """The settings that a user would have in their home."""
    variables: Mapping[str, str] = {}


@dataclass(frozen=True)
class Launch:
    """What an adapter has to know to start its CLI."""

    settings: AgentSettings
    home: Home
    confined: bool
    """Whether Automaton's sandbox is on. A CLI's own cannot start inside it."""
    variables: Mapping[str, str]
    """Those of `agent.env`."""
    guard: Sequence[str] = ()
    """The command of the hook that refuses an edit to what is sealed."""
    tracked: Mapping[str, bool] = field(default_factory=dict)
    """Whether each file of the baseline may change."""
    max_turns: int | None = None
    usd: float | None = None
    """The most that this call may cost."""

    def hook(self, matcher: str) -> list[Event]:
        """The guard, in the form that claude, codex and gemini share."""
        command = {"type": "command", "command": shlex.join(self.guard)}
        return [{"matcher": matcher, "hooks": [command]}] if self.guard else []

    @property
    def choices(self) -> list[str]:
        model = self.settings.model
        return [*(["--model", model] if model else []), *self.settings.args]


class Cli(Protocol):
    name: str
    package: str
    log_in: str
    """What the user does to log in."""
    keys: tuple[str, ...]
    """The variables that can stand in for a login."""
    hosts: str = ""
    """Those of its provider, beside any address in its settings."""
    addresses: Mapping[str, str] = {}
    """For a key, the variable that names a gateway. Without it, the key would go to the maker."""
    key_stores: tuple[str, ...]
    """Where it keeps its login, in the user's home."""
    store_variable: str | None = None
    """The variable that moves that place."""
    places: tuple[str, ...] = ()
    """Other variables that say where its settings are. Automaton reads them, and it gets none."""
    instructions: tuple[str, ...]
    """The files of a project that it obeys, which are sealed."""
    probe: tuple[str, ...] = ("--version",)
    """Arguments with which it reaches no model, and if it can, tells of its login."""
    journal: str | None = None
    """The files in its home that have the usage which it prints only at its end."""
    temporary_variables: tuple[str, ...] = ()
    """Those that it reads in place of TMPDIR."""
    tells_cost: bool = True

    def work(self, call: Call) -> Reply:
        from automaton.agents.cli.running import run_cli

        return run_cli(self, call)

    def program(self, settings: AgentSettings) -> str:
        return self.name

    def provider(self, settings: AgentSettings) -> str:
        return self.hosts

    def files(self, settings: AgentSettings) -> list[Path]:
        """What it has to read beside its program."""
        return []

    def command(self, program: list[str], launch: Launch, arguments: list[str]) -> list[str]:
        return [*program, *arguments]

    def cancel(self, launch: Launch) -> bool:
        """Ask it to end its work, and say whether there is a way to."""
        return False

    def rehearsal(self, address: str) -> Rehearsal | None:
        """For the doctor's proof, which a CLI without one does not get."""
        return None

    def furnish(self, launch: Launch) -> dict[str, str]:
        """Fill its private home, and return the variables that it needs."""

    def arguments(self, launch: Launch) -> list[str]: ...

    def read(self, event: Event, account: Account) -> None:
        """Take in one JSON line of stdout or of the journal."""

    def read_error(self, line: str, account: Account) -> None:
        """Take in one line of stderr."""
        account.log(line)

    def is_logged_in(self, launch: Launch, probe: Result) -> bool:
        return True

    def sandbox_probe(self, launch: Launch) -> list[str]:
        """Arguments that try its own sandbox, if this launch would use that."""
        return []
