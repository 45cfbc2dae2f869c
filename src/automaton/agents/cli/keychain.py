"""claude's login on a Mac, which is in the Keychain.

To renew it the sandbox would have to open the whole Keychain, with every other program's keys. So
ticks use the long-lived token that `claude setup-token` makes, and the user's own login is left be.
"""

import re
import sys
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.system.files import write_atomic
from automaton.system.secrets import hold
from automaton.system.text import decoded

VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"


def is_in_use() -> bool:
    return sys.platform == "darwin"


def token_file() -> Path:
    """It is among Automaton's settings, which no confined command can read."""
    return paths.config_dir() / "claude-token"


def kept_token() -> str | None:
    token = "".join(decoded(token_file().read_bytes()).split()) if token_file().is_file() else ""
    hold(token)
    return token or None


def keep_token(pasted: str) -> None:
    # A terminal wraps it, and a copy can have those line breaks.
    if not re.fullmatch(r"sk-ant-oat[\w-]{20,}", token := "".join(pasted.split())):
        raise AutomatonError(
            "That is no token from `claude setup-token`, which starts with sk-ant-oat.",
            "Copy all of it, and try again.",
        )
    write_atomic(token_file(), f"{token}\n".encode())
