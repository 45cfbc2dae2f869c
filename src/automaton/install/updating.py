"""Bringing an installation and its clone to the newest commit. Standard library only."""

import re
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
from automaton.system.text import listing, one_line, tail

_CARRY_SECONDS = 4 * 3600
_LEFT_OUT = "Automaton-Left-Out: "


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
    no_loop: bool = False,
) -> Update:
    """Each step is whole or absent, and repeating one changes nothing, so a rerun completes."""
    require_free_place(installation)
    with installation.locked(say):
        if no_loop and installation.wish() != "deleted":
            installation.note_wish("declined")
        clone = Project.containing(installation.clone)
        commit, left_out = _newest(clone, repo, must_fetch, say)
        current = installation.current()
        working = current if current and _starts(installation, current) else None
        wanted = {*extras, *(current.extras if current else ())}
        if working and clone.contains(working.commit, commit) and wanted == set(working.extras):
            release = working
        else:
            release = build(installation, commit, sorted(wanted), say)
        go_live(installation, release, working, say)
        advance_checkout(installation, clone, commit, say)
    for sentence in left_out:
        say(sentence)
    if working and release != working:
        release = _carry_over(installation, release, say)
    return Update(release, release != working)


def _carry_over(installation: Installation, release: Release, say: Say) -> Release:
    """Have the new release put the self-made changes back. The update stands if that fails."""
    module = ("automaton", "--update", "--carry-over")
    if not (result := installation.attempt(release, *module, say=say, seconds=_CARRY_SECONDS)).ok:
        say(f"Warning: self-made changes are not live again yet.\n{tail(result.err)}")
    return installation.current() or release


def go_live(installation: Installation, release: Release, old: Release | None, say: Say) -> None:
    """Switch to `release`, and let its own code bring the launcher, stubs and units up to date."""
    if release != old:
        installation.switch(release, fall_back_to=old)
        installation.refusal(release.commit).unlink(missing_ok=True)
    installation.run(release, "automaton.install.mending", say=say)
    installation.prune()


def _newest(clone: Project, repo: str, must_fetch: bool, say: Say) -> tuple[str, list[str]]:
    url = str(Path(repo).resolve()) if repo and Path(repo).exists() else repo
    try:
        return joined(clone, fetch(clone, url))
    except AutomatonError as error:
        if must_fetch:
            raise
        say(f"Warning: {error.cause}")
        return clone.ask("rev-parse", "HEAD"), []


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


def joined(repo: Project, upstream: str) -> tuple[str, list[str]]:
    """What the clone's branch becomes, and a sentence for each commit of its own that is lost.

    Such a commit stays reachable, but its change is not in the tree.
    """
    head = repo.ask("rev-parse", "HEAD")
    if repo.contains(head, upstream):
        return head, []
    if repo.contains(upstream, head):
        return upstream, []
    lost: dict[str, str] = {}
    if not repo.git("merge-base", head, upstream, check=False).ok:
        tree, lost = repo.tree(upstream), {head: "shares no history with it"}
    else:
        tree, conflicts = repo.merge(head, upstream)
        if conflicts:
            tree, lost = _replayed(repo, head, upstream)
    trailers = "".join(f"{_LEFT_OUT}{commit}\n" for commit in lost)
    message = f"Merge the newest Automaton\n\n{trailers}".rstrip() + "\n"
    return repo.commit(tree, [head, upstream], message, sign=False).id, [
        f'The update leaves out {commit[:12]}, "{one_line(_subject(repo, commit), 80)}": it {why}.'
        for commit, why in lost.items()
    ]


def _subject(repo: Project, commit: str) -> str:
    return repo.message(commit).partition("\n")[0]


def _replayed(repo: Project, head: str, upstream: str) -> tuple[str, dict[str, str]]:
    """The upstream's tree with each of the clone's own commits that fits, and why others do not."""
    span = (head, f"^{upstream}")
    merges = repo.ask("log", "--merges", "--no-show-signature", "--format=%B", *span)
    gone = re.findall(rf"(?m)^{_LEFT_OUT}(\w+)$", merges)
    tip, lost = upstream, {}
    for line in repo.ask("rev-list", "--reverse", "--no-merges", "--parents", *span).splitlines():
        commit, _, parent = line.partition(" ")
        if commit in gone or not parent:
            continue
        tree, conflicts = repo.pick(tip, commit, parent)
        if conflicts:
            lost[commit] = f"conflicts in {listing(conflicts)}"
        else:
            tip = repo.commit(tree, [tip], commit, sign=False).id
    return repo.tree(tip), lost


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
