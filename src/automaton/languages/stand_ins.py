"""Putting a script before a program on a gate's PATH, to ask a test runner for more."""

import shlex
import shutil
from pathlib import Path

from automaton.languages.protocol import put_first

# It leaves PATH, so that what it starts, and what a test starts, is the program itself.
_START = """#!/bin/sh
own=$(dirname "$0")
case ":$PATH:" in *":$own:"*)
    PATH=":$PATH:"
    PATH="${PATH%%:"$own":*}:${PATH#*:"$own":}"
    PATH=${PATH#:}
    PATH=${PATH%:}
esac
"""


def stand_in(program: str, script: str, folder: Path, variables: dict[str, str]) -> None:
    """`script` is shell code that may change the arguments, or take over with `exec`."""
    if shutil.which(program, path=variables["PATH"]):
        (place := folder / program).mkdir()
        text = f'{_START}{script}\nexec {shlex.quote(program)} "$@"\n'
        (place / program).write_text(text, "utf-8", newline="\n")
        (place / program).chmod(0o755)
        put_first(variables, "PATH", [place])
