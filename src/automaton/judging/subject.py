"""Which commit is judged, and against which base."""

import os
from dataclasses import dataclass

from automaton.errors import AutomatonError
from automaton.system.git.filters import confined_filters
from automaton.system.git.project import Project
from automaton.system.git.running import split_paths
from automaton.system.workspace import Workspace

_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")
_DEEPEN = "Run `git fetch --unshallow`. In GitHub Actions, check out with `fetch-depth: 0`."


@dataclass(frozen=True)
class Subject:
    base: str
    commit: str
    paths: list[str]
    """The uncommitted work on top of `commit`."""


def uncommitted(workspace: Workspace) -> list[str]:
    """The paths of the user's checkout that differ from HEAD, staged or not."""
    repo = workspace.repo
    options = ("--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules=all")
    filters = confined_filters(repo.project, repo.confine, workspace.folder)
    listed = repo.project.git("status", *options, config=filters).stdout
    return sorted({entry[3:] for entry in split_paths(listed) if not entry.endswith("/")})


def choose(project: Project, revision: str | None, base: str | None, paths: list[str]) -> Subject:
    commit = _resolved(project, revision or "HEAD")
    if base is None and paths:
        return Subject(commit, commit, paths)
    against = _usual_base(project, commit) if base is None else _resolved(project, base)
    if not project.git("merge-base", against, commit, check=False).ok:
        raise AutomatonError(
            f"This clone knows no common history of {against[:12]} and {commit[:12]}.",
            _DEEPEN if project.is_shallow else "Name another base with --base REV.",
        )
    return Subject(against, commit, paths)


def _resolved(project: Project, name: str) -> str:
    if commit := project.resolve(name):
        return commit
    if name == "HEAD":
        raise AutomatonError(
            f"{project.root} has no commit yet.", "Make one: `git add -A && git commit -m Start`."
        )
    raise AutomatonError(
        f"The project has no commit called {name!r}.",
        _DEEPEN
        if project.is_shallow
        else "Name a branch, a tag or a commit that you have fetched.",
    )


def _usual_base(project: Project, commit: str) -> str:
    """The branch that it would be merged into or, if that has it already, its parent."""
    if target := os.environ.get("GITHUB_BASE_REF"):
        bases = [_resolved(project, f"origin/{target}")]
    else:
        bases = list(filter(None, map(project.resolve, _USUAL_BASES)))
    if bases and not any(project.contains(base, commit) for base in bases):
        # The user's own copy of the branch may be ahead of the remote's.
        return next(base for base in bases[::-1] if project.contains(base, bases[0]))
    if parent := project.resolve(f"{commit}^"):
        return parent
    raise AutomatonError(
        f"{commit[:12]} has no parent here, so there is nothing to compare it with.",
        _DEEPEN if project.is_shallow else "Name a later commit, or a base with --base REV.",
    )


def tree_on_base(workspace: Workspace, subject: Subject) -> tuple[str, list[str]]:
    """What the base would hold after a merge, and the paths in conflict."""
    repo, commit = workspace.repo, subject.commit
    repo.take({"refs/heads/base": subject.base, "refs/heads/judged": commit})
    if subject.paths:
        workspace.exchange.mkdir(parents=True, exist_ok=True)
        workspace.git("read-tree", commit)
        commit = repo.commit(workspace.snapshot(subject.paths), [commit], "Work", sign=False).id
    return repo.merge(subject.base, commit)
