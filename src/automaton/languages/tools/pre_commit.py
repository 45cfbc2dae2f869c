"""What `.pre-commit-config.yaml` says, whether or not its hooks are installed."""

import re
from contextlib import suppress

import msgspec
from msgspec import Struct

from automaton.languages.ruff_settings import Reader


class Scope(Struct, frozen=True, kw_only=True):
    files: str = ""
    exclude: str = "^$"

    def excludes(self, path: str) -> bool:
        return bool(re.search(self.exclude, path))

    def covers(self, path: str) -> bool:
        return bool(re.search(self.files, path)) and not self.excludes(path)


class Hook(Scope, frozen=True, kw_only=True):
    id: str
    entry: str = ""
    args: list[str | int] | None = None
    stages: list[str] = []


class _Repository(Struct, frozen=True):
    hooks: list[Hook] = []


class PreCommit(Scope, frozen=True, kw_only=True):
    repos: list[_Repository] = []

    @property
    def hooks(self) -> list[Hook]:
        return [hook for repo in self.repos for hook in repo.hooks if hook.stages != ["manual"]]


def pre_commit(read: Reader) -> PreCommit:
    """A file that pre-commit itself would refuse says nothing."""
    if content := read(".pre-commit-config.yaml"):
        with suppress(msgspec.DecodeError, re.error):
            config = msgspec.yaml.decode(content, type=PreCommit)
            for scope in (config, *config.hooks):
                re.compile(scope.files), re.compile(scope.exclude)
            return config
    return PreCommit()
