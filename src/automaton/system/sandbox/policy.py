"""What a confined command may reach, and the shape that every sandbox has."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import Protocol

from msgspec import Struct

PRIVATE_TEMPORARY = "/tmp/.private"
"""TMPDIR where there are mounts. In /tmp itself, a folder that is shown could be in the way."""
_GPUS = ("nvidia*", "dri", "kfd", "dxg")


class Access(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


class Passage(Struct, frozen=True):
    """All of the network that a command without one still has: some ports of this machine."""

    proxy: int
    local: Sequence[int]
    """The ports of local models and the like. 0 stands for all."""
    door: int
    """A socket that the command inherits, through which it can hand its listeners to the proxy."""

    @property
    def ports(self) -> list[int]:
        return [self.proxy, *filter(None, self.local)]


class Policy(Struct, frozen=True):
    """A command reads all but `hidden`, and writes only to `tree` and `writable`.

    The rule for the deepest path holds, and for one path the most generous. `shown` maps a place
    to the folder that a sandbox with mounts shows there, read-only. `named` is text in which the
    command may mention paths under the shared temporary folder, which a private one would cover.
    `links` are symbolic links in hidden folders that lead to something readable.
    """

    tree: Path
    project: Path
    network: bool
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    shown: dict[Path, Path] = {}
    named: str = ""
    links: Sequence[Path] = ()
    passage: Passage | None = None

    def rules(self) -> dict[Path, Access]:
        """The policy for a sandbox without mounts, outer folders first."""
        rules = {
            **dict.fromkeys(self.hidden, Access.NONE),
            **dict.fromkeys((*self.readable, *self.shown.values()), Access.READ),
            **dict.fromkeys((*self.writable, self.tree), Access.WRITE),
        }
        return dict(sorted(rules.items(), key=lambda rule: len(rule[0].parts)))


def access_to(path: Path, rules: dict[Path, Access]) -> Access:
    return next((rules[place] for place in (path, *path.parents) if place in rules), Access.READ)


def gpu_devices() -> list[Path]:
    """The only hardware that a confined command gets: a metric may train a model."""
    return [device for pattern in _GPUS for device in sorted(Path("/dev").glob(pattern))]


class Sandbox(Protocol):
    name: str
    mounts: bool
    """Whether it puts the tree at the project's own path, and a private folder at /tmp."""
    contains: bool
    """Whether a command's processes have a namespace of their own, which ends with it."""

    def problem(self) -> str | None:
        """Why this sandbox cannot run here, or None if it can."""

    def warning(self) -> str | None:
        """What a user who counts on a sandbox has to know about this one, on this machine."""

    def passage_gap(self) -> str | None:
        """What a command can still reach when it is to have only a `Passage`."""

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        """The command line that runs `argv` confined, when started in the tree."""


class Unconfined:
    name = "none"
    mounts = False
    contains = False

    def problem(self) -> str | None:
        return None

    def warning(self) -> str:
        return "Commands can read and write all that you can."

    def passage_gap(self) -> str:
        return "with no sandbox, a program can go around the proxy"

    def wrap(self, argv: Sequence[str], policy: Policy) -> list[str]:
        return list(argv)
