"""The variables that an agent is given, which a scheduler's environment does not have.

Their values wait for scheduled ticks in the store, which only the user can read and the sandbox
hides, so no stub or unit holds a key.
"""

import os

from automaton.agents import clis, of_every_cli
from automaton.loops.definition import Definition
from automaton.store.local import VARIABLES, Variables
from automaton.store.loop import Loop


def agent_variables(loop: Loop, definition: Definition) -> dict[str, str]:
    """The values of `agent.env`: this process's own, else those kept for scheduled ticks."""
    named = definition.agent.env
    gateways = {key: address for cli in clis().values() for key, address in cli.addresses.items()}
    return _values(loop, [*named, *(gateways[name] for name in named if name in gateways)])


def place_names() -> list[str]:
    """The variables that say where a CLI's login and settings are."""
    return of_every_cli(lambda cli: filter(None, (cli.store_variable, *cli.places)))


def place_variables(loop: Loop) -> dict[str, str]:
    return _values(loop, place_names())


def unset_variables(loop: Loop, definition: Definition) -> list[str]:
    values = agent_variables(loop, definition)
    return [name for name in definition.agent.env if name not in values]


def keep_variables(loop: Loop, definition: Definition) -> list[str]:
    """Keep today's values for scheduled ticks, and drop those no longer named. Returns warnings."""
    values = agent_variables(loop, definition) | place_variables(loop)
    loop.store.write(VARIABLES, Variables(values))
    return [
        f"agent.env names {name}, which is not set here, so scheduled ticks go without it. "
        f"Set it, then run {loop.command('install-schedule')}."
        for name in unset_variables(loop, definition)
    ]


def _values(loop: Loop, names: list[str]) -> dict[str, str]:
    kept = loop.store.read(VARIABLES).values if names else {}
    known = kept | dict(os.environ)
    return {name: known[name] for name in names if name in known}
