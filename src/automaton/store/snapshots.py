"""Snapshots of the untracked files that a loop trains on.

Workspaces get one fixed snapshot and never the live files, so a score moves only with the code.
Each distinct content is stored once, outside the project and out of every sandbox's reach.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.store.database import Document
from automaton.store.loop import Loop
from automaton.system import files
from automaton.system.git.project import Project
from automaton.system.git.running import split_paths
from automaton.system.text import listing

KEPT = 10


class Snapshot(Struct, frozen=True):
    number: int
    taken: datetime
    patterns: list[str]
    files: dict[str, str]
    """The hash of each path's content."""
    size: int


class Shelf(Struct):
    snapshots: list[Snapshot] = []
    in_use: int = 0
    version: int = 1

    def find(self, number: int) -> Snapshot | None:
        return next((known for known in self.snapshots if known.number == number), None)


SNAPSHOTS = Document("local/snapshots", Shelf)


def shelf(loop: Loop) -> Shelf:
    return loop.store.read(SNAPSHOTS)


def content(loop: Loop, digest: str) -> Path:
    return loop.snapshots / digest


def in_use(loop: Loop, project: Project, patterns: list[str]) -> Snapshot:
    """The first use takes a snapshot, and so does the first use with other patterns."""
    known = shelf(loop)
    current = known.find(known.in_use)
    return current if current and current.patterns == patterns else take(loop, project, patterns)


def furnish(loop: Loop, project: Project, patterns: list[str], tree: Path) -> list[str]:
    """Put the snapshot's files in a workspace, and return their paths."""
    placed = []
    for name, digest in in_use(loop, project, patterns).files.items() if patterns else ():
        if files.is_inside(tree, name) and not os.path.lexists(tree / name):
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(content(loop, digest), tree / name)
            placed.append(name)
    return placed


def take(loop: Loop, project: Project, patterns: list[str]) -> Snapshot:
    """Snapshot the files as they are in the checkout, and use that from now on."""
    with _editing(loop) as known:
        if not (snapshot := _add(loop, project, patterns, known)):
            raise AutomatonError(
                f"No untracked file matches `data` ({listing(patterns) or 'it is empty'}).",
                "Git keeps the tracked ones. Name the others: "
                f"{loop.command('configure-loop', '--set', 'data=data/')}.",
            )
        _use(loop, known, snapshot)
    return snapshot


def restore(loop: Loop, project: Project, number: int | None) -> tuple[Snapshot, Snapshot | None]:
    """Put a snapshot back in the checkout and use it. The second result holds what it replaced."""
    with _editing(loop) as known:
        if not (wanted := known.find(known.in_use if number is None else number)):
            raise AutomatonError(
                f"{loop.name} has no {'such ' if known.snapshots else ''}snapshot of its data.",
                f"See which it has with {loop.command('snapshot-data', '--list')}.",
            )
        if tracked := sorted(
            set(split_paths(project.git("ls-files", "-z").stdout)) & {*wanted.files}
        ):
            raise AutomatonError(
                f"git now tracks {listing(tracked)}, so nothing was restored.",
                "Take it out of git with `git rm --cached`, or keep the tracked version.",
            )
        replaced = _add(loop, project, wanted.patterns, known)
        _use(loop, known, wanted)
    for name, digest in wanted.files.items():
        if not replaced or replaced.files.get(name) != digest:
            _put_back(content(loop, digest), project.root / name)
    return wanted, None if replaced is wanted else replaced


def _put_back(source: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    draft = place.with_name(f".{place.name}.restoring")
    shutil.copyfile(source, draft)
    files.put_in_place(draft, place)


def _add(loop: Loop, project: Project, patterns: list[str], known: Shelf) -> Snapshot | None:
    """The snapshot of the files as they are now: a new one unless there is one just like it."""
    if not (
        hashes := {name: _keep(loop, project.root / name) for name in project.untracked(patterns)}
    ):
        return None
    for old in known.snapshots:
        if (old.files, old.patterns) == (hashes, patterns):
            return old
    number = max((old.number for old in known.snapshots), default=0) + 1
    size = sum(content(loop, digest).stat().st_size for digest in hashes.values())
    known.snapshots.append(Snapshot(number, datetime.now(UTC), patterns, hashes, size))
    return known.snapshots[-1]


def _keep(loop: Loop, source: Path) -> str:
    """The copy is what gets hashed, as the file itself may be changing."""
    draft = content(loop, "incoming")
    draft.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, draft)
    with draft.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    files.put_in_place(draft, content(loop, digest))
    return digest


def _use(loop: Loop, known: Shelf, snapshot: Snapshot) -> None:
    if known.in_use not in (0, snapshot.number):
        # What was measured on other data is no baseline for this.
        loop.store.forget("baseline", "gates")
    known.in_use = snapshot.number
    latest = known.snapshots[-KEPT:]
    known.snapshots = latest if snapshot in latest else [snapshot, *latest[1:]]


@contextmanager
def _editing(loop: Loop) -> Iterator[Shelf]:
    """Copying data takes too long for a transaction. Content goes only once nothing names it."""
    with files.locked(loop.lock("snapshots"), wait=3600):
        yield (known := shelf(loop))
        loop.store.write(SNAPSHOTS, known)
        needed = {digest for kept in known.snapshots for digest in kept.files.values()}
        for path in loop.snapshots.iterdir():
            if path.name not in needed:
                path.unlink()
