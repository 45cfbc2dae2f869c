"""The skill: instructions with which the user's own coding agent works with Automaton."""

from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.system.files import put_file

_FOLDERS = (".claude/skills", ".agents/skills")
_SIGNATURE = b"Automaton rewrites this file when it is updated."


def _places() -> list[Path]:
    return [Path.home() / folder / "automaton" / "SKILL.md" for folder in _FOLDERS]


def installed_skills() -> list[Path]:
    """The copies that the user has not made their own."""
    return [path for path in _places() if path.is_file() and _SIGNATURE in path.read_bytes()]


def install_skill() -> list[Path]:
    ours = installed_skills()
    if foreign := [path for path in _places() if path.exists() and path not in ours]:
        raise AutomatonError(
            f"{foreign[0]} is yours, and is left as it is. Nothing was installed.",
            "Remove or rename it, then try again.",
        )
    return write_skill(_places())


def write_skill(places: list[Path]) -> list[Path]:
    for path in places:
        put_file(path, (paths.templates_dir() / "skill" / "SKILL.md").read_bytes())
    return places
