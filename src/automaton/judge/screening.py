"""What is kept out of the project's object store altogether, and what is too large to review."""

import os

from automaton.loops.context import Context
from automaton.loops.records import Rejection
from automaton.system.secrets import secrets_in
from automaton.system.text import listing
from automaton.system.workspace import Workspace


def screen(context: Context, workspace: Workspace, baseline: str, path: str) -> Rejection | None:
    """Why an edited file must not be stored, if there is a reason."""
    if not workspace.holds(path):
        return None
    place, name = workspace.tree / path, listing([path])
    if place.is_symlink():
        target = os.path.normpath(place.parent / place.readlink())
        if place.readlink().is_absolute() or not target.startswith(f"{workspace.tree}{os.sep}"):
            return Rejection("out-of-scope", f"{name} is a link that leads out of the project.")
        return None
    size, limit = place.stat().st_size, context.definition.limits.file_bytes
    if size > limit and size > limit + _size_before(context, baseline, path):
        return Rejection("too-large", f"{name} has {size:,} bytes; limits.file_bytes is {limit:,}.")
    if found := secrets_in(place.read_bytes().decode(errors="replace")):
        before = (context.repo.read(baseline, path) or b"").decode(errors="replace")
        if any(secret not in before for secret in found):
            return Rejection("secret", f"{name} holds what looks like a key or a token.")
    return None


def _size_before(context: Context, baseline: str, path: str) -> int:
    return int(context.repo.git("cat-file", "-s", f"{baseline}:{path}", check=False).stdout or 0)


def check_size(context: Context, patch: bytes) -> None:
    lines = sum(patch.count(sign) - patch.count(sign + sign[1:] * 2) for sign in (b"\n+", b"\n-"))
    if lines > (limit := context.definition.limits.diff_lines):
        raise Rejection("too-large", f"It changes {lines:,} lines; limits.diff_lines is {limit:,}.")
