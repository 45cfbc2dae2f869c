"""Running a command in a workspace, confined, with the project's environment."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from automaton.system import dependencies, process
from automaton.system.environment import absolute, command_variables, windows_variables
from automaton.system.process import Result
from automaton.system.sandbox.keystores import hidden_places
from automaton.system.sandbox.policy import PRIVATE_TEMPORARY, Policy, Sandbox
from automaton.system.scope import Scope
from automaton.system.survivors import MARKER
from automaton.system.workspace import Workspace

_OWN_CODE = (Path(sys.prefix).resolve(), Path(__file__).resolve().parents[1])
_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"


@dataclass(frozen=True)
class Shell:
    """A prepared workspace and the way to run commands in it.

    `lent` are the user's environment folders, and `furnished` is every untracked path that
    Automaton put in the tree or had `setup` make: those are in no snapshot.
    """

    workspace: Workspace
    sandbox: Sandbox
    scope: Scope
    network: bool = False
    writable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    lent: Sequence[str] = ()
    furnished: Sequence[str] = ()
    extra: Mapping[str, str] = field(default_factory=dict)

    @property
    def root(self) -> Path:
        """The path at which commands see the tree."""
        return self.workspace.repo.root if self.sandbox.mounts else self.workspace.tree

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout: float,
        network: bool | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        hidden: Sequence[Path] = (),
        outside: Sequence[str] = (),
        on_line: Callable[[str], None] | None = None,
        on_error_line: Callable[[str], None] | None = None,
        until: Callable[[], bool] | None = None,
    ) -> Result:
        """Run a shell string, or an argument list, at the root of the tree.

        `readable`, `writable` and `hidden` are further paths for this command alone. The deepest
        rule holds, so a login can be opened inside a key store and its history closed again.
        `outside` is a program of Automaton's own that starts the sandbox, such as a meter.
        """
        network = self.network if network is None else network
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        variables = {**self.variables(network), **self.extra, **(env or {})}
        named = "\n".join([*argv, *variables.values(), *map(str, _OWN_CODE)])
        policy = self._policy(network, named, readable, writable, hidden)
        return process.run(
            [*outside, *self.sandbox.wrap(argv, policy)],
            cwd=self.workspace.tree,
            env=variables,
            stdin=stdin,
            timeout=timeout,
            scope=self.scope,
            on_line=on_line,
            on_error_line=on_error_line,
            until=until,
            contained=self.sandbox.contains,
        )

    def variables(self, network: bool = False) -> dict[str, str]:
        workspace, project = self.workspace, self.workspace.repo.root
        variables = command_variables(network) | {
            "HOME": str(workspace.home),
            "TMPDIR": PRIVATE_TEMPORARY if self.sandbox.mounts else str(workspace.temporary),
            MARKER: self.scope.token,
        }
        if sys.platform == "win32":
            variables |= windows_variables(workspace.home, workspace.temporary)
        folders = [str(self.root / "node_modules" / ".bin")]
        search_path = absolute(os.get_exec_path())
        venv = dependencies.virtual_environment(project)
        if venv and venv.name not in self.lent:
            # It may be active in the user's terminal, and an installer would then write to it.
            variables.pop("VIRTUAL_ENV", None)
            search_path = [folder for folder in search_path if Path(folder).parent != venv]
        if not venv or venv.name not in self.lent:
            venv = dependencies.virtual_environment(workspace.tree)
        if venv:
            variables["VIRTUAL_ENV"] = str(self.root / venv.name)
            folders.append(str(self.root / venv.name / _PROGRAMS))
        if not self.sandbox.mounts and (self.lent or not venv):
            # Ahead of the editable install, which points at the user's checkout.
            sources = (str(self.root / path) for path in dependencies.editable_folders(project))
            if import_path := os.pathsep.join(sources):
                variables["PYTHONPATH"] = import_path
        # Automaton's own tools come last, for projects that have no pytest or ruff of their own.
        folders += [*search_path, str(Path(sys.executable).parent)]
        return variables | {"PATH": os.pathsep.join(folders)}

    def _policy(
        self,
        network: bool,
        named: str,
        readable: Sequence[Path],
        writable: Sequence[Path],
        hidden: Sequence[Path],
    ) -> Policy:
        workspace, repo = self.workspace, self.workspace.repo
        private = (workspace.home, workspace.temporary, workspace.exchange)
        shown = {repo.root / name: repo.root / name for name in self.lent}
        # Automaton's Python can lie in a hidden folder, or in the project that the tree covers.
        # If it is the project's own environment, that is either lent or made anew by `setup`.
        own = {_OWN_CODE[0]} - {dependencies.virtual_environment(repo.root)}
        return Policy(
            tree=workspace.tree,
            project=repo.root,
            network=network,
            writable=(*private, *self.writable, *map(Path.resolve, writable)),
            readable=[*own, *map(Path.resolve, readable)],
            hidden=[
                *hidden_places(repo.root, repo.git_dir),
                *map(Path.resolve, (*self.hidden, *hidden)),
            ],
            shown=shown | {workspace.borrowed_objects: repo.git_dir / "objects"},
            named=named,
        )
