"""The script that a scheduler starts. It brings along what a scheduler's environment lacks."""

import getpass
import os
import re
from collections.abc import Mapping
from pathlib import Path

from automaton import paths
from automaton.loops.idle import FOLDER_VARIABLE
from automaton.loops.loop import Loop
from automaton.schedulers.control import put
from automaton.schedulers.protocol import PROBE
from automaton.schedulers.rendering import render_unit
from automaton.schedulers.standing import heartbeat_file, probe_file, trouble_file
from automaton.system.batch import encode_batch
from automaton.system.environment import toolchain_variables
from automaton.system.own_command import own_command
from automaton.system.secrets import is_secret_name

# Where git and the agents find their settings and logins, and the way out to the network.
_CARRIED = re.compile(
    r"XDG_(CONFIG|DATA|STATE|CACHE)_HOME|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GNUPGHOME|GH_CONFIG_DIR"
    r"|CLAUDE_CONFIG_DIR|CODEX_HOME|GEMINI_CLI_HOME|PI_CODING_AGENT_DIR|OPENCODE_CONFIG(_DIR)?"
    r"|(?i:(https?|all|no)_proxy)"
)
_PASSWORD_IN_ADDRESS = re.compile(r":[^/@]*@")


def stub_file(loop: Loop, suffix: str) -> Path:
    return loop.private / f"automaton-loop-tick{suffix}"


def terminal_variables() -> dict[str, str]:
    """What the user's terminal has and a scheduler lacks. No secret is among it."""
    folders = (folder.strip('"') for folder in os.get_exec_path())
    carried = {
        name: value
        for name, value in os.environ.items()
        if _CARRIED.fullmatch(name) and not _PASSWORD_IN_ADDRESS.search(value)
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
        heartbeat=heartbeat_file(loop),
        trouble=trouble_file(loop),
        probe_word=PROBE,
        probe=[*own_command(), "--doctor", *target, "--probe"],
        findings=probe_file(loop, "json"),
        probe_log=probe_file(loop, "log"),
        probe_end=probe_file(loop, "end"),
    )
    content = encode_batch(text) if suffix == ".bat" else os.fsencode(text)
    put(stub_file(loop, suffix), content, mode=0o700)
