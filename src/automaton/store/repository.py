"""Opening a project's private repository."""

import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.store.local import UPGRADED
from automaton.store.loop import Loop
from automaton.store.shared.sharing import is_shared
from automaton.system import files
from automaton.system.files import git_dir_of
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import Head, Project
from automaton.system.process import Result


def open_repository(loop: Loop) -> PrivateRepo:
    if not (loop.project / ".git").exists():
        raise AutomatonError(
            f"{loop.project} is no longer the root of a git repository.",
            f"Restore it, or remove the loop with {loop.command('delete-loop')}.",
        )
    kind = _Rehearsing if loop.scratch else PrivateRepo
    project = Project(loop.project, git_dir_of(loop.project))
    if is_shared(loop):
        from automaton.store.shared.project import SharedProject

        project = SharedProject(loop)
    repo = kind(project, loop.repository)
    upgraded = loop.store.read(UPGRADED)
    if upgraded.earlier_repository:
        with suppress(FileNotFoundError):
            earlier = Path(os.fsdecode(upgraded.earlier_repository), "objects")
            shutil.copytree(earlier, repo.objects, copy_function=_if_absent, dirs_exist_ok=True)
    if upgraded.has_old_refs:
        old = repo.project.refs(loop.candidate_refs, f"refs/heads/{loop.branch}")
        repo.take({ref: head.id for ref, head in old.items()})
    return repo


def _if_absent(source: str, target: str) -> None:
    if not Path(target).exists():
        files.put_in_place(Path(shutil.copyfile(source, f"{target}.tmp")), Path(target))


class _Rehearsing(PrivateRepo):
    """For a dry run, whose branch moves only in memory."""

    def heads(self, *branches: str) -> dict[str, Head]:
        moved = {ref: Head(commit, commit, None) for ref, commit in self.published.items()}
        return super().heads(*branches) | moved

    def withdraw(self, refs: Collection[str]) -> None:
        return

    def _update(self, refs: Mapping[str, str], known: str | None, why: str, guarded: str) -> Result:
        self.published |= refs
        return Result(0, b"", b"", 0, 0)
