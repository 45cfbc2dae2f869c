"""A workspace in which every run starts from the same state.

A run that could leave a file for the next would only have to do its work once, in the warm-up.
"""

import os
import shutil
from pathlib import Path

from automaton.errors import CommandFailed
from automaton.languages import CACHES, LANGUAGES
from automaton.loops.definition import Metric
from automaton.measure.build_step import steps
from automaton.measure.gates.running import ANY_TEST, run_gates
from automaton.measure.metric import build, refuse_changes
from automaton.measure.traits import load_traits
from automaton.store.records import Failure
from automaton.store.views import restore
from automaton.system import files
from automaton.system.names import Names
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import CANDIDATE_SLOT, prepare
from automaton.workspaces.shell import Shell

_COMPILE_SECONDS = 300


def checkout(context: Context, commit: str, head: str | None = None, warm: bool = True) -> Shell:
    """The candidate's workspace. `setup` works on the baseline, so a failure here is its doing."""
    try:
        return prepare(context, CANDIDATE_SLOT, commit, head, warm)
    except Failure as failure:
        raise CommandFailed(str(failure)) from None


def fresh(context: Context, slot: str, commit: str) -> Shell:
    """A workspace for one run: clean, or as the gates leave it if the commands need that."""
    shell = _clean(context, slot, commit)
    if load_traits(context).needs_gates and (
        failure := run_gates(context.definition, context.log, shell, leeway=ANY_TEST).failure
    ):
        raise CommandFailed(failure)
    _bring(context, shell)
    return shell


def _bring(context: Context, shell: Shell) -> None:
    tree = shell.workspace.tree
    for name in context.brought:
        restore(context.loop)
        top = context.loop.folder / name
        for source in filter(Path.is_file, (top, *top.rglob("*"))):
            relative = shell.folder / source.relative_to(context.loop.folder)
            # A link that a candidate has put on the way would lead the copy out of the tree.
            for folder in (tree / parent for parent in reversed(relative.parents[:-1])):
                if folder.is_symlink() or not folder.is_dir():
                    files.remove(folder)
                    folder.mkdir()
            files.remove(tree / relative)
            shutil.copy2(source, tree / relative)


def _clean(context: Context, slot: str, commit: str) -> Shell:
    # The kept cache has the baseline's own build, which would favour it if a command is timed.
    metrics = (context.definition.metric, *context.definition.guards)
    warm = all(each.is_exact and each.read != "instructions" for each in metrics if each.command)
    if slot == CANDIDATE_SLOT:
        return checkout(context, commit, warm=warm)
    return prepare(context, slot, commit, warm=warm)


def leftovers(shell: Shell) -> list[str]:
    """The untracked files that commands have made in the tree."""
    beside = [f":(exclude,literal){name}" for name in shell.furnished]
    listed = shell.workspace.git("ls-files", "-zo", "--", *beside).stdout
    return [os.fsdecode(name) for name in listed.split(b"\0") if name and not name.endswith(b"/")]


class BenchmarkWorkspace:
    """One commit, ready for one run after another."""

    def __init__(self, context: Context, slot: str, commit: str) -> None:
        self._context, self._slot, self._commit = context, slot, commit
        self.shell = fresh(context, slot, commit)
        self._kept = self.shell.workspace.folder / "kept"
        files.remove(self._kept)
        # Each run builds first, which is quick once most of that is done.
        build(context, self.shell, metric := context.definition.metric)
        if load_traits(context).needs_gates or steps(metric)[0]:
            self._keep(leftovers(self.shell))
            self._restore()
        self._stamps = self._stamp()

    def tidy(self, metric: Metric) -> None:
        """Undo whatever the last run did. Raises `CommandFailed` if it changed a tracked file."""
        if self._stamp() != self._stamps:
            refuse_changes(self.shell, metric)
            self._restore()

    def warm(self, metric: Metric) -> None:
        """Like `tidy`, but keep the bytecode of the modules that the last run imported.

        Else each run would time the compiler. The run's own bytecode could hold anything, so it
        is made again from the source, with none of the project's code running.
        """
        touched = self._stamp() != self._stamps
        left = leftovers(self.shell) if touched else []
        self.tidy(metric)
        for command, sources in filter(None, (each.recompile(left) for each in LANGUAGES)):
            names = b"".join(os.fsencode(name) + b"\n" for name in sources)
            self.shell.run(["/bin/sh", "-c", command], timeout=_COMPILE_SECONDS, stdin=names)
            self._keep(list(filter(Names(CACHES).match, leftovers(self.shell))))
            self._stamps = self._stamp()

    def share_build_cache(self, *sides: "BenchmarkWorkspace") -> None:
        """Let these start with the packages that the last run here compiled."""
        home = self.shell.workspace.home
        for name in filter(None, (language.build_cache for language in LANGUAGES)):
            if (
                files.is_inside(home, name)
                and (home / name).is_dir()
                and not (home / name).is_symlink()
            ):
                for side in sides:
                    shutil.copytree(home / name, side._kept / "home" / name, symlinks=True)
                    side._stamps = {}

    def _keep(self, names: list[str]) -> None:
        for name in names:
            place = self._kept / "tree" / name
            place.parent.mkdir(parents=True, exist_ok=True)
            files.remove(place)
            shutil.copy2(self.shell.workspace.tree / name, place, follow_symlinks=False)

    def _restore(self) -> None:
        self.shell = _clean(self._context, self._slot, self._commit)
        workspace = self.shell.workspace
        for name, place in (("tree", workspace.tree), ("home", workspace.home)):
            if (self._kept / name).is_dir():
                shutil.copytree(self._kept / name, place, symlinks=True, dirs_exist_ok=True)
        _bring(self._context, self.shell)
        self._stamps = self._stamp()

    def _stamp(self) -> dict[str, int]:
        """When each path that a run can write last changed, which no program can set."""
        workspace = self.shell.workspace
        roots = (workspace.tree, workspace.home, workspace.temporary, workspace.exchange)
        waiting = list(map(str, roots))
        try:
            stamps = {root: files.changed_at(os.lstat(root)) for root in waiting}
            while waiting:
                for entry in os.scandir(waiting.pop()):
                    stamps[entry.path] = files.changed_at(entry.stat(follow_symlinks=False))
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except OSError:
            # What cannot be seen counts as changed.
            return {os.urandom(8).hex(): 0}
        return stamps
