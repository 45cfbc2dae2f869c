"""Matching paths against Automaton's own lists of names. Pure."""

import fnmatch
import re
from collections.abc import Callable, Iterable
from functools import cached_property


class Names:
    """Gitignore patterns of one part each, which match a file or a folder at any depth.

    pathspec reads them alike, but would compile an expression for each on every tick.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = list(patterns)

    def match(self, path: str) -> bool:
        *folders, file = path.split("/")
        return self._is_file(file) or any(map(self._is_folder, folders))

    @cached_property
    def _is_file(self) -> Callable[[str], bool]:
        return _any_of([pattern for pattern in self._patterns if not pattern.endswith("/")])

    @cached_property
    def _is_folder(self) -> Callable[[str], bool]:
        named = {pattern.removesuffix("/") for pattern in self._patterns}
        return lambda name: name in named or self._is_file(name)


def _any_of(patterns: list[str]) -> Callable[[str], bool]:
    wild = [pattern for pattern in patterns if "*" in pattern or "[" in pattern]
    plain, expression = set(patterns), re.compile("|".join(map(fnmatch.translate, wild)))
    return lambda name: name in plain or bool(expression.fullmatch(name))
