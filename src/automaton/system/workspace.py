"""A reusable checkout outside the project.

Automaton reaches it only through the project's git directory and a private index. The `.git` that
commands see inside it is a throwaway, which could hold anything and is never used from outside.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.system import files
from automaton.system.git import OWN_INDEX, join_paths, run_git, split_paths
from automaton.system.process import Result
from automaton.system.repo import Repo
from automaton.system.survey import Survey
from automaton.system.text import fingerprint
from automaton.system.threads import meanwhile
from automaton.system.throwaway import make_throwaway

_SURVEY, _MATCHES = "survey.json", "matches"
_LITTER = ("__pycache__/", ".pytest_cache/", ".ruff_cache/", ".mypy_cache/", "node_modules/")


class Scan(Struct, frozen=True):
    """How a tree departs from its index."""

    touched: list[str]
    untracked: list[str]


class Workspace(Struct, frozen=True):
    repo: Repo
    folder: Path
    nested_at: Path | None = None

    @property
    def tree(self) -> Path:
        return self.nested_at or self.folder / "tree"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def temporary(self) -> Path:
        return self.folder / "tmp"

    @property
    def exchange(self) -> Path:
        """Where a command and Automaton pass each other files that are no part of the tree."""
        return self.folder / "exchange"

    @property
    def borrowed_objects(self) -> Path:
        """Where a sandbox that covers the project with the tree shows the project's objects."""
        return self.folder / "objects"

    @property
    def _index(self) -> Path:
        return self.folder / "index"

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        location = {
            "GIT_DIR": str(self.repo.git_dir),
            "GIT_WORK_TREE": str(self.tree),
            "GIT_INDEX_FILE": str(self._index),
        }
        if not self.tree.is_dir():
            raise self._vanished()
        return run_git(self.tree, *OWN_INDEX, *arguments, env=location, stdin=stdin, check=check)

    def reset(
        self,
        commit: str,
        keep: Collection[str] = (),
        head: str | None = None,
        scan: Callable[[], Scan] | None = None,
    ) -> None:
        """Make the tree a clean checkout of `commit`, but for the untracked paths in `keep`.

        The throwaway repository's HEAD is `head`, so with a parent there the change looks staged.
        `scan` stands in for a new one, where the caller knows that nothing was written since.
        """
        try:
            self._check_out(commit, keep, scan)
        except (AutomatonError, OSError):
            files.remove(self.folder)
            self._check_out(commit, ())
        for folder in (self.home, self.temporary, self.exchange):
            files.empty_folder(folder)
        self.borrowed_objects.mkdir(exist_ok=True)
        make_throwaway(
            self.tree,
            self.repo,
            head or commit,
            self._index,
            self.borrowed_objects,
            _patterns(keep),
        )

    def _check_out(
        self, commit: str, keep: Collection[str], scan: Callable[[], Scan] | None = None
    ) -> None:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.tree.mkdir(exist_ok=True)
        files.remove(self.tree / ".git")
        files.remove(self.folder / "index.lock")
        with meanwhile(lambda: self._differences(commit)) as differences:
            found = (scan or self.scan)()
        self._remove(found.untracked, keep)
        if paths_change := differences.result() - {"M"}:
            self._forget_paths()
        if found.touched:
            self.git("read-tree", "--reset", "-u", commit)
        elif differences.result():
            # Unlike --reset, this does not look at every file again.
            self.git("read-tree", "-m", "-u", commit)
        if paths_change:
            # git leaves a removed submodule's files behind, and what it may not delete.
            self.clean(keep)
        if (self.tree / ".gitmodules").is_file():
            self._check_out_submodules()

    def _differences(self, commit: str) -> set[str]:
        """The kinds of change between `commit` and the index, as git's letters."""
        query = ("diff-index", "--cached", "-z", "--name-status", "--no-renames", commit)
        return set(split_paths(self.git(*query).stdout)[::2])

    def scan(self) -> Scan:
        with meanwhile(self._touched) as touched:
            untracked = self.untracked()
        return Scan(touched.result(), untracked)

    def _check_out_submodules(self) -> None:
        """Fill each submodule that the user has initialised, from their own copy of it."""
        for entry in split_paths(self.git("ls-files", "-sz").stdout):
            header, _, path = entry.partition("\t")
            mode, commit, _ = header.split()
            if mode != "160000" or not (self.repo.root / path / ".git").exists():
                continue
            module = Repo.containing(self.repo.root / path)
            if not module.resolve(commit):
                raise AutomatonError(
                    f"The submodule {path} lacks commit {commit[:12]}.",
                    "Run `git submodule update --init --recursive` in the project.",
                )
            name = fingerprint(path, 12)
            Workspace(module, self.folder / name, self.tree / path)._check_out(commit, ())

    def untracked(self) -> list[str]:
        """Every untracked path, ignored or not. A folder stands for all that it holds."""
        survey = self._survey()
        found = [path.rstrip("/") for path in self._others(survey, "--directory")]
        if survey:
            survey.save(found)
        return found

    def _others(self, survey: Survey | None, *options: str) -> list[str]:
        settled = survey.settled() if survey else ()
        skipped = (f"--exclude={literal_pattern(folder)}" for folder in settled)
        return split_paths(self.git("ls-files", "-zo", *options, *skipped).stdout)

    def _survey(self) -> Survey | None:
        if not self._index.exists():
            self._forget_paths()
        # If git ignores case and the disk does not, a folder's pattern could cover a new one too.
        folds_case = self.repo.config.get("core.ignorecase", "false") != "false"
        if sys.platform == "win32" or (folds_case and not (self.folder / "INDEX").exists()):
            return None
        return Survey(self.tree, self.folder / _SURVEY) if self.tree.is_dir() else None

    def _forget_paths(self) -> None:
        """Drop what holds only while the index has the same paths."""
        for name in (_SURVEY, _MATCHES):
            files.remove(self.folder / name)

    def tracked_like(self, patterns: Sequence[str]) -> list[str]:
        """The tracked paths that match. On a large tree that is slow, so the answer is kept."""
        kept = self.folder / _MATCHES / fingerprint("\0".join(patterns))
        if not kept.exists():
            wanted = (f"--exclude={pattern}" for pattern in patterns)
            files.write_atomic(kept, self.git("ls-files", "-zci", *wanted).stdout)
        return split_paths(kept.read_bytes())

    def unstage(self, commit: str) -> None:
        """Undo a snapshot of files that were added to `commit`, so that they are new again."""
        self._forget_paths()
        self.git("read-tree", commit)

    def clean(self, keep: Collection[str] = ()) -> None:
        """Remove every untracked path that is not in `keep`, or under or above one that is."""
        self._remove(self.untracked(), keep)

    def _remove(self, untracked: list[str], keep: Collection[str]) -> None:
        kept = set(map(Path, keep))
        above = {folder for path in kept for folder in path.parents}
        waiting = list(map(Path, untracked))
        while waiting:
            path = waiting.pop()
            place = self.tree / path
            if path in above and place.is_dir() and not files.is_link(place):
                waiting += (path / child.name for child in place.iterdir())
            elif kept.isdisjoint((path, *path.parents)):
                files.remove(place)

    def modified(self) -> list[str]:
        """The tracked paths that are no longer as they were checked out."""
        return self._touched() and split_paths(self.git("ls-files", "-zm").stdout)

    def _touched(self) -> list[str]:
        """The tracked paths that may have changed. git finds these with several threads."""
        # `dirty` keeps git from running in a submodule's folder, where anything may be planted.
        options = ("-z", "--name-only", "--no-renames", "--ignore-submodules=dirty")
        return split_paths(self.git("diff-files", *options).stdout)

    def edited(self, excluded: Collection[str] = ()) -> list[str]:
        """What a snapshot would take: changed tracked paths, and new ones that are not ignored."""
        options = [f"--exclude={pattern}" for pattern in _patterns(excluded)]
        with meanwhile(self._touched) as touched:
            new = self._others(self._survey(), "--exclude-standard", *options)
        listed = [*touched.result(), *new]
        # A trailing slash marks a nested repository.
        return [path for path in listed if not path.endswith("/") and not self._links_ignored(path)]

    def _links_ignored(self, path: str) -> bool:
        """Whether `path` is a link in an ignored folder's place, which `folder/` does not match."""
        link = self.tree / path
        if not link.is_symlink() or not files.is_inside(self.tree, path):
            return False
        target = link.readlink()
        link.unlink()
        link.mkdir()
        ignored = self.git(
            "check-ignore", "-z", "--stdin", stdin=join_paths([path]), check=False
        ).ok
        link.rmdir()
        link.symlink_to(target)
        return ignored

    def holds(self, path: str) -> bool:
        """Whether there is a file or a link at `path` that git could store."""
        place = self.tree / path
        return files.is_inside(self.tree, path) and (place.is_symlink() or place.is_file())

    def snapshot(self, paths: Iterable[str]) -> str:
        """The id of the checked-out tree, with `paths` as they are now."""
        present = {path: self.holds(path) for path in paths}
        files.remove(self.folder / _MATCHES)
        if not all(present.values()):
            self._forget_paths()
        self.repo.await_gc()
        for option, wanted in (("--force-remove", False), ("--replace", True)):
            if chosen := join_paths(path for path in present if present[path] == wanted):
                self.git("update-index", "--add", option, "-z", "--stdin", stdin=chosen)
        tree = self.git("write-tree").out.strip()
        # Else the files that went with the cache would look like the agent's deletions.
        if not self.borrowed_objects.is_dir():
            raise self._vanished()
        return tree

    def _vanished(self) -> AutomatonError:
        return AutomatonError(
            f"The workspace {self.folder} was deleted while it was in use.",
            "Nothing is lost. The next tick makes it again.",
        )


def literal_pattern(path: str) -> str:
    """The gitignore pattern that matches `path` and nothing else."""
    return "/" + re.sub(r"([\\*?\[]| $)", r"\\\1", path)


def _patterns(excluded: Collection[str]) -> list[str]:
    return [*_LITTER, *map(literal_pattern, excluded)]
