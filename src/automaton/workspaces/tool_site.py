"""A workspace as a place for the project's own tools."""

from collections.abc import Sequence

from automaton.languages.tools.protocol import Site
from automaton.system.git.running import split_paths
from automaton.system.process import Result
from automaton.workspaces.shell import Shell

_IN_FOLDER = 'cd "./$0" && exec "$@"'


def site_of(shell: Shell, timeout: float = 900) -> Site:
    files = frozenset(split_paths(shell.workspace.git("ls-files", "-z").stdout))

    def start(argv: Sequence[str]) -> Result:
        return shell.run(["/bin/sh", "-c", _IN_FOLDER, shell.folder, *argv], timeout=timeout)

    return Site(start, shell.workspace.tree, shell.root, files, shell.folder)
