"""The files of a commit, read from git only as far as they are asked for."""

from collections.abc import Collection, Iterator
from functools import cached_property

from automaton.system.git import split_paths
from automaton.system.repo import Repo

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
