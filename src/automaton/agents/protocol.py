"""What every agent is given, and what it answers."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from automaton.store.records import Cost, Ended
from automaton.system.sandbox.policy import Passage
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

Role = Literal[
    "work", "repair", "research", "plan", "critic", "planner", "healer", "draft", "challenge"
]


class Call(Struct, frozen=True):
    context: Context
    shell: Shell
    prompt: str
    iteration: int
    candidate: int = 1
    role: Role = "work"
    may_change: Callable[[str], bool] = lambda _: False
    sealed: Sequence[str] = ()
    """The seals, as gitignore patterns."""
    max_turns: int | None = None
    """A cap for this call, beside `agent.max_turns`."""

    @property
    def variables(self) -> dict[str, str]:
        return {
            "AUTOMATON_ITERATION": str(self.iteration),
            "AUTOMATON_CANDIDATE": str(self.candidate),
            "AUTOMATON_ROLE": self.role,
        }


class Reply(Struct, frozen=True):
    """An agent's own account. Nothing in it counts as evidence."""

    text: str = ""
    """Its last message."""
    cost: Cost | None = None
    approach: str | None = None
    """A short name for what it tried, by which it can know it again in the log."""
    ended: Ended | None = None
    """Why its work must not be judged."""
    exhausted: bool = False
    """Whether it has nothing left to try on this baseline."""


class Way(Struct, frozen=True):
    """What `Shell.run` needs in order to keep an agent to its part of the home and the network."""

    env: dict[str, str] = {}
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    passage: Passage | None = None


class Agent(Protocol):
    def work(self, call: Call) -> Reply: ...
