"""Files that are not the project's to tidy: vendored, generated, or excluded from its hooks."""

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePosixPath

from automaton.languages.ruff_settings import Reader
from automaton.languages.tools.pre_commit import pre_commit

_ATTRIBUTE = re.compile(r"([-!]?)(linguist-(?:vendored|generated))(=false)?(?:=true)?")
_HEADER = re.compile(rb'''(?s)(?:\xef\xbb\xbf)?(?:\s*(?:(?:#|//)[^\n]*|/\*.*?\*/|""".*?"""))*''')
_GENERATED = re.compile(rb"(?i)\bdo not edit\b|@generated\b")
_HEADER_BYTES = 4096
_Mark = tuple[Callable[[str], bool], str, bool]
"""Which paths it is for, the attribute, and whether that is set or lifted."""


def foreign_files(read: Reader) -> Callable[[str], str | None]:
    """A function that says why a file is foreign, or None."""
    config = pre_commit(read)

    @cache
    def marks(folder: str) -> list[_Mark]:
        return list(_marks(read(posixpath.normpath(f"{folder}/.gitattributes")) or b""))

    def why(name: str) -> str | None:
        path = PurePosixPath(name)
        attributes = {
            attribute: is_set
            for folder in reversed(path.parents)
            for matches, attribute, is_set in marks(str(folder))
            if matches(str(path.relative_to(folder)))
        }
        if marked := [attribute for attribute, is_set in attributes.items() if is_set]:
            return f"marked {marked[0]}"
        if config.excludes(name):
            return "excluded in .pre-commit-config.yaml"
        header = _HEADER.match((read(name) or b"")[:_HEADER_BYTES])
        warning = header and _GENERATED.search(header[0])
        return f'headed "{warning[0].decode()}"' if warning else None

    return why


def _marks(attributes: bytes) -> Iterator[_Mark]:
    from pathspec import GitIgnoreSpec

    for words in map(str.split, attributes.decode(errors="replace").splitlines()):
        for mark in filter(None, map(_ATTRIBUTE.fullmatch, words[1:])):
            yield GitIgnoreSpec.from_lines(words[:1]).match_file, mark[2], not (mark[1] or mark[3])
