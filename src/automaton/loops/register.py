"""The register of this machine's loops, and finding a loop by its name."""

import os
from pathlib import Path

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops import store
from automaton.loops.loop import Loop, loops_folder

_ENTRY = "entry.json"


class Entry(store.Stored):
    name: str
    project: bytes


def register(loop: Loop) -> None:
    if not (loop.private / _ENTRY).exists():
        store.write(loop.private / _ENTRY, Entry(loop.name, os.fsencode(loop.project)))


def registered() -> list[Loop]:
    files = (paths.state_dir() / "loops").glob(f"*/{_ENTRY}")
    entries = filter(None, (store.read_cache(file, Entry) for file in files))
    loops = (Loop(entry.name, Path(os.fsdecode(entry.project))) for entry in entries)
    return sorted(loops, key=lambda loop: (loop.project, loop.name))


def project_root(folder: Path) -> Path:
    """The root of the repository around `folder`, found without starting git."""
    folder = folder.expanduser().resolve()
    if not folder.exists():
        return folder
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)


def known_loops(project: Path | None) -> list[Loop]:
    """The loops of `project`, or of the machine; also those that a clone brought with it."""
    root = project_root(project or Path())
    here = [Loop(file.parent.name, root) for file in sorted(loops_folder(root).glob("*/loop.json"))]
    others = [loop for loop in registered() if project is None or loop.project == root]
    return list(dict.fromkeys([*here, *others]))


def find_loop(name: str, project: Path | None = None) -> Loop:
    """The loop of this name in `project`, else in the current one, else on the machine."""
    local = Loop(name, project_root(project or Path()))
    if local.definition_file.exists():
        return local
    known = known_loops(project)
    matches = [loop for loop in known if loop.name == name]
    if local in matches:
        return local
    if len(matches) == 1:
        return matches[0]
    if matches:
        places = ", ".join(str(loop.project) for loop in matches)
        raise AutomatonError(
            f"Several projects have a loop called {name}: {places}.", "Add --project PATH."
        )
    others = ", ".join(sorted({loop.name for loop in known}))
    raise AutomatonError(
        f"There is no loop called {name}" + (f" in {local.project}." if project else "."),
        f"There are: {others}." if others else f"Make one with {local.command('create-loop')}.",
    )
