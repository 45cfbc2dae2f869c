"""What is kept out of git altogether, and what is too large to review."""

import os
import re
from pathlib import Path

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.loops.definition import Limits
from automaton.store.records import Verdict
from automaton.system import deadline
from automaton.system.git.repo import Repo
from automaton.system.git.running import MixedLineEndings
from automaton.system.secrets import redact, secrets_in, secrets_in_file
from automaton.system.text import listing
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context

_FILE_HEADER = re.compile(rb"^diff --git .*\n(?:(?!@@|diff --git ).*\n)*", re.MULTILINE)
_FULL_FILES = 10
# The most that macOS allows, and a project has its own folder in front.
_LONGEST_PATH = 1024


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    problem = too_many_lines(
        context.repo.patch(brief.baseline.commit, found.commit), context.definition.limits
    )
    return found.rejects("too-large", problem) if problem else found.passes()


def too_many_lines(patch: bytes, limits: Limits) -> str | None:
    hunks, files = _FILE_HEADER.subn(b"", patch)
    lines, limit = max(files, hunks.count(b"\n+") + hunks.count(b"\n-")), limits.diff_lines
    return f"It changes {lines:,} lines; limits.diff_lines is {limit:,}." if lines > limit else None


def screened_tree(
    workspace: Workspace, baseline: str, paths: list[str], limits: Limits
) -> tuple[str, Verdict | None]:
    """The workspace's tree, and the objection to any of `paths` that had to be left out of it."""
    objections = _too_much_together(workspace, baseline, paths, limits)
    for path in paths:
        deadline.heed()
        objections[path] = objections.get(path) or screen(workspace, baseline, path, limits)
    try:
        tree = workspace.snapshot(path for path in paths if not objections[path])
    except MixedLineEndings as error:
        detail = f"git will not store it: {error.cause}. {error.remedy}"
        return workspace.repo.tree(baseline), Verdict("rejected", "out-of-scope", detail)
    return tree, next(filter(None, objections.values()), None)


def _too_much_together(
    workspace: Workspace, baseline: str, paths: list[str], limits: Limits
) -> dict[str, Verdict | None]:
    if len(paths) <= _FULL_FILES:
        return {}
    old = set(workspace.repo.files(baseline))
    sizes = {
        p: (workspace.tree / p).lstat().st_size
        for p in paths
        if p not in old and workspace.holds(p)
    }
    # One that is too large by itself is named by itself.
    sizes = {path: size for path, size in sizes.items() if size <= limits.file_bytes}
    if (total := sum(sizes.values())) <= _FULL_FILES * limits.file_bytes:
        return {}
    detail = f"Its new files have {total:,} bytes, over {_FULL_FILES} times limits.file_bytes."
    return dict.fromkeys(sizes, Verdict("rejected", "too-large", detail))


def screen(workspace: Workspace, baseline: str, path: str, limits: Limits) -> Verdict | None:
    """Why an edited file must not be stored, if there is a reason."""
    if not workspace.holds(path):
        return None
    place, name = workspace.tree / path, listing([redact(path)])
    if len(os.fsencode(path)) > _LONGEST_PATH and not workspace.repo.read(baseline, path):
        return Verdict("rejected", "too-large", f"The path {name} is too long to check out.")
    if place.is_symlink():
        if _leads_out(workspace.tree, path):
            return Verdict(
                "rejected", "out-of-scope", f"{name} is a link that leads out of the project."
            )
        content = os.fsencode(place.readlink())
    else:
        size, limit = place.stat().st_size, limits.file_bytes
        if size > limit and size > limit + _size_before(workspace.repo, baseline, path):
            detail = f"{name} has {size:,} bytes; limits.file_bytes is {limit:,}."
            return Verdict("rejected", "too-large", detail)
        content = place.read_bytes()
    for secret in secrets_in(path) | secrets_in_file(content):
        deadline.heed()
        if _is_new(workspace.repo, baseline, secret):
            return Verdict("rejected", "secret", f"{name} holds what looks like a key or a token.")
    return None


def _leads_out(tree: Path, link: str) -> bool:
    target = (tree / link).readlink()
    climbs = ".." in Path(os.path.normpath(Path(link).parent / target)).parts
    inside = Path(os.path.realpath(tree / link)).is_relative_to(tree)
    return target.is_absolute() or climbs or not inside


def _is_new(repo: Repo, baseline: str, secret: str) -> bool:
    """A sample key that the project already has may stay, and may move to another file."""
    longest = max(re.split(r"\s*\n\s*|\\n", secret), key=len).encode(errors="replace")
    return not repo.git("grep", "-qFf-", baseline, stdin=longest, check=False).ok


def _size_before(repo: Repo, baseline: str, path: str) -> int:
    return int(repo.git("cat-file", "-s", f"{baseline}:{path}", check=False).stdout or 0)
