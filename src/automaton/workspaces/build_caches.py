"""What compilers have built, kept for each project.

No command sees the kept cache. A workspace gets a copy, which is put back to the kept state each
time it is prepared, and only the copy of a baseline is ever taken over.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from automaton.languages import LANGUAGES, words
from automaton.store.builds import SIZE, builds_folder, builds_size
from automaton.store.database import Damaged, read_file, write_file
from automaton.system import files
from automaton.system.mirroring import Pairs, listed, mirror
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell

MOST_BYTES = 4 * 10**9
_APART = "builds"
_RECORD = "builds.json"
_LOCK_SECONDS = 600
# Older than any source, so a tool that goes by times builds the project's own code again.
_LONG_AGO = 10**9


def kept_in_tree(context: Context) -> list[str]:
    """The folders of a workspace's tree that the kept cache fills."""
    kept = builds_folder(context.loop.builder)
    return [name for name in _in_tree(context) if (kept / "tree" / name).is_dir()]


def warmed(context: Context, shell: Shell, folders: list[str]) -> Shell:
    """The same workspace, with a copy of the kept cache. `folders` are from `kept_in_tree`."""
    workspace, variables = shell.workspace, dict[str, str]()
    for top in dict.fromkeys(("", shell.folder)):
        for language in LANGUAGES:
            variables |= language.cache_variables(
                workspace.tree / top, workspace.folder / _APART, workspace.tracked_like
            )
    in_tree = [name for name in folders if _is_free(shell, name)]
    if not (names := [_APART] * bool(variables) + [f"tree/{name}" for name in in_tree]):
        return shell
    with _exchanging(context, workspace) as (kept, record):
        is_whole = builds_size(context.loop.builder)
        for name in names:
            source = kept / name if is_whole else Path(os.devnull)
            dated = None if name == _APART else _LONG_AGO
            record[name] = mirror(
                source, workspace.folder / name, record.get(name, {}), dated=dated
            )
    return replace(
        shell,
        env={**variables, **shell.env},
        writable=[*shell.writable, *[workspace.folder / _APART] * bool(variables)],
        furnished=[*shell.furnished, *in_tree],
    )


def keep_builds(context: Context, shell: Shell) -> None:
    """Take over what was built in `shell`, where nothing but a baseline's gates may have run."""
    workspace, given = shell.workspace, {*kept_in_tree(context)} & {*shell.furnished}
    in_tree = [name for name in _in_tree(context) if name in given or _is_free(shell, name)]
    names = [_APART] * (workspace.folder / _APART in shell.writable)
    names += [f"tree/{name}" for name in in_tree if (workspace.tree / name).is_dir()]
    if not names or (context.loop.scratch and context.loop.builder == context.loop.project):
        return
    with suppress(OSError), _exchanging(context, workspace) as (kept, record):
        if not builds_size(context.loop.builder):
            files.remove(kept)
        files.remove(kept / SIZE)
        for name in filter(partial(files.is_inside, workspace.folder), names):
            source, wanted = workspace.folder / name, partial(_is_worth_keeping, name)
            if _size(source) <= MOST_BYTES:
                pairs = mirror(source, kept / name, _turned(record.get(name, {})), wanted)
                # What is in the tree has to be dated, so the baseline's own files are not reused.
                record[name] = _turned(pairs) if name == _APART else _dated(source, _turned(pairs))
            else:
                files.remove(kept / name)
        if (size := _size(kept)) > MOST_BYTES:
            files.remove(kept)
        else:
            write_file(kept / SIZE, size)


@contextmanager
def _exchanging(context: Context, workspace: Workspace) -> Iterator[tuple[Path, dict[str, Pairs]]]:
    """The kept cache, which the project's loops share, and which files the workspace has of it."""
    kept, record = builds_folder(context.loop.builder), dict[str, Pairs]()
    with suppress(Damaged):
        record = read_file(workspace.folder / _RECORD, dict[str, Pairs]) or {}
    before = dict(record)
    with files.locked(kept.with_suffix(".lock"), _LOCK_SECONDS):
        yield kept, record
    if record != before:
        write_file(workspace.folder / _RECORD, record)


def _in_tree(context: Context) -> list[str]:
    tops = dict.fromkeys(("", context.definition.folder))
    return [top + name for top in tops for name in words(lambda each: each.built)]


def _is_free(shell: Shell, name: str) -> bool:
    """Whether the folder is neither behind a link or a file, nor among what `setup` has made."""
    tree = shell.workspace.tree
    is_taken = any(f"{name}/".startswith(f"{other}/") for other in shell.furnished)
    is_blocked = any((tree / parent).is_file() for parent in Path(name).parents)
    return files.is_inside(tree, name) and not is_taken and not is_blocked


def _is_worth_keeping(folder: str, name: str, facts: os.stat_result) -> bool:
    """cargo's `deps` has the project's own programs too, which a command could run unbuilt."""
    is_program = stat.S_ISREG(facts.st_mode) and Path(name).suffix in ("", ".exe")
    return not (folder.endswith("/deps") and is_program)


def _dated(folder: Path, pairs: Pairs) -> Pairs:
    return {n: pair for n, pair in pairs.items() if (folder / n).lstat().st_mtime == _LONG_AGO}


def _turned(pairs: Pairs) -> Pairs:
    return {name: (second, first) for name, (first, second) in pairs.items()}


def _size(folder: Path) -> int:
    return sum(facts.st_size for facts in listed(folder).values() if stat.S_ISREG(facts.st_mode))
