"""A workspace as a place for the project's own tools."""

from functools import partial

from automaton.languages.tools.protocol import Site
from automaton.system.git.running import split_paths
from automaton.workspaces.shell import Shell


def site_of(shell: Shell, timeout: float = 900) -> Site:
    files = frozenset(split_paths(shell.workspace.git("ls-files", "-z").stdout))
    return Site(partial(shell.run, timeout=timeout), shell.workspace.tree, shell.root, files)
