"""What a language provides so that reach can be checked without a recorder of calls."""

from pathlib import Path
from typing import Protocol

from automaton.languages.tools.protocol import Site

Lines = dict[str, dict[int, bool]]
"""By a file's path: each line that was compiled to something, and whether it has run."""


class LineMeter(Protocol):
    def listen(self, folder: Path, variables: dict[str, str]) -> None:
        """Have what a command builds count its lines. `folder` is empty, and it may write there."""

    def lines(self, site: Site, folder: Path) -> Lines:
        """Raises `CommandFailed`, with the remedy, if a tool is missing."""


def note(lines: Lines, path: str, line: int, has_run: bool) -> None:
    own = lines.setdefault(path, {})
    own[line] = own.get(line, False) or has_run
