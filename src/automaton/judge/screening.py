"""What is kept out of the project's object store altogether, and what is too large to review."""

import os
import re
from pathlib import Path

from automaton.loops.context import Context
from automaton.loops.records import Rejection
from automaton.system.secrets import redact, secrets_in
from automaton.system.text import listing
from automaton.system.workspace import Workspace

_FILE_HEADER = re.compile(rb"^diff --git .*\n(?:(?!@@|diff --git ).*\n)*", re.MULTILINE)
_NEW_BLOB = re.compile(rb"^index 0+\.\.(\w+)$", re.MULTILINE)
_FULL_FILES = 10


def screen(context: Context, workspace: Workspace, baseline: str, path: str) -> Rejection | None:
    """Why an edited file must not be stored, if there is a reason."""
    if not workspace.holds(path):
        return None
    place, name = workspace.tree / path, listing([redact(path)])
    if place.is_symlink():
        if _leads_out(workspace.tree, path):
            return Rejection("out-of-scope", f"{name} is a link that leads out of the project.")
        content = os.fsencode(place.readlink())
    else:
        size, limit = place.stat().st_size, context.definition.limits.file_bytes
        if size > limit and size > limit + _size_before(context, baseline, path):
            detail = f"{name} has {size:,} bytes; limits.file_bytes is {limit:,}."
            return Rejection("too-large", detail)
        content = place.read_bytes()
    # Without its zero bytes, UTF-16 reads as ASCII.
    text = content.replace(b"\0", b"").decode(errors="replace")
    if any(_is_new(context, baseline, secret) for secret in secrets_in(f"{path}\n{text}")):
        return Rejection("secret", f"{name} holds what looks like a key or a token.")
    return None


def _leads_out(tree: Path, link: str) -> bool:
    target = (tree / link).readlink()
    climbs = ".." in Path(os.path.normpath(Path(link).parent / target)).parts
    inside = Path(os.path.realpath(tree / link)).is_relative_to(tree)
    return target.is_absolute() or climbs or not inside


def _is_new(context: Context, baseline: str, secret: str) -> bool:
    """A sample key that the project already has may stay, and may move to another file."""
    longest = max(re.split(r"\s*\n\s*|\\n", secret), key=len).encode(errors="replace")
    return not context.repo.git("grep", "-qFf-", baseline, stdin=longest, check=False).ok


def _size_before(context: Context, baseline: str, path: str) -> int:
    return int(context.repo.git("cat-file", "-s", f"{baseline}:{path}", check=False).stdout or 0)


def check_size(context: Context, patch: bytes) -> None:
    limits = context.definition.limits
    hunks, files = _FILE_HEADER.subn(b"", patch)
    lines = max(files, hunks.count(b"\n+") + hunks.count(b"\n-"))
    if lines > (limit := limits.diff_lines):
        raise Rejection("too-large", f"It changes {lines:,} lines; limits.diff_lines is {limit:,}.")
    if len(added := _NEW_BLOB.findall(patch)) > _FULL_FILES:
        query = ("cat-file", "--batch-check=%(objectsize)")
        sizes = context.repo.git(*query, stdin=b"\n".join(added)).out.splitlines()
        total = sum(int(size) for size in sizes if size.isdigit())
        if total > _FULL_FILES * limits.file_bytes:
            detail = (
                f"Its new files have {total:,} bytes, over {_FULL_FILES} times limits.file_bytes."
            )
            raise Rejection("too-large", detail)
