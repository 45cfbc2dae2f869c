"""The values of variables that a definition names, which a scheduler's environment does not have.

They wait for scheduled ticks in the store, which only the user can read and the sandbox hides, so
no stub or unit holds a key.
"""

import os
import re

from automaton.loops.definition import Definition
from automaton.store.local import VARIABLES
from automaton.store.loop import Loop
from automaton.system.secrets import hold, is_secret_name

_HAS_PASSWORD = re.compile(r"://[^/@\s]*:[^/@\s]+@")


def users_values(loop: Loop, names: list[str]) -> dict[str, str]:
    """This process's own, else those kept for scheduled ticks."""
    kept = loop.store.read(VARIABLES).values if names else {}
    known = kept | dict(os.environ)
    return {name: known[name] for name in names if name in known}


def passed_on(loop: Loop, definition: Definition) -> dict[str, str]:
    """The user's values for the names in `env`. Those that look secret stay out of the logs."""
    names = [name for name, value in definition.variables.items() if value is None]
    values = users_values(loop, names)
    hold(*(v for name, v in values.items() if is_secret_name(name) or _HAS_PASSWORD.search(v)))
    return values


def written_out(definition: Definition) -> dict[str, str]:
    return {name: value for name, value in definition.variables.items() if value is not None}
