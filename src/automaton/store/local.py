"""What the user has settled for a loop on this machine. No repository can supply any of it."""

import os
from pathlib import Path

from msgspec import Struct

from automaton.store.database import Document


class Approval(Struct):
    digest: str = ""


class Destination(Struct, frozen=True):
    urls: list[str]
    """The addresses that a push to the remote goes to, without their credentials."""
    repository: str | None
    """`HOST/OWNER/NAME`, if that is known."""


class Confirmed(Struct):
    destination: Destination | None = None
    at: float = 0


class Variables(Struct):
    """The values of `agent.env`, for scheduled ticks."""

    values: dict[str, str] = {}


class Scheduled(Struct):
    scheduler: str = ""
    interval: int = 0
    since: float = 0
    variables: dict[str, bytes] = {}
    """What the stub took from the user's terminal."""


class Units(Struct):
    """A name is added before its unit is made, and goes after it, so no kill hides a unit."""

    schedulers: list[str] = []


class Damage(Struct):
    words: str
    path: bytes
    modified: float | None = None

    def stands(self) -> bool:
        """It is over once the user has mended or deleted the path."""
        path = Path(os.fsdecode(self.path))
        return path.exists() and self.modified in (None, path.stat().st_mtime)


class Upgraded(Struct):
    """What is left to do, or to tell, after the store was made from older files."""

    damage: list[Damage] = []
    has_old_refs: bool = False
    """Whether candidates may still be held only by refs in the project."""
    earlier_repository: bytes | None = None


UPGRADED = Document("local/upgraded", Upgraded)
APPROVAL = Document("local/approval", Approval)
REMOTE = Document("local/remote", Confirmed)
VARIABLES = Document("local/variables", Variables)
SCHEDULE = Document("local/schedule", Scheduled)
UNITS = Document("local/units", Units)
