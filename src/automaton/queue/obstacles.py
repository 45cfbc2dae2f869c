"""Which of the user's own files keep git from fast-forwarding their checkout, and what helps."""

import shlex
import tempfile
from pathlib import Path, PurePosixPath

from automaton.errors import AutomatonError
from automaton.queue.branch import Branch
from automaton.system.git.filters import confined_filters
from automaton.system.git.project import Project
from automaton.system.git.running import split_paths
from automaton.system.text import counted, listing

_MOST_NAMED = 50


def files_in_the_way(
    branch: Branch, base: str, commit: str, objection: str
) -> AutomatonError | None:
    """git's `objection` with every file and a remedy, or None if no file is the cause."""
    # git's own list of the files is cut short, and ends with this word.
    if "Aborting" not in objection:
        return None
    if not (worktree := branch.repo.project.checkout_of(branch.base)):
        return None
    changed = [change.path for change in branch.repo.changes(base, commit)]
    edited, untracked = _overwritten(branch, worktree, changed)
    causes, steps = [], []
    if untracked:
        files = counted(len(untracked), "file")
        causes.append(f"{files} that git does not track: {listing(untracked, _MOST_NAMED)}.")
        steps.append("Move or delete what is not tracked.")
    if edited:
        git = f"git -C {shlex.quote(str(worktree))}"
        files = counted(len(edited), "file")
        causes.append(f"your uncommitted changes in {files}: {listing(edited, _MOST_NAMED)}.")
        steps.append(
            f"Commit your changes, or set them aside with `{git} stash` and bring them back "
            f"after the merge with `{git} stash pop`."
        )
    if not causes:
        return None
    lines = [f"The merge into {branch.base} is refused, and nothing was changed."]
    lines += [f"It would overwrite {cause}" for cause in causes]
    steps.append(f"Then run {branch.loop.command('apply')}.")
    return AutomatonError("\n".join(lines), " ".join(steps))


def _overwritten(branch: Branch, worktree: Path, changed: list[str]) -> tuple[list[str], list[str]]:
    checkout = Project(worktree, branch.repo.project.git_dir)
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    with tempfile.TemporaryDirectory() as scratch:
        filters = confined_filters(checkout, branch.repo.confine, Path(scratch).resolve())
        lines = split_paths(checkout.git("status", *options, config=filters, check=False).stdout)
    files = {PurePosixPath(path) for path in changed}
    folders = {folder for file in files for folder in file.parents}
    edited, untracked = list[str](), list[str]()
    for state, name in ((line[:2], line[3:]) for line in lines):
        path = PurePosixPath(name)
        if name.endswith("/") and path not in files:
            # An ignored folder is listed whole.
            inside = (file for file in changed if file.startswith(name))
            untracked += [file for file in inside if (worktree / file).exists()]
        elif path in folders or files.intersection([path, *path.parents]):
            (untracked if state in ("??", "!!") else edited).append(name)
    return edited, untracked
