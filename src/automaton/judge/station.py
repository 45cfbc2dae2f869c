"""A workspace in which every run starts from the same state.

A run that could leave a file for the next would only have to do its work once, in the warm-up.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from automaton.judge.gates import run_gates
from automaton.judge.metric import refuse_changes
from automaton.judge.traits import load_traits
from automaton.loops.context import Context
from automaton.loops.definition import Metric
from automaton.loops.records import Failure, Rejection
from automaton.loops.spare import restore
from automaton.loops.workspaces import CANDIDATE_SLOT, prepare
from automaton.system import files
from automaton.system.shell import Shell

_COMPILE = " || ".join(f"{python} -I -S -m compileall -qq -i -" for python in ("python3", "python"))
_COMPILE_SECONDS = 300
_GO_CACHE = Path(".cache", "go-build")


@dataclass(frozen=True)
class Bringing(Context):
    """A context in which each run also finds these paths of the loop's folder in its tree."""

    brought: tuple[str, ...] = ()


def checkout(context: Context, commit: str, head: str | None = None) -> Shell:
    """The candidate's workspace. `setup` works on the baseline, so a failure here is its doing."""
    try:
        return prepare(context, CANDIDATE_SLOT, commit, head)
    except Failure as failure:
        raise Rejection("gate", str(failure)) from None


def fresh(context: Context, slot: str, commit: str) -> Shell:
    """A workspace for one run: clean, or as the gates leave it if the commands need that."""
    shell = _clean(context, slot, commit)
    if load_traits(context).needs_gates:
        run_gates(context, shell)
    _bring(context, shell)
    return shell


def _bring(context: Context, shell: Shell) -> None:
    tree = shell.workspace.tree
    for name in context.brought if isinstance(context, Bringing) else ():
        restore(context.loop)
        top = context.loop.folder / name
        for source in filter(Path.is_file, (top, *top.rglob("*"))):
            relative = source.relative_to(context.loop.folder)
            # A link that a candidate has put on the way would lead the copy out of the tree.
            for folder in (tree / parent for parent in reversed(relative.parents[:-1])):
                if folder.is_symlink() or not folder.is_dir():
                    files.remove(folder)
                    folder.mkdir()
            files.remove(tree / relative)
            shutil.copy2(source, tree / relative)


def _clean(context: Context, slot: str, commit: str) -> Shell:
    return checkout(context, commit) if slot == CANDIDATE_SLOT else prepare(context, slot, commit)


def leftovers(shell: Shell) -> list[str]:
    """The untracked files that commands have made in the tree."""
    beside = [f":(exclude,literal){name}" for name in shell.furnished]
    listed = shell.workspace.git("ls-files", "-zo", "--", *beside).stdout
    return [os.fsdecode(name) for name in listed.split(b"\0") if name and not name.endswith(b"/")]


class Station:
    """One commit, ready for one run after another."""

    def __init__(self, context: Context, slot: str, commit: str) -> None:
        self._context, self._slot, self._commit = context, slot, commit
        self.shell = fresh(context, slot, commit)
        self._kept = self.shell.workspace.folder / "kept"
        files.remove(self._kept)
        if load_traits(context).needs_gates:
            self._keep(leftovers(self.shell))
            self._restore()
        self._stamps = self._stamp()

    def tidy(self, metric: Metric) -> None:
        """Undo whatever the last run did. Raises a `Rejection` if it changed a tracked file."""
        if self._stamp() != self._stamps:
            refuse_changes(self.shell, metric)
            self._restore()

    def warm(self, metric: Metric) -> None:
        """Like `tidy`, but keep bytecode for the Python modules that the last run imported.

        Else each run would time the compiler. The run's own bytecode could hold anything, so it
        is made again from the source, with none of the project's code running.
        """
        touched = self._stamp() != self._stamps
        sources = _imported(leftovers(self.shell)) if touched else []
        self.tidy(metric)
        if sources:
            names = b"".join(os.fsencode(name) + b"\n" for name in sources)
            self.shell.run(_COMPILE, timeout=_COMPILE_SECONDS, stdin=names)
            self._keep([name for name in leftovers(self.shell) if name.endswith(".pyc")])
            self._stamps = self._stamp()

    def share_build_cache(self, *stations: "Station") -> None:
        """Let these start with the Go packages that the last run here compiled.

        With an empty HOME, Go builds its whole standard library for every run.
        """
        home = self.shell.workspace.home
        cache = home / _GO_CACHE
        if files.is_inside(home, str(_GO_CACHE)) and cache.is_dir() and not cache.is_symlink():
            for station in stations:
                shutil.copytree(cache, station._kept / "home" / _GO_CACHE, symlinks=True)
                station._stamps = {}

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


def _imported(names: list[str]) -> list[str]:
    compiled = (Path(name) for name in names if name.endswith(".pyc") and "-pytest-" not in name)
    return [
        str(path.parent.parent / f"{path.name.partition('.')[0]}.py")
        for path in compiled
        if path.parent.name == "__pycache__"
    ]
