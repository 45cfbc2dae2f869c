"""What every scheduler is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Job:
    key: str
    """Unique on the machine, and made of letters, digits, dots, dashes and underscores."""
    stub: Path
    interval: int


class Scheduler(Protocol):
    name: str

    def problem(self) -> str | None:
        """Why this scheduler cannot be used here, or None if it can."""

    def render(self, job: Job) -> str:
        """The unit's text. This works on any system and changes nothing."""

    def install(self, job: Job) -> list[str]:
        """Make the unit exist exactly once. Returns warnings, each with its remedy."""

    def remove(self, job: Job) -> bool:
        """Make the unit not exist, and say whether it did."""
