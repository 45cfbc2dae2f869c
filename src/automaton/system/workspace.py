"""A reusable checkout outside the project.

Automaton reaches it only through the private repository and an index of its own. The `.git` that
commands see inside it is a throwaway, which could hold anything and is never used from outside.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import files
from automaton.system.git.filters import confined_filters
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import FALLBACK_EMAIL, FALLBACK_NAME
from automaton.system.git.running import join_paths, split_paths
from automaton.system.process import Result
from automaton.system.text import fingerprint


@dataclass(frozen=True)
class Workspace:
    repo: PrivateRepo
    folder: Path
    litter: Sequence[str] = ()
    """Patterns for what tools leave behind, which is in no snapshot."""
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

    @cached_property
    def _filters(self) -> dict[str, str]:
        return confined_filters(self.repo.project, self.repo.confine, self.folder)

    def git(self, *arguments: str, stdin: bytes = b"", check: bool = True) -> Result:
        if not self.tree.is_dir():
            raise self._vanished()
        index = {"GIT_INDEX_FILE": str(self.folder / "index")}
        return self.repo.git(
            *arguments, stdin=stdin, check=check, env=index, config=self._filters, tree=self.tree
        )

    def reset(self, commit: str, keep: Collection[str] = (), head: str | None = None) -> None:
        """Make the tree a clean checkout of `commit`, but for the untracked paths in `keep`.

        The throwaway repository's HEAD is `head`, so with a parent there the change looks staged.
        """
        try:
            self._check_out(commit, keep)
        except (AutomatonError, OSError):
            files.remove(self.folder)
            vars(self).pop("_filters", None)
            self._check_out(commit, ())
        for folder in (self.home, self.temporary, self.exchange):
            files.empty_folder(folder)
        self._make_throwaway(head or commit, keep)

    def _check_out(self, commit: str, keep: Collection[str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.tree.mkdir(exist_ok=True)
        files.remove(self.tree / ".git")
        files.remove(self.folder / "index.lock")
        # First, since an untracked `.gitattributes` would have a say in the checkout.
        self.clean(keep)
        leaving = self.git("diff-index", "--cached", "--name-only", "--diff-filter=AT", commit)
        if self.git("read-tree", "--reset", "-u", commit).stderr or leaving.stdout:
            # git leaves behind a removed submodule's files, and a folder that was already empty.
            self.clean(keep)
        if (self.tree / ".gitmodules").is_file():
            self._check_out_submodules()

    def _check_out_submodules(self) -> None:
        """Fill each submodule that the user has initialised, from their own copy of it."""
        for path, commit, nested in self._submodules():
            module = nested.repo
            if not module.resolve(commit) and not module.project.resolve(commit):
                raise AutomatonError(
                    f"The submodule {path} lacks commit {commit[:12]}.",
                    "Run `git submodule update --init --recursive` in the project.",
                )
            module.take({"refs/heads/wanted": commit})
            nested._check_out(commit, ())

    def _submodules(self) -> Iterator[tuple[str, str, "Workspace"]]:
        for entry in split_paths(self.git("ls-files", "-sz").stdout):
            header, _, path = entry.partition("\t")
            mode, commit, _ = header.split()
            if mode == "160000" and (self.repo.root / path / ".git").exists():
                folder, module = self.folder / fingerprint(path, 12), self.repo.module(path)
                yield path, commit, Workspace(module, folder, self.litter, self.tree / path)

    def edited_in_submodules(self) -> list[str]:
        """No snapshot holds these, as they belong to another repository."""
        if not (self.tree / ".gitmodules").is_file():
            return []
        return [
            f"{path}/{name}"
            for path, _, nested in self._submodules()
            if files.is_inside(self.tree, f"{path}/.") and nested.tree.is_dir()
            if not nested.tree.is_symlink()
            for name in (*nested.edited(), *nested.edited_in_submodules())
        ]

    def _make_throwaway(self, head: str, excluded: Collection[str]) -> None:
        repo, throwaway = self.repo, self.tree / ".git"
        settings = f"[user]\nname = {FALLBACK_NAME}\nemail = {FALLBACK_EMAIL}\n[gc]\nauto = 0\n"
        content = repo.skeleton(settings) | {
            "refs/heads/work": f"{head}\n".encode(),
            # A build may take its version from the nearest tag.
            "packed-refs": repo.tags,
            "info/exclude": os.fsencode("\n".join(self._patterns(excluded))),
            "objects/info/alternates": os.fsencode(f"{repo.objects}\n"),
        }
        for name, data in (content | ({"shallow": repo.shallow} if repo.shallow else {})).items():
            (throwaway / name).parent.mkdir(parents=True, exist_ok=True)
            (throwaway / name).write_bytes(data)
        shutil.copy2(self.folder / "index", throwaway / "index")

    def _listed(self, *options: str) -> list[str]:
        return split_paths(self.git("ls-files", "-z", *options).stdout)

    def untracked(self) -> list[str]:
        """Every untracked path, ignored or not. A folder stands for all that it holds."""
        return [path.rstrip("/") for path in self._listed("--others", "--directory")]

    def modified(self) -> list[str]:
        """The tracked paths that are no longer as they were checked out."""
        return self._listed("--modified")

    def departures(self) -> tuple[list[str], list[str]]:
        """`modified` and `untracked`, from one call of git."""
        listed = self._listed("-t", "--modified", "--others", "--directory")
        modified = [entry[2:] for entry in listed if entry[0] != "?"]
        return modified, [entry[2:].rstrip("/") for entry in listed if entry[0] == "?"]

    def tracked_like(self, patterns: Sequence[str]) -> list[str]:
        return self._listed("--cached", "--ignored", *(f"--exclude={each}" for each in patterns))

    def edited(self, excluded: Collection[str] = ()) -> list[str]:
        """What a snapshot would take: changed tracked paths, and new ones that are not ignored."""
        options = [f"--exclude={pattern}" for pattern in self._patterns(excluded)]
        listed = self._listed("--modified", "--others", "--exclude-standard", *options)
        # A trailing slash marks a nested repository.
        return [path for path in listed if not path.endswith("/") and not self._links_ignored(path)]

    def _patterns(self, excluded: Collection[str]) -> list[str]:
        return [*self.litter, *map(literal_pattern, excluded)]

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
        for option, wanted in (("--force-remove", False), ("--replace", True)):
            if chosen := join_paths(path for path in present if present[path] == wanted):
                self.git("update-index", "--add", option, "-z", "--stdin", stdin=chosen)
        tree = self.git("write-tree").out.strip()
        # Else the files that went with the cache would look like the agent's deletions.
        if not (self.folder / "index").exists() or not self.exchange.is_dir():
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
