"""What a confined command may reach, and the shape that every sandbox has."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Policy:
    """A command reads all but `hidden`, and writes only to `tree` and `writable`.

    `readable` and `writable` hold inside a hidden folder too. `shown` maps a place to the folder
    that a sandbox with mounts shows there, read-only. `named` is text in which the command may
    mention paths under the shared temporary folder, which a private one would otherwise cover.
    """

    tree: Path
    project: Path
    network: bool
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    shown: dict[Path, Path] = field(default_factory=dict)
    named: str = ""


class Sandbox(Protocol):
    name: str
    mounts: bool
    """Whether it puts the tree at the project's own path, and a private folder at /tmp."""

    def problem(self) -> str | None:
        """Why this sandbox cannot run here, or None if it can."""

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        """The command line that runs `argv` confined, when started in the tree."""
