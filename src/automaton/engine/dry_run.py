"""A whole iteration, on copies of the git folder and of the loop's state that are then thrown away.

The project keeps its path, so commands see the same environment as in a real tick. Only the money
is real: an agent's calls are booked against the loop's caps.
"""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from automaton.engine import journal
from automaton.engine.admission import LOCKED, enter
from automaton.engine.iteration import iterate
from automaton.loops.context import Say
from automaton.loops.loop import Loop
from automaton.loops.loop_json import load_definition
from automaton.loops.records import Iteration
from automaton.system import files
from automaton.system.git import diverted
from automaton.system.repo import Repo
from automaton.system.scope import Scope


@dataclass(frozen=True)
class DryRun:
    record: Iteration
    patch: str = ""
    logs: Path | None = None


@dataclass(frozen=True)
class _Copy(Loop):
    """The same loop, by name, key and branch, with its files in `scratch`."""

    scratch: Path

    @cached_property
    def folder(self) -> Path:
        return self.scratch / "loop"

    @cached_property
    def private(self) -> Path:
        return self.scratch / "private"

    @cached_property
    def workspaces(self) -> Path:
        return self.scratch / "workspaces"

    @cached_property
    def ignore_file(self) -> Path:
        return self.scratch / ".gitignore"


def dry_run(loop: Loop, say: Say) -> DryRun:
    with ExitStack() as stack:
        # The real lock and scope: no tick changes what is being copied, and --stop-loop reaches it.
        try:
            stack.enter_context(loop.locked())
        except files.Busy:
            return DryRun(LOCKED)
        scope = stack.enter_context(Scope(loop.private).active())
        copy = stack.enter_context(_copied(loop))
        record = _rehearse(copy, scope, say)
        patch = b""
        if record.commit and record.baseline:
            patch = Repo.containing(loop.project).patch(record.baseline, record.commit)
        return DryRun(record, patch.decode(errors="replace"), _keep_logs(loop, copy, record))


@contextmanager
def _copied(loop: Loop) -> Iterator[Loop]:
    """The objects are copied too: git touches those that it borrows or shares by a hard link."""
    repo, scratch = Repo.containing(loop.project), loop.workspaces / "dry-run"
    copy = _Copy(loop.name, loop.project, scratch)
    files.empty_folder(scratch)
    try:
        _copy_folder(repo.git_dir, scratch / "git", "modules")
        _copy_folder(loop.folder, copy.folder, "iterations")
        _copy_folder(loop.private, copy.private)
        with diverted(repo.root, scratch / "git"):
            yield copy
    finally:
        files.remove(scratch)


def _copy_folder(source: Path, target: Path, *left_out: str) -> None:
    def unwanted(folder: str, names: list[str]) -> list[str]:
        paths = (Path(folder, name) for name in names)
        return [
            path.name
            for path in paths
            if not (path.is_file() or path.is_dir())
            or path.suffix == ".lock"
            or (path.parent == source and path.name in left_out)
        ]

    shutil.copytree(source, target, ignore=unwanted)


def _rehearse(copy: Loop, scope: Scope, say: Say) -> Iteration:
    definition = load_definition(copy)
    journal.recover(copy, definition)
    context = enter(copy, definition, "manual", scope, say)
    if isinstance(context, Iteration):
        return context
    if definition.land.mode == "merge":
        # A merge would write to the checkout, which is the one thing here that is no copy.
        land = structs.replace(definition.land, mode="branch")
        context = replace(context, definition=structs.replace(definition, land=land))
    return iterate(context)


def _keep_logs(loop: Loop, copy: Loop, record: Iteration) -> Path | None:
    kept = loop.workspaces / "dry-run-logs"
    files.remove(kept)
    for logs in (copy.logs(record.iteration or 0), copy.logs("baseline")):
        if logs.is_dir():
            return logs.rename(kept)
    return None
