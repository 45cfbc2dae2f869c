"""The script that a scheduler starts. It brings along what a scheduler's environment lacks."""

import getpass
import os
import re
from collections.abc import Mapping
from pathlib import Path

from automaton import paths
from automaton.agents.calls.variables import place_names
from automaton.languages.python_environments import MOVED_BY
from automaton.schedulers.control import PROBE, render_unit
from automaton.store.idle import FOLDER_VARIABLE
from automaton.store.loop import Loop
from automaton.system.files import put_file
from automaton.system.process import own_command
from automaton.system.secrets import is_secret_name
from automaton.system.text import encode_batch
from automaton.workspaces.shell import toolchain_variables

# Where git finds its settings and logins, the way out to the network, and Python environments.
_CARRIED = re.compile(
    r"XDG_(CONFIG|DATA|STATE|CACHE)_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GNUPGHOME|GH_CONFIG_DIR"
    r"|(?i:(https?|all|no)_proxy)|" + "|".join(MOVED_BY)
)
_PASSWORD_IN_ADDRESS = re.compile(r":[^/@]*@")


def terminal_variables() -> dict[str, str]:
    """What the user's terminal has and a scheduler lacks. No secret is among it."""
    folders = (folder.strip('"') for folder in os.get_exec_path())
    agents = place_names()
    carried = {
        name: value
        for name, value in os.environ.items()
        if (_CARRIED.fullmatch(name) or name in agents) and not _PASSWORD_IN_ADDRESS.search(value)
    }
    variables = {
        "HOME": str(Path.home()),
        "USER": getpass.getuser(),
        "PATH": os.pathsep.join(dict.fromkeys(f for f in folders if Path(f).is_absolute())),
        **toolchain_variables(),
        **carried,
    }
    return {
        name: value
        for name, value in variables.items()
        if name.isidentifier() and not is_secret_name(name)
    }


def write_stub(loop: Loop, suffix: str, variables: Mapping[str, str]) -> None:
    target = [loop.name, "--project", loop.project]
    text = render_unit(
        f"tick{suffix}.j2",
        variables={**variables, **paths.pinned(), FOLDER_VARIABLE: loop.folder},
        tick=[*own_command(), "--tick", *target, "--scheduled"],
        heartbeat=loop.heartbeat,
        trouble=loop.output("scheduled-error"),
        probe_word=PROBE,
        probe=[*own_command(), "--doctor", *target, "--probe"],
        findings=loop.probe_file("json"),
        probe_log=loop.probe_file("log"),
        probe_end=loop.probe_file("end"),
    )
    content = encode_batch(text) if suffix == ".bat" else os.fsencode(text)
    put_file(loop.stub(suffix), content, mode=0o700)
