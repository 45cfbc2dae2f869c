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
    target = None
    if "target-version" not in own:
        declared = b"\n".join(read(n) or b"" for n in ("pyproject.toml", "setup.cfg", "setup.py"))
        pattern = rb"(?:requires-python|python_requires|\npython)\s*=\s*[\"']?[>~^]=?\s*(\d)\.(\d+)"
        if oldest := re.search(pattern, declared):
            target = f"py3{max(7, int(oldest[2]) if oldest[1] == b'3' else 0)}"
    uses_black = "black" in tools or b"psf/black" in (read(".pre-commit-config.yaml") or b"")
    return RuffSettings(tuple(ignored), tools.get("black", {}) if uses_black else None, target)


def selected_rules(command: str) -> list[str]:
    return [rule for match in SELECTION.finditer(command) for rule in match[2].split(",") if rule]


def _toml(content: bytes | None) -> dict[str, Any]:
    try:
        return tomllib.loads((content or b"").decode("utf-8-sig"))
    except ValueError:
        # ruff itself reports the broken file, with its place.
        return {}
