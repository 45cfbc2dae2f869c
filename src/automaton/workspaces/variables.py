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

_PROXY = re.compile("(?i:(https?|all)_proxy)")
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


def secret_proxies() -> dict[str, str]:
    """The user's proxy, if its address has a password and so cannot go into a stub."""
    proxies = {name: value for name, value in os.environ.items() if _PROXY.fullmatch(name)}
    return {name: value for name, value in proxies.items() if re.search(r":[^/@]*@", value)}


def restore_proxies(loop: Loop) -> None:
    """For a process that a scheduler started. `setup`, agents and pushes all go through it."""
    for name, value in loop.store.read(VARIABLES).values.items():
        if _PROXY.fullmatch(name):
            os.environ.setdefault(name, value)


def written_out(definition: Definition) -> dict[str, str]:
    return {name: value for name, value in definition.variables.items() if value is not None}
