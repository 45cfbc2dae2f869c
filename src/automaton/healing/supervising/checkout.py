"""The checkout from which a supervised service runs.

Unlike a workspace it is never cleaned, since a service may keep its data there. Nor is it
confined: the service is the user's own, and needs their environment.
"""

import os
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.languages import installed
from automaton.languages.python import editable_folders
from automaton.languages.python_environments import virtual_environment
from automaton.loops.definition import Definition
from automaton.store.healing import COPIED, PROJECT_VARIABLE
from automaton.system import files, process
from automaton.system.git.private import PrivateRepo
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import copy_ignored

_SETUP_SECONDS = 1800


def check_out(context: Context, commit: str) -> None:
    """Bring the tracked files to `commit`, and provide the project's environment."""
    workspace = Workspace(context.repo, context.loop.service)
    workspace.tree.mkdir(parents=True, exist_ok=True)
    files.remove(workspace.folder / "index.lock")
    workspace.git("read-tree", "--reset", "-u", commit)
    # Python trusts its cache if the size and the second agree, as they can after a quick revert.
    sources = (Path(name) for name in context.repo.files(commit) if name.endswith(".py"))
    for cache in {source.parent / "__pycache__" for source in sources}:
        files.remove(workspace.tree / cache)
    _copy(context, workspace, _lend(context.definition, context.repo, workspace.tree))
    for command in context.definition.setup:
        context.log.say(f"Setting up: {command}")
        result = process.run(
            ["/bin/sh", "-c", command],
            cwd=workspace.tree,
            env=environment(context, workspace.tree, commit),
            timeout=_SETUP_SECONDS,
            scope=context.scope,
        )
        if not result.ok:
            raise AutomatonError(
                f"The setup command `{command}` {result.explain()}",
                "Mend the project, or the loop's `setup`.",
            )


def environment(context: Context, tree: Path, commit: str) -> dict[str, str]:
    """The user's own, with the checkout ahead of an editable install of their project."""
    project = context.repo.root
    variables = {"PYTHONUNBUFFERED": "1", **os.environ, "PWD": str(tree)}
    variables |= {PROJECT_VARIABLE: str(project), "AUTOMATON_LOOP": context.loop.name}
    variables["AUTOMATON_COMMIT"] = commit
    programs = [tree / "node_modules" / ".bin"]
    if venv := virtual_environment(tree):
        variables["VIRTUAL_ENV"] = str(venv)
        programs.append(venv / ("Scripts" if os.name == "nt" else "bin"))
    sources = [tree / folder for folder in editable_folders(project)]
    for name, folders in (("PATH", programs), ("PYTHONPATH", sources)):
        if folders:
            known = filter(None, [variables.get(name)])
            variables[name] = os.pathsep.join([*map(str, folders), *known])
    return variables


def _lend(definition: Definition, repo: PrivateRepo, tree: Path) -> list[str]:
    lent = installed(repo.root, definition.setup)
    for name in lent:
        place = tree / name
        if not os.path.lexists(place) and place.parent.is_dir() and files.is_inside(tree, name):
            files.link_folder(place, repo.root / name)
    return lent


def _copy(context: Context, workspace: Workspace, lent: list[str]) -> None:
    """A copy is renewed once the user's file is the newer one."""
    with context.loop.store.editing(COPIED) as copied:
        for name in copied.paths:
            source, copy = context.repo.root / name, workspace.tree / name
            if (
                source.is_file()
                and copy.is_file()
                and source.stat().st_mtime > copy.stat().st_mtime
            ):
                copy.unlink()
        copied.paths = sorted(
            {*copied.paths, *copy_ignored(context.definition.copy, workspace, lent)}
        )
