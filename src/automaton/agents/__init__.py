"""The agents. Each is one file that defines `AGENT`, and is named in `loops/agent_names.py`."""

import importlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from automaton.loops.agent_names import AGENT_CLIS, AgentName
from automaton.loops.definition import AgentSettings
from automaton.store.loop import Loop
from automaton.store.records import Failure
from automaton.system.sandbox.keystores import key_stores

if TYPE_CHECKING:
    from automaton.agents.cli.adapter import Cli
    from automaton.agents.protocol import Agent


def agent_of(loop: Loop, settings: AgentSettings) -> "Agent":
    if not settings.name:
        remedy = loop.command("configure-loop", "--set", "agent.name=NAME")
        names = ", ".join(get_args(AgentName))
        raise Failure("setup", f"The loop has no agent.\nName one of {names}: {remedy}.")
    agent: Agent = importlib.import_module(f"{__name__}.{settings.name}").AGENT
    return agent


def clis() -> dict[str, "Cli"]:
    return {name: importlib.import_module(f"{__name__}.{name}").AGENT for name in AGENT_CLIS}


def of_every_cli(pick: Callable[["Cli"], Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(word for cli in clis().values() for word in pick(cli)))


def agents_key_stores() -> list[Path]:
    """No command may read any agent's login, whichever agent the loop has."""
    stores = of_every_cli(lambda cli: cli.key_stores)
    return key_stores(stores, of_every_cli(lambda cli: filter(None, [cli.store_variable])))
