"""An agent CLI's private home, furnished for one call with copies of the user's own files."""

import json
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from automaton.agents.cli.logins import Loan, hold_keys
from automaton.store.records import Failure
from automaton.system import files
from automaton.system.text import as_json
from automaton.workspaces.shell import Shell


class Home(ExitStack):
    """Leaving it hands any renewed login back, and removes all that the call put there."""

    def __init__(
        self, shell: Shell, places: Mapping[str, str], seconds: float, owners: Path
    ) -> None:
        """`owners` is the home that it is furnished from."""
        super().__init__()
        self.owners, self.exchange = owners, shell.workspace.exchange
        self.path, self.tree = shell.workspace.home, shell.workspace.tree
        self.texts: list[str] = []
        """The settings that it was given."""
        self.providers: list[str] = []
        """The names of the sections in its logins."""
        self.loans: list[Loan] = []
        self._places, self._seconds, self._scope = places, seconds, shell.scope
        self._made: set[Path] = set()
        self.callback(self._clear, set(self.path.iterdir()))

    def users(self, variable: str, default: str) -> Path:
        """The user's folder that `variable` names, which is else `default` in their home."""
        return Path(self._places.get(variable) or self.owners / default).expanduser()

    def write(self, name: str, text: str) -> Path:
        hold_keys(text)
        self.texts += [] if name.endswith(".md") else [text]
        files.write_atomic(self._fresh(name), text.encode())
        return self.path / name

    def copy(self, source: Path, target: str, *names: str) -> None:
        for name in names:
            if (source / name).is_file():
                self.write(f"{target}/{name}", _text(source / name))

    def lend(self, source: Path, target: str, name: str) -> None:
        """Copy a login, which the CLI may renew."""
        if (source / name).is_file():
            self._fresh(target)
            loan = Loan(source / name, self.path, f"{target}/{name}", self._seconds, self._scope)
            self.loans.append(loan)
            self.providers += re.findall(r'"([\w-]+)":\s*\{', _text(source / name))
            self.callback(loan.close)

    def show(self, place: Path) -> None:
        """Link what is in a folder of the user's, so that the CLI can add files of its own."""
        if self.owners in place.parents and ".." not in place.parts:
            for source in place.iterdir() if place.is_dir() else [place]:
                with suppress(OSError):
                    name = source.relative_to(self.owners)
                    if files.is_inside(self.path, str(name)):
                        self._fresh(str(name)).symlink_to(source)

    def _clear(self, before: set[Path]) -> None:
        """A CLI's own records of the conversation hold its keys too."""
        for path in (set(self.path.iterdir()) - before) | self._made:
            files.remove(path)

    def _fresh(self, name: str) -> Path:
        """An earlier call may have left a conversation there, or a link that leads outside."""
        top = self.path / Path(name).parts[0]
        if top not in self._made:
            self._made.add(top)
            files.remove(top)
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        return self.path / name


def read_settings(path: Path) -> dict[str, Any]:
    """A CLI's settings, from TOML, or from JSON with the comments that people put in it."""
    import tomllib

    text = _text(path) if path.is_file() else ""
    try:
        if path.suffix == ".toml":
            return tomllib.loads(text)
        return {**json.loads(as_json(text).strip() or "{}")}
    except (ValueError, TypeError) as error:
        raise Failure("setup", f"{path} cannot be read: {error}.\nMend that file.") from None


def overlaid(settings: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    """`settings` with `more` in it, section by section."""
    return settings | {
        key: overlaid(old, new) if isinstance(old, dict) and isinstance(new, dict) else new
        for key, new in more.items()
        for old in [settings.get(key)]
    }


def without(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in keys}


def _text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")
