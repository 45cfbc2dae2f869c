"""The hook that an agent CLI runs before a tool: `guard.py RULES`, with the call on stdin.

Exit 2 refuses the call, and the agent is told what is on stderr. This only saves the agent's turns:
the judge checks the seals again, on the whole diff.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$", re.MULTILINE)


def objection(rules: dict[str, Any], event: dict[str, Any]) -> str | None:
    arguments = event.get("tool_input") or {}
    if arguments.get("is_background") or arguments.get("run_in_background"):
        return "Background commands are off, since nothing outlives your answer. Wait for it."
    named = [arguments.get(key) for key in ("file_path", "filePath", "path")]
    patch = str(arguments.get("patchText") or arguments.get("command") or "")
    root = Path(rules["root"]).resolve()
    for name in filter(None, [*named, *_PATCHED.findall(patch)]):
        path = Path(event.get("cwd") or root, name).resolve()
        if path.is_relative_to(root) and _is_closed(rules, path.relative_to(root).as_posix()):
            name = path.relative_to(root).as_posix()
            with Path(rules["refused"]).open("a", encoding="utf-8") as refused:
                refused.write(f"{name}\n")
            return f"{name} is sealed or out of scope: a change to it would be rejected. Leave it."
    return None


def _is_closed(rules: dict[str, Any], name: str) -> bool:
    if name in rules["tracked"]:
        return not rules["tracked"][name]
    from pathspec import GitIgnoreSpec

    if rules["allow"] and not GitIgnoreSpec.from_lines(rules["allow"]).match_file(name):
        return True
    return GitIgnoreSpec.from_lines(rules["sealed"]).match_file(name)


if __name__ == "__main__":
    if words := objection(json.loads(Path(sys.argv[1]).read_bytes()), json.load(sys.stdin.buffer)):
        sys.stderr.write(f"Automaton: {words}\n")
        sys.exit(2)
