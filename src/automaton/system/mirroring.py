"""Making one folder a copy of another, at the cost of only what differs.

Confined code may have done anything to either, so only plain files and folders are ever followed.
"""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path

from automaton.system import deadline, files

Listing = dict[str, os.stat_result]
Pairs = dict[str, tuple[int, int]]
"""For each file, when it last changed in the source and in the copy, while the two were equal."""


def listed(folder: Path) -> Listing:
    """All that is below `folder`, parents first."""
    found: Listing = {}
    waiting = [""] if folder.is_dir() and not files.is_link(folder) else []
    while waiting:
        prefix = waiting.pop()
        for entry in os.scandir(folder / prefix):
            facts = found[prefix + entry.name] = entry.stat(follow_symlinks=False)
            if _is_folder(facts):
                waiting.append(f"{prefix}{entry.name}/")
    return found


def mirror(
    source: Path,
    target: Path,
    equal: Pairs,
    wanted: Callable[[str, os.stat_result], bool] = lambda *_: True,
    dated: int | None = None,
) -> Pairs:
    """`equal` is what the last call returned. Each copy gets `dated` as its time, if given."""
    if files.is_link(target) or not target.is_dir():
        files.remove(target)
    target.mkdir(parents=True, exist_ok=True)
    target.chmod(stat.S_IRWXU)
    theirs = {name: facts for name, facts in listed(source).items() if wanted(name, facts)}
    standing: set[str] = set()
    for name, own in reversed(_listed_or_emptied(target).items()):
        if name in theirs and _is_same(theirs[name], own, equal.get(name)):
            standing.add(name)
        else:
            files.remove(target / name)
    pairs = {}
    for name, facts in theirs.items():
        deadline.heed()
        if _is_folder(facts) and name not in standing:
            (target / name).mkdir()
        elif stat.S_ISREG(facts.st_mode):
            pairs[name] = equal[name] if name in standing else _copy(source, target, name, dated)
    return pairs


def _listed_or_emptied(folder: Path) -> Listing:
    """A command may have nested folders too deep for a path to name."""
    try:
        return listed(folder)
    except OSError:
        files.empty_folder(folder)
        return {}


def _is_folder(facts: os.stat_result) -> bool:
    is_junction = getattr(facts, "st_reparse_tag", 0)
    return stat.S_IFMT(facts.st_mode) == stat.S_IFDIR and not is_junction and _is_open(facts)


def _is_open(facts: os.stat_result) -> bool:
    return facts.st_mode & stat.S_IRWXU == stat.S_IRWXU


def _is_same(theirs: os.stat_result, own: os.stat_result, pair: tuple[int, int] | None) -> bool:
    if _is_folder(theirs):
        return _is_folder(own)
    return pair == (files.changed_at(theirs), files.changed_at(own))


def _copy(source: Path, target: Path, name: str, dated: int | None) -> tuple[int, int]:
    shutil.copy(source / name, target / name)
    if dated is not None:
        os.utime(target / name, (dated, dated))
    return files.changed_at((source / name).lstat()), files.changed_at((target / name).lstat())
