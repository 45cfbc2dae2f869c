"""What every scheduler is asked to do."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

PROBE = "probe"
"""With this argument a stub examines its surroundings for `--doctor`, and runs no tick."""


@dataclass(frozen=True)
class Job:
    key: str
    """Unique on the machine, and made of letters, digits, dots, dashes and underscores."""
    stub: Path
    interval: int


class Scheduler(Protocol):
    name: str
    stub_suffix: str

    def problem(self) -> str | None:
        """Why this scheduler cannot be used here, or None if it can."""

    def caveat(self) -> str | None:
        """Why a unit that it accepts may still not fire, with the remedy."""

    def render(self, job: Job) -> str:
        """The unit's text. This works on any system and changes nothing."""

    def install(self, job: Job) -> None:
        """Make the unit exist exactly once."""

    def holds(self, job: Job) -> bool:
        """Whether the scheduler itself says that the unit is there."""

    def switched_off(self, job: Job) -> bool:
        """Whether the user has disabled the unit with the scheduler's own means."""

    def remove(self, job: Job) -> bool:
        """Make the unit not exist, and say whether it did."""

    def probing(self, job: Job) -> AbstractContextManager[None]:
        """Start the stub once with `PROBE`, as the scheduler would, and clear up at the end."""
