"""A reusable checkout outside the project.

Automaton reaches it only through the project's git directory and a private index. The `.git` that
commands see inside it is a throwaway, which could hold anything and is never used from outside.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import files
from automaton.system.git import OWN_INDEX, join_paths, run_git, split_paths
from automaton.system.process import Result
from automaton.system.repo import FALLBACK_EMAIL, FALLBACK_NAME, Repo
from automaton.system.text import fingerprint
from automaton.system.threads import meanwhile

_LITTER = ("__pycache__/", ".pytest_cache/", ".ruff_cache/", ".mypy_cache/", "node_modules/")


@dataclass(frozen=True)
class Workspace:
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

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        location = {
            "GIT_DIR": str(self.repo.git_dir),
            "GIT_WORK_TREE": str(self.tree),
            "GIT_INDEX_FILE": str(self.folder / "index"),
        }
        if not self.tree.is_dir():
            raise self._vanished()
        return run_git(self.tree, *OWN_INDEX, *arguments, env=location, stdin=stdin, check=check)

    def reset(
        self, commit: str, keep: Collection[str] = (), head: str | None = None, intact: bool = False
    ) -> None:
        """Make the tree a clean checkout of `commit`, but for the untracked paths in `keep`.

        The throwaway repository's HEAD is `head`, so with a parent there the change looks staged.
        `intact` says that the tracked files were seen to be `commit`'s after the last command.
        """
        try:
            self._check_out(commit, keep, intact)
        except (AutomatonError, OSError):
            files.remove(self.folder)
            self._check_out(commit, ())
        for folder in (self.home, self.temporary, self.exchange):
            files.empty_folder(folder)
        self._make_throwaway(head or commit, keep)

    def _check_out(self, commit: str, keep: Collection[str], intact: bool = False) -> None:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.tree.mkdir(exist_ok=True)
        files.remove(self.tree / ".git")
        files.remove(self.folder / "index.lock")
        if intact:
            self.clean(keep)
        else:
            self._update(commit, keep)
        if (self.tree / ".gitmodules").is_file():
            self._check_out_submodules()

    def _update(self, commit: str, keep: Collection[str]) -> None:
        with meanwhile(self._touched) as touched:
            self.clean(keep)
            is_there = self.git("diff-index", "--cached", "--quiet", commit, check=False).ok
        if touched.result():
            self.git("read-tree", "--reset", "-u", commit)
        elif not is_there:
            # Unlike --reset, this does not look at every file again.
            self.git("read-tree", "-m", "-u", commit)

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

    def _make_throwaway(self, head: str, excluded: Collection[str]) -> None:
        query = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        tags = self.repo.git(*query, check=False).stdout.splitlines(keepends=True)
        # A build may take its version from the nearest tag, and a run's tags are no versions.
        refs = b"".join(tag for tag in tags if b" refs/tags/automaton/" not in tag)
        settings = f"[user]\nname = {FALLBACK_NAME}\nemail = {FALLBACK_EMAIL}\n[gc]\nauto = 0\n"
        if object_format := self.repo.config.get("extensions.objectformat"):
            settings += "[core]\nrepositoryformatversion = 1\n"
            settings += f"[extensions]\nobjectformat = {object_format}\n"
        stores = (self.repo.git_dir / "objects", self.borrowed_objects)
        content = {
            "HEAD": b"ref: refs/heads/work\n",
            "refs/heads/work": f"{head}\n".encode(),
            "packed-refs": refs,
            "config": settings.encode(),
            "info/exclude": os.fsencode("\n".join(_patterns(excluded))),
            "objects/info/alternates": b"".join(os.fsencode(store) + b"\n" for store in stores),
        }
        throwaway = self.tree / ".git"
        for name, data in content.items():
            (throwaway / name).parent.mkdir(parents=True, exist_ok=True)
            (throwaway / name).write_bytes(data)
        self.borrowed_objects.mkdir(exist_ok=True)
        shutil.copy2(self.folder / "index", throwaway / "index")
        if (self.repo.git_dir / "shallow").is_file():
            shutil.copy(self.repo.git_dir / "shallow", throwaway)

    def untracked(self) -> list[str]:
        """Every untracked path, ignored or not. A folder stands for all that it holds."""
        listed = split_paths(self.git("ls-files", "-zo", "--directory").stdout)
        return [path.rstrip("/") for path in listed]

    def clean(self, keep: Collection[str] = ()) -> None:
        """Remove every untracked path that is not in `keep`, or under or above one that is."""
        kept = set(map(Path, keep))
        above = {folder for path in kept for folder in path.parents}
        waiting = list(map(Path, self.untracked()))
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
            new = split_paths(self.git("ls-files", "-zo", "--exclude-standard", *options).stdout)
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
