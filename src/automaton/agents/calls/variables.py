"""The variables that an agent is given, and keeping all named values for scheduled ticks."""

from automaton.agents import clis, of_every_cli
from automaton.loops.definition import Definition
from automaton.store.local import VARIABLES, Variables
from automaton.store.loop import Loop
from automaton.workspaces.variables import passed_on, secret_proxies, users_values


def agent_variables(loop: Loop, definition: Definition) -> dict[str, str]:
    """The values of `agent.env`: this process's own, else those kept for scheduled ticks."""
    named = definition.agent.env
    gateways = {key: address for cli in clis().values() for key, address in cli.addresses.items()}
    return users_values(loop, [*named, *(gateways[name] for name in named if name in gateways)])


def place_names() -> list[str]:
    """The variables that say where a CLI's login and settings are."""
    return of_every_cli(lambda cli: filter(None, (cli.store_variable, *cli.places)))


def place_variables(loop: Loop) -> dict[str, str]:
    return users_values(loop, place_names())


def unset_variables(loop: Loop, definition: Definition) -> list[str]:
    values = agent_variables(loop, definition)
    return [name for name in definition.agent.env if name not in values]


def keep_variables(loop: Loop, definition: Definition) -> list[str]:
    """Keep today's values for scheduled ticks, and drop those no longer named. Returns warnings."""
    values = agent_variables(loop, definition) | place_variables(loop)
    values |= passed_on(loop, definition) | secret_proxies()
    unset = [("agent.env", name) for name in unset_variables(loop, definition)]
    unset += [("env", n) for n, v in definition.variables.items() if v is None and n not in values]
    loop.store.write(VARIABLES, Variables(values))
    return [
        f"{key} names {name}, which is not set here, so scheduled ticks go without it. "
        f"Set it, then run {loop.command('install-schedule')}."
        for key, name in unset
    ]
