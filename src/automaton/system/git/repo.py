"""The questions that any repository is asked, and making commits in it. Standard library only."""

import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from automaton.errors import AutomatonError
from automaton.system.git.running import explained, join_paths, split_paths
from automaton.system.process import Result


@dataclass(frozen=True)
class Change:
    """One path's difference between two trees. `status` is A, D, M or T."""

    path: str
    status: str
    mode: str
    blob: str


@dataclass(frozen=True)
class Commit:
    """A new commit. `unsigned` holds the signer's words if it should have been signed."""

    id: str
    unsigned: str | None = None


class Author(NamedTuple):
    name: str
    email: str
    date: str


class Repo(ABC):
    """`root` is the user's checkout. Nothing here touches its files, index, HEAD or config."""

    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root, self.git_dir = root, git_dir
        self._trees: dict[str, str] = {}
        self._diffs: dict[tuple[str, str], tuple[list[Change], bytes]] = {}
        self._subjects: dict[str, list[str]] = {}

    @abstractmethod
    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        check: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> Result: ...

    @abstractmethod
    def commit(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        sign: bool = True,
        author: Author | None = None,
    ) -> Commit:
        """Store a commit that no ref points to yet, signed if the user's config asks for that."""

    def tree(self, commit: str) -> str:
        if commit in self._trees:
            return self._trees[commit]
        tree = self.ask("rev-parse", f"{commit}^{{tree}}")
        if re.fullmatch("[0-9a-f]{40,64}", commit):
            self._trees[commit] = tree
        return tree

    def subjects(self, commit: str) -> list[str]:
        """Those of the latest commits, which show the project's convention."""
        if commit not in self._subjects:
            options = ("-20", "--no-merges", "--no-show-signature", "--format=%s")
            self._subjects[commit] = self.ask("log", *options, commit, "--").splitlines()
        return self._subjects[commit]

    def changes(self, before: str, after: str) -> list[Change]:
        return self._diff(before, after)[0]

    def patch(self, before: str, after: str) -> bytes:
        return self._diff(before, after)[1]

    def _diff(self, before: str, after: str) -> tuple[list[Change], bytes]:
        """Both are ids, and not names: many steps of a tick ask for the same difference."""
        if (sides := (before, self._trees.get(after, after))) not in self._diffs:
            options = ("-r", "-z", "--raw", "-p", "--no-renames", "--no-ext-diff", "--no-textconv")
            raw, _, patch = self.git("diff-tree", *options, *sides).stdout.partition(b"\0\0")
            fields = split_paths(raw)
            changes = [
                Change(path, status, mode, blob)
                for header, path in zip(fields[::2], fields[1::2], strict=True)
                for _, mode, _, blob, status in [header.split()]
            ]
            self._diffs[sides] = changes, patch
        return self._diffs[sides]

    def variant(self, commit: str, add: Iterable[Change] = (), drop: Iterable[str] = ()) -> str:
        """A commit on no branch that is `commit` with some files put in or left out."""
        entries = [f"0 {'0' * len(commit)}\t{path}" for path in drop]
        entries += [f"{change.mode} {change.blob}\t{change.path}" for change in add]
        with tempfile.TemporaryDirectory() as folder:
            git = partial(self.git, env={"GIT_INDEX_FILE": f"{folder}/index"})
            git("read-tree", commit)
            git("update-index", "--replace", "-z", "--index-info", stdin=join_paths(entries))
            tree = git("write-tree").out.strip()
        return self.commit(tree, [commit], "A variant for judging", sign=False).id

    def ask(self, *arguments: str) -> str:
        return self.git(*arguments).out.strip()

    def resolve(self, name: str) -> str | None:
        """The commit that `name` stands for, if there is one."""
        query = ("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")
        return self.git(*query, check=False).out.strip() or None

    def message(self, commit: str) -> str:
        return self.ask("log", "-1", "--no-show-signature", "--format=%B", commit, "--") + "\n"

    def contains(self, commit: str, ancestor: str) -> bool:
        query = ("merge-base", "--is-ancestor", ancestor, commit)
        return commit == ancestor or self.git(*query, check=False).ok

    def files(self, commit: str) -> list[str]:
        return split_paths(self.git("ls-tree", "-r", "-z", "--name-only", commit).stdout)

    def read(self, commit: str, path: str) -> bytes | None:
        result = self.git("cat-file", "blob", f"{commit}:{path}", check=False)
        return result.stdout if result.ok else None

    def absent(self, objects: Iterable[str]) -> list[str]:
        names = "".join(f"{name}\n" for name in objects).encode()
        lines = self.git("cat-file", "--batch-check", stdin=names).out.splitlines()
        return [line.split()[0] for line in lines if line.endswith(" missing")]

    def merge(self, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The tree that merges two commits, and the paths in conflict. No file is written."""
        options = ("--write-tree", "-z", "--name-only", "--no-messages")
        result = self.git("merge-tree", *options, ours, theirs, check=False)
        if "usage:" in result.err or "unknown rev --write-tree" in result.err:
            raise AutomatonError("This git is too old to merge.", "Install git 2.38 or newer.")
        if not result.stdout:
            raise explained(self.root, result)
        tree, *conflicts = split_paths(result.stdout)
        return tree, conflicts

    def pick(self, onto: str, commit: str, since: str) -> tuple[str, list[str]]:
        """`merge`, for only what `commit` has changed `since` that ancestor: a cherry-pick."""
        if onto == since:
            return self.tree(commit), []
        return self.merge(self._stand_in(onto, since), commit)

    def undo(self, onto: str, commit: str, since: str) -> tuple[str, list[str]]:
        """The opposite of `pick`: a revert. `onto` may have the change as a copy or a squash."""
        return self.merge(self._stand_in(onto, commit), self._stand_in(since, commit))

    def _stand_in(self, commit: str, parent: str) -> str:
        """The same files with another history, which makes git merge from `parent`."""
        return self.commit(self.tree(commit), [parent], commit, sign=False).id


_MOST_FOLDERS = 4


class Listing(Collection[str]):
    """Most questions are about a few folders, and listing a large tree whole is slow."""

    def __init__(self, repo: Repo, commit: str) -> None:
        self._repo, self._commit = repo, commit
        self._folders: dict[str, dict[str, bool]] = {}

    def __contains__(self, path: object) -> bool:
        if len(self._folders) > _MOST_FOLDERS:
            return path in self._all
        *folders, name = str(path).split("/")
        place = ""
        for folder in folders:
            if not self._entries(place).get(folder):
                return False
            place += f"{folder}/"
        return self._entries(place).get(name) is False

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    @cached_property
    def _all(self) -> frozenset[str]:
        return frozenset(self._repo.files(self._commit))

    def _entries(self, place: str) -> dict[str, bool]:
        """Whether each name in the folder `place` is a folder too."""
        if place not in self._folders:
            listed = self._repo.git("ls-tree", "-z", f"{self._commit}:{place}").stdout
            entries = (entry.split("\t", 1) for entry in split_paths(listed))
            self._folders[place] = {name: " tree " in header for header, name in entries}
        return self._folders[place]
