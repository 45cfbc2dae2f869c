"""Bringing an installation to the newest commit. Standard library only."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.install import upstream
from automaton.install.building import build
from automaton.install.launcher import require_free_place
from automaton.install.releases import Installation, Release, Say
from automaton.system.repo import Repo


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
        clone = Repo.containing(installation.clone)
        commit = _newest(clone, repo, must_fetch, say)
        current = installation.current()
        working = current if current and _starts(installation, current) else None
        wanted = {*extras, *(current.extras if current else ())}
        if working and clone.contains(working.commit, commit) and wanted == set(working.extras):
            release = working
        else:
            release = build(installation, commit, sorted(wanted), say)
        go_live(installation, release, working, say)
        upstream.advance_checkout(installation, clone, commit, say)
    return Update(release, release != working)


def go_live(installation: Installation, release: Release, old: Release | None, say: Say) -> None:
    """Switch to `release`, and let its own code bring the launcher, stubs and units up to date."""
    if release != old:
        installation.switch(release, fall_back_to=old)
        installation.refusal(release.commit).unlink(missing_ok=True)
    installation.run(release, "automaton.install.mending", say=say)
    installation.prune()


def _newest(clone: Repo, repo: str, must_fetch: bool, say: Say) -> str:
    url = str(Path(repo).resolve()) if repo and Path(repo).exists() else repo
    try:
        return upstream.joined(clone, upstream.fetch(clone, url))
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
