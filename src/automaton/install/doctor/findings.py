"""What one check has found."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.system.secrets import redact
from automaton.system.text import plain

Level = Literal["ok", "warning", "problem"]


class Finding(Struct, frozen=True):
    check: str
    level: Level
    detail: str
    remedy: str | None = None


def fine(check: str, detail: str) -> Finding:
    return Finding(check, "ok", _shown(detail))


def warning(check: str, detail: str, remedy: str) -> Finding:
    return Finding(check, "warning", _shown(detail), _shown(remedy))


def problem(check: str, detail: str, remedy: str) -> Finding:
    return Finding(check, "problem", _shown(detail), _shown(remedy))


def advice(check: str, level: Level, text: str) -> Finding:
    """From a message whose last line, or else all after its first sentence, is its remedy."""
    detail, _, remedy = text.rpartition("\n")
    if not detail:
        detail, stop, remedy = text.partition(". ")
        detail += stop.strip()
    return Finding(check, level, _shown(detail), _shown(remedy) or None)


def attempted(check: str, examine: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """What `examine` finds. An error is a finding too, so it hides none of the others."""
    found: list[Finding] = []
    try:
        found.extend(examine())
    except (AutomatonError, OSError) as error:
        cause = AutomatonError.of(error)
        found.append(problem(check, cause.cause, cause.remedy))
    return found


def _shown(text: str) -> str:
    return plain(redact(text)).strip()
