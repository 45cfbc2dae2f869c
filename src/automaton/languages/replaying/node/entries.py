"""The files through which a caller enters a package. Pure."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

_BUILT = re.compile(r"^((dist|distribution|build|lib|out|esm?|cjs|commonjs|umd|src)/)+")
_SUFFIX = re.compile(r"(\.(min|esm|umd|cjs))?\.[cm]?[jt]sx?$")
_RELATIVE = re.compile(r"""(?:from|import|require)\s*\(?\s*["'](\.[^"']*)["']""")


class Entries(Struct):
    published: list[str] = []
    tested: list[str] = []
    """What the tests import. It stands in where nothing is published."""
    commands: list[str] = []


def entries(
    sources: Collection[str], manifests: list[str], tests: list[str], read: Callable[[str], bytes]
) -> Entries:
    found = Entries()
    for manifest in manifests:
        folder = posixpath.dirname(manifest)
        with suppress(ValueError, AttributeError):
            package = json.loads(read(manifest))
            named = [package.get(key) for key in ("exports", "source", "module", "main")]
            found.commands += _sources(folder, [*_targets(package.get("bin"))], sources)
            if not package.get("private") or folder:
                own = _sources(folder, [*_targets(named)], sources)
                found.published += own or _sources(folder, ["index"], sources)
    for test in tests:
        for target in _RELATIVE.findall(read(test).decode(errors="replace")):
            found.tested += _sources("", [posixpath.join(posixpath.dirname(test), target)], sources)
    found.published, found.tested = (
        [path for path in dict.fromkeys(paths) if path not in found.commands]
        for paths in (found.published, found.tested)
    )
    return found


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (list, dict)):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from () if key in ("types", "browser") else _targets(each)


def _sources(folder: str, targets: list[str], sources: Collection[str]) -> list[str]:
    """What is built is traced back to the file of the same name among the sources."""
    found = []
    for target in targets:
        stem = _SUFFIX.sub("", posixpath.normpath(target))
        inner = _BUILT.sub("", f"{stem}/").rstrip("/")
        places = [f"src/{inner}", f"source/{inner}", stem, f"lib/{inner}", inner]
        for place in (posixpath.join(folder, p, end) for p in places for end in ("", "index")):
            wanted = posixpath.normpath(place)
            if own := [path for path in sources if fnmatchcase(_SUFFIX.sub("", path), wanted)]:
                found += own
                break
    return found
