"""What a project's own files say about ruff, its formatter and its oldest Python."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Reader = Callable[[str], bytes | None]
# Fixes that read as a maintainer would have written them, and that import nothing.
DEFAULT_RULES = (
    *("RET505", "RET506", "RET507", "RET508", "RSE102"),
    *("PLR5501", "PLR1711", "PLR1730", "PLR1733", "SIM300"),
)
# Code that is wrong, or says what its author cannot have meant. Each is in every ruff since 0.1.
FAULT_RULES = """
    F501 F502 F503 F504 F505 F506 F507 F508 F509 F521 F522 F523 F524 F525 F601 F602 F631 F632 F633
    F634 F701 F702 F704 F706 F707 F811 F821 F822 F823 F901 W605 B002 B006 B012 B014 B015 B016 B020
    B023 B025 B029 B030 B031 B032 B033 PLE0101 PLE0302 PLE0604 PLE0605 PLE1142 PLE1205 PLE1206
    PLE1307 PLE1310 PLW0127 PLW0129 PLW0711
""".split()
SELECTION = re.compile(r"(--(?:extend-)?select[= ]+[\"']?)([A-Z0-9,]+)")


@dataclass(frozen=True)
class RuffSettings:
    ignored: tuple[str, ...]
    black: dict[str, Any] | None
    target: str | None
    """The oldest Python, where ruff would not find it by itself."""

    def allows(self, rule: str) -> bool:
        return not any(re.fullmatch(rf"{re.escape(prefix)}\d*", rule) for prefix in self.ignored)


def ruff_settings(read: Reader) -> RuffSettings:
    pyproject = _toml(read("pyproject.toml"))
    tools = pyproject.get("tool", {})
    own = _toml(read(".ruff.toml")) or _toml(read("ruff.toml")) or tools.get("ruff", {})
    sections = (own, own.get("lint", {}))
    ignored = [r for part in sections for k in ("ignore", "extend-ignore") for r in part.get(k, [])]
    oldest = None if "target-version" in own else oldest_python(read)
    target = oldest and f"py3{max(oldest, (3, 7))[1]}"
    uses_black = "black" in tools or b"psf/black" in (read(".pre-commit-config.yaml") or b"")
    return RuffSettings(tuple(ignored), tools.get("black", {}) if uses_black else None, target)


def oldest_python(read: Reader) -> tuple[int, int] | None:
    declared = b"\n".join(read(n) or b"" for n in ("pyproject.toml", "setup.cfg", "setup.py"))
    key = rb"(?:requires-python|python_requires|\npython)\s*=\s*[\"']?"
    found = re.search(key + rb"(?:[<!][^,\n]*,\s*)*[>~^]=?\s*(\d)(?:\.(\d+))?", declared)
    return (int(found[1]), int(found[2] or 0)) if found else None


def selected_rules(command: str) -> list[str]:
    return [rule for match in SELECTION.finditer(command) for rule in match[2].split(",") if rule]


def _toml(content: bytes | None) -> dict[str, Any]:
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig"))
    except ValueError:
        # ruff itself reports the broken file, with its place.
        return {}
