"""The `automaton` command of an installation: a script that needs no Python to fall back."""

import os
import shlex
import sys
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.install.releases import Installation
from automaton.system.batch import encode_batch
from automaton.system.files import write_atomic

_SIGNATURE = b"Automaton's launcher"


def is_ours(launcher: Path) -> bool:
    return launcher.is_file() and _SIGNATURE in launcher.read_bytes()


def require_free_place(installation: Installation) -> None:
    if os.path.lexists(installation.launcher) and not is_ours(installation.launcher):
        raise AutomatonError(
            f"{installation.launcher} is there already, and install.sh did not make it.",
            "Remove or rename it, then try again.",
        )


def write_launcher(installation: Installation) -> None:
    windows = sys.platform == "win32"
    text = Path(__file__).with_name("launcher.cmd" if windows else "launcher.sh").read_text()
    for word, path in (("@HOME@", installation.clone), ("@LAUNCHER@", installation.launcher)):
        text = text.replace(
            word, str(path).replace("%", "%%") if windows else shlex.quote(str(path))
        )
    content = encode_batch(text.replace("\n", "\r\n")) if windows else os.fsencode(text)
    if not installation.launcher.exists() or installation.launcher.read_bytes() != content:
        write_atomic(installation.launcher, content, mode=0o755)
