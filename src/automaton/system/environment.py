"""The environment variables that a confined command gets: a short list, never all of ours."""

import os
import re
import site
import sys
from pathlib import Path

from automaton.system.secrets import is_secret_name

_ALWAYS = re.compile(
    r"LANG|LC_\w+|TZ|USER|LOGNAME|JAVA_HOME|GOROOT|GOFLAGS|CONDA_PREFIX|VIRTUAL_ENV|PYENV_VERSION"
    r"|RUSTUP_TOOLCHAIN|LD_LIBRARY_PATH|SDKROOT|DEVELOPER_DIR"
    r"|CUDA_HOME|(CUDA|HIP|ROCR)_VISIBLE_DEVICES|(OMP|MKL|OPENBLAS)_NUM_THREADS"
    r"|SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT"
)
_WITH_NETWORK = re.compile(r"(?i:(https?|all|no)_proxy|npm_config_\w+)|(PIP|UV)_\w+|GOPROXY")
_OF_WINDOWS = re.compile(
    r"SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|OS|USERNAME|NUMBER_OF_PROCESSORS|PROCESSOR_\w+"
    r"|(COMMON)?PROGRAM(FILES.*|W6432|DATA)"
)
# Tools find these under HOME, which is private to the command.
_TOOL_HOMES = {
    "PYENV_ROOT": ".pyenv",
    "RUSTUP_HOME": ".rustup",
    "CARGO_HOME": ".cargo",
    "GOMODCACHE": "go/pkg/mod",
    "ASDF_DATA_DIR": ".asdf",
    "MISE_DATA_DIR": ".local/share/mise",
    "VOLTA_HOME": ".volta",
    "PRE_COMMIT_HOME": ".cache/pre-commit",
}


def toolchain_variables() -> dict[str, str]:
    """What compilers and interpreters need in order to work as they do for the user."""
    homes = {name: Path.home() / folder for name, folder in _TOOL_HOMES.items()}
    return {
        **{name: str(folder) for name, folder in homes.items() if folder.is_dir()},
        **{
            name: value
            for name, value in os.environ.items()
            if _ALWAYS.fullmatch(name) or name in _TOOL_HOMES
        },
    }


def windows_variables(home: Path, temporary: Path) -> dict[str, str]:
    """What Windows programs cannot start without, and their names for the private folders."""
    return {name: value for name, value in os.environ.items() if _OF_WINDOWS.fullmatch(name)} | {
        **dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home)),
        **dict.fromkeys(("TEMP", "TMP"), str(temporary)),
        "PYTHONIOENCODING": "utf-8",
    }


def absolute(search_path: list[str]) -> list[str]:
    """A relative or empty entry would find the agent's files, even before the sandbox starts."""
    return [folder for folder in search_path if Path(folder).is_absolute()]


def command_variables(network: bool) -> dict[str, str]:
    variables = {
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PYTHONUSERBASE": site.getuserbase(),
        "AUTOMATON_PYTHON": sys.executable,
        **toolchain_variables(),
    }
    if libraries := variables.pop("LD_LIBRARY_PATH", None):
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(absolute(libraries.split(os.pathsep)))
    if network:
        variables |= {
            name: value
            for name, value in os.environ.items()
            if _WITH_NETWORK.fullmatch(name) and not is_secret_name(name)
        }
    return variables
