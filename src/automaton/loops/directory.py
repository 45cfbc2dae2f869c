"""Which part of a repository a new loop is for."""

from collections.abc import Collection
from pathlib import PurePosixPath

from automaton.languages import words

_ROOT = PurePosixPath()
_PACKAGE_FILES = {*words(lambda each: each.packages), "go.mod", "pom.xml", "build.gradle"}


def directory_for(here: PurePosixPath, files: Collection[str]) -> str:
    """`here` is where the user stands. In `src` or `docs` of a package, that package is meant."""
    paths = list(map(PurePosixPath, files))
    packages = {path.parent for path in paths if path.name in _PACKAGE_FILES}
    if not any(here in path.parents for path in paths):
        return ""
    nearest = next((folder for folder in (here, *here.parents) if folder in packages), here)
    return "" if nearest == _ROOT else str(nearest)
