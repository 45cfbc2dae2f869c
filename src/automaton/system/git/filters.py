"""The user's clean and smudge filters, which git runs on an agent's files.

Each runs in the sandbox, and in the user's checkout. So it is the user's own copy of the program
that runs, with their environment and their keys in `.git`, and it gets only the file's content.
"""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from automaton.system.git.project import Project

Confine = Callable[[Project, Path], list[str]]
"""Given a folder that it may write to, the words that go before a command to confine it."""

_PROGRAM = re.compile(r"filter\..+\.(clean|smudge|process)")


def confined_filters(project: Project, confine: Confine | None, scratch: Path) -> dict[str, str]:
    """The settings to give git in place of the user's."""
    settings = {key: value for key, value in project.config.items() if key.startswith("filter.")}
    if not (keys := [key for key in settings if _PROGRAM.fullmatch(key)]):
        return {}
    assert confine
    (home := scratch / "filter-home").mkdir(parents=True, exist_ok=True)
    # The words are too many for a variable, in which git takes its settings.
    script = scratch / "filter.sh"
    script.write_bytes(os.fsencode(f'exec {shlex.join(confine(project, home))} "$@"\n'))
    for key in filter(settings.get, keys):
        # git puts the file's name, quoted, in the place of %f. A long-running filter has none.
        once = not key.endswith(".process")
        command = settings[key]
        if once:
            command = re.sub("%[%f]", lambda found: '"$1"' if found[0] == "%f" else "%", command)
        inner = f"cd {shlex.quote(project.root.as_posix())} || exit\n{command}"
        outer = shlex.join(["/bin/sh", script.as_posix(), "/bin/sh", "-c", inner, "filter"])
        settings[key] = f"{outer.replace('%', '%%')} %f" if once else outer
    return settings
