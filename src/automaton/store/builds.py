"""Where a project's build cache is kept, and how large it is."""

from contextlib import suppress
from pathlib import Path

from automaton import paths
from automaton.store.database import Damaged, read_file
from automaton.system.text import fingerprint

SIZE = "bytes.json"
"""It is written last, so a cache that lacks it was cut off and does not count."""


def builds_folder(project: Path) -> Path:
    return paths.cache_dir() / "builds" / fingerprint(str(project))


def builds_size(project: Path) -> int:
    with suppress(Damaged):
        return read_file(builds_folder(project) / SIZE, int) or 0
    return 0
