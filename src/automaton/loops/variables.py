"""The variables that an agent is given, which a scheduler's environment does not have.

Their values wait for scheduled ticks in a file that only the user can read and that the sandbox
hides, so no stub or unit holds a key.
"""

import os
from pathlib import Path

from automaton.loops import store
from automaton.loops.definition import Definition
from automaton.loops.loop import Loop

PLACES = (
    *("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR", "GEMINI_CLI_HOME"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
)
"""These say where a CLI's login is. Automaton reads them, and the agent does not get them."""
# A gateway's key, without the gateway's address, would be sent to the CLI's maker.
_ADDRESSES = {
    "ANTHROPIC_API_KEY": "ANTHROPIC_BASE_URL",
    "ANTHROPIC_AUTH_TOKEN": "ANTHROPIC_BASE_URL",
    "OPENAI_API_KEY": "OPENAI_BASE_URL",
    "GEMINI_API_KEY": "GOOGLE_GEMINI_BASE_URL",
}


class Kept(store.Stored):
    values: dict[str, str] = {}


def variables_file(loop: Loop) -> Path:
    return loop.private / "variables.json"


def agent_variables(loop: Loop, definition: Definition) -> dict[str, str]:
    """The values of `agent.env`: this process's own, else those kept for scheduled ticks."""
    named = definition.agent.env
    return _values(loop, [*named, *(_ADDRESSES[name] for name in named if name in _ADDRESSES)])


def place_variables(loop: Loop) -> dict[str, str]:
    return _values(loop, list(PLACES))


def unset_variables(loop: Loop, definition: Definition) -> list[str]:
    values = agent_variables(loop, definition)
    return [name for name in definition.agent.env if name not in values]


def keep_variables(loop: Loop, definition: Definition) -> list[str]:
    """Keep today's values for scheduled ticks, and drop those no longer named. Returns warnings."""
    if values := agent_variables(loop, definition) | place_variables(loop):
        store.write(variables_file(loop), Kept(values))
    else:
        forget_variables(loop)
    return [
        f"agent.env names {name}, which is not set here, so scheduled ticks go without it. "
        f"Set it, then run {loop.command('install-schedule')}."
        for name in unset_variables(loop, definition)
    ]


def forget_variables(loop: Loop) -> None:
    variables_file(loop).unlink(missing_ok=True)


def _values(loop: Loop, names: list[str]) -> dict[str, str]:
    kept = (store.read_cache(variables_file(loop), Kept) or Kept()).values if names else {}
    known = kept | dict(os.environ)
    return {name: known[name] for name in names if name in known}
