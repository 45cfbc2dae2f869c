"""Bringing an installation and its clone to the newest commit. Standard library only."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.install.building import build
from automaton.install.releases import Installation, Release, Say, require_free_place
from automaton.system import files
from automaton.system.git.project import Project
from automaton.system.git.running import run_git
from automaton.system.text import tail


@dataclass(frozen=True)
class Update:
    release: Release
    changed: bool


def update(
    installation: Installation,
    say: Say,
    repo: str = "",
    extras: Sequence[str] = (),
    must_fetch: bool = True,
) -> Update:
    """Each step is whole or absent, and repeating one changes nothing, so a rerun completes."""
    require_free_place(installation)
    with installation.locked(say):
        clone = Project.containing(installation.clone)
        commit = _newest(clone, repo, must_fetch, say)
        current = installation.current()
        working = current if current and _starts(installation, current) else None
        wanted = {*extras, *(current.extras if current else ())}
        if working and clone.contains(working.commit, commit) and wanted == set(working.extras):
            release = working
        else:
            release = build(installation, commit, sorted(wanted), say)
        go_live(installation, release, working, say)
        advance_checkout(installation, clone, commit, say)
    return Update(release, release != working)


def go_live(installation: Installation, release: Release, old: Release | None, say: Say) -> None:
    """Switch to `release`, and let its own code bring the launcher, stubs and units up to date."""
    if release != old:
        installation.switch(release, fall_back_to=old)
        installation.refusal(release.commit).unlink(missing_ok=True)
    installation.run(release, "automaton.install.mending", say=say)
    installation.prune()


def _newest(clone: Project, repo: str, must_fetch: bool, say: Say) -> str:
    url = str(Path(repo).resolve()) if repo and Path(repo).exists() else repo
    try:
        return joined(clone, fetch(clone, url))
    except AutomatonError as error:
        if must_fetch:
            raise
        say(f"Warning: {error.cause}")
        return clone.ask("rev-parse", "HEAD")


def _starts(installation: Installation, release: Release) -> bool:
    with suppress(AutomatonError):
        whole = (release.folder / "start.py").is_file()
        return whole and installation.attempt(release, "automaton", "--help").ok
    return False


_UPSTREAM = "refs/upstream"


def fetch(repo: Project, url: str) -> str:
    """The newest commit of the repository that the clone came from, or of `url` from now on."""
    if not repo.current_branch() and not repo.resolve(_UPSTREAM):
        repo.git("checkout", "-q", "-B", "main")
    # The installer's lock is held, so only a killed installer can have left this.
    files.remove(repo.git_dir / f"{_UPSTREAM}.lock")
    options = ("--quiet", "--no-write-fetch-head", "--", url or "origin", f"+HEAD:{_UPSTREAM}")
    if not (fetched := repo.git("fetch", *options, check=False)).ok:
        raise AutomatonError(
            f"The newest Automaton cannot be fetched:\n{tail(fetched.err)}",
            "Check the network, then try again. The installed release still works.",
        )
    if url and url != repo.config.get("remote.origin.url"):
        repo.git("remote", "set-url", "--", "origin", url)
    return repo.ask("rev-parse", _UPSTREAM)


def joined(repo: Project, upstream: str) -> str:
    """What the clone's branch becomes. Its own commits stay reachable, and lose any conflict."""
    head = repo.ask("rev-parse", "HEAD")
    if repo.contains(head, upstream):
        return head
    if repo.contains(upstream, head):
        return upstream
    related = repo.git("merge-base", head, upstream, check=False).ok
    tree, conflicts = repo.merge(head, upstream) if related else ("", ["everything"])
    tree = repo.tree(upstream) if conflicts else tree
    return repo.commit(tree, [head, upstream], "Merge the newest Automaton\n", sign=False).id


def advance_checkout(installation: Installation, repo: Project, commit: str, say: Say) -> None:
    """Fast-forward the clone, and finish that if a kill left it half done."""
    marker = installation.releases / "advancing"
    if marker.exists():
        for lock in (repo.git_dir / "index.lock", *repo.git_dir.glob("*HEAD.lock")):
            files.remove(lock)
        files.remove(repo.git_dir / f"refs/heads/{repo.current_branch()}.lock")
        repo.git("read-tree", "--reset", "-u", commit)
    if not repo.contains("HEAD", commit):
        if not repo.ask("status", "--porcelain", "--untracked-files=no"):
            marker.touch()
        merge = ("merge", "--quiet", "--ff-only", "--no-autostash", commit)
        if not (merged := run_git(repo.root, *merge, env=repo.identity, check=False)).ok:
            say(f"Warning: your edits keep {repo.root} behind the release:\n{tail(merged.err)}")
        files.flush_all()
    marker.unlink(missing_ok=True)
