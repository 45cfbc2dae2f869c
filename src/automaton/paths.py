"""Where Automaton keeps what belongs to the user and not to one project.

A scheduler passes on no XDG variables, so tick stubs pin each folder with its own variable.
"""

import os
from pathlib import Path

import platformdirs

APP = "automaton"


def config_dir() -> Path:
    return _folder("AUTOMATON_CONFIG_DIR", platformdirs.user_config_dir(APP, False, roaming=True))


def state_dir() -> Path:
    return _folder("AUTOMATON_STATE_DIR", platformdirs.user_state_dir(APP, False))


def cache_dir() -> Path:
    return _folder("AUTOMATON_CACHE_DIR", platformdirs.user_cache_dir(APP, False))


def installation() -> Path:
    """The clone of Automaton's own source that `install.sh` makes."""
    return _folder("AUTOMATON_HOME", "~/.automaton")


def pinned() -> dict[str, str]:
    """The variables that lead another process to the same folders."""
    return {
        "AUTOMATON_CONFIG_DIR": str(config_dir()),
        "AUTOMATON_STATE_DIR": str(state_dir()),
        "AUTOMATON_CACHE_DIR": str(cache_dir()),
        "AUTOMATON_HOME": str(installation()),
    }


def templates_dir() -> Path:
    """The wheel carries the templates inside the package; a source tree has them at its root."""
    package = Path(__file__).parent
    shipped = package / "templates"
    return shipped if shipped.is_dir() else package.parents[1] / "templates"


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()
