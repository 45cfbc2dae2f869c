"""Running a command in a workspace, confined, with a short list of variables and never all ours."""

import json
import os
import re
import site
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec.structs import replace

from automaton.languages import LANGUAGES, words
from automaton.languages.protocol import Place
from automaton.languages.python_environments import virtual_environment
from automaton.loops.definition import Service
from automaton.system import files, process
from automaton.system.bounds import Bounds, Meter
from automaton.system.git.project import Project
from automaton.system.process import Result
from automaton.system.sandbox.policy import PRIVATE_TEMPORARY, Passage, Policy, Sandbox
from automaton.system.sandbox.seatbelt import Seatbelt, furnish_for_macos
from automaton.system.scope import Scope
from automaton.system.secrets import is_secret_name
from automaton.system.survivors import MARKER
from automaton.system.temporary import shared_folder, short_folder
from automaton.system.workspace import Workspace

_OWN_CODE = (Path(sys.prefix).resolve(), Path(__file__).resolve().parents[1])
_SERVING = Path(__file__).with_name("serving.py")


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
    elsewhere: Mapping[str, Path] = field(default_factory=dict)
    furnished: Sequence[str] = ()
    extra: Mapping[str, str] = field(default_factory=dict)
    folder: str = ""
    """The loop's `directory`, as a prefix of paths."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The loop's own variables, to which the languages add."""
    services: Sequence[Service] = ()
    bounds: Bounds = field(default_factory=Bounds)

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
        served: bool = False,
        passage: Passage | None = None,
        farewell: Callable[[], object] | None = None,
    ) -> Result:
        """Run a shell string in the loop's directory, or an argument list at the root of the tree.

        With `served`, the loop's services run beside it.
        `readable`, `writable` and `hidden` are further paths for this command alone. The deepest
        rule holds, so a login can be opened inside a key store and its history closed again.
        `outside` is a program of Automaton's own that starts the sandbox, such as a meter.
        A `passage` is all the network that it gets.
        """
        network = not passage and (self.network if network is None else network)
        argv = self.arguments(command, served)
        variables = {**self.variables(network or bool(passage)), **self.extra, **(env or {})}
        named = "\n".join([*argv, *variables.values(), *map(str, _OWN_CODE)])
        policy = self._policy(network, named, readable, writable, hidden)
        with self._own_temporary(variables) as temporary, ExitStack() as stack:
            policy = replace(policy, passage=passage, writable=[*policy.writable, *temporary])
            meter = Meter(self.bounds, [*self._scratch(), *temporary], policy.writable)
            # A full disk can make Automaton's own writes fail before the meter has seen it.
            stack.callback(meter.close)
            result = process.run(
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
                inherited=[passage.door] if passage and self.sandbox.mounts else [],
                greedy=meter.is_exceeded,
                farewell=farewell,
            )
        return meter.conclude(result)

    @contextmanager
    def _own_temporary(self, variables: dict[str, str]) -> Iterator[list[Path]]:
        """Without mounts, a short path stands in for the private /tmp, if there is one to have."""
        if self.sandbox.mounts or sys.platform == "win32":
            yield []
            return
        usual = self.workspace.temporary
        with short_folder(self.scope.folder) as short:
            for name, value in variables.items():
                if short and value == str(usual):
                    variables[name] = str(short)
            # zsh keeps its here-documents there.
            variables.setdefault("TMPPREFIX", f"{variables['TMPDIR']}/zsh")
            if isinstance(self.sandbox, Seatbelt):
                variables |= furnish_for_macos(short or usual, variables)
            yield [short] if short else []

    def _scratch(self) -> list[Path]:
        """The folders that it may write to and that are Automaton's."""
        workspace = self.workspace
        caches = [path for path in self.writable if path.is_relative_to(workspace.folder)]
        return [workspace.tree, workspace.home, workspace.temporary, workspace.exchange, *caches]

    def arguments(self, command: str | Sequence[str], served: bool = False) -> list[str]:
        if not isinstance(command, str):
            return list(command)
        argv = ["/bin/sh", "-c", command]
        if served and self.services:
            services = json.dumps([msgspec.structs.asdict(each) for each in self.services])
            argv = [sys.executable, "-I", "-S", str(_SERVING), services, *argv]
        if self.folder:
            return ["/bin/sh", "-c", 'cd "./$0" && exec "$@"', self.folder, *argv]
        return argv

    def variables(self, network: bool = False) -> dict[str, str]:
        workspace = self.workspace
        variables = confined_variables(self.sandbox, workspace.home, workspace.temporary, network)
        variables, project = {**variables, **self.env}, workspace.repo.root
        # The directory's own environment comes last, and so stands first on each path.
        for folder in dict.fromkeys(("", self.folder)):
            lent = [name.removeprefix(folder) for name in self.lent if name.startswith(folder)]
            elsewhere = self.elsewhere if folder == self.folder else {}
            place = Place(
                project / folder, workspace.tree / folder, self.root / folder, lent, elsewhere
            )
            for language in LANGUAGES:
                language.activate(place, variables)
        # Automaton's own tools come last, for projects that have no pytest or ruff of their own.
        search_path = os.pathsep.join([variables["PATH"], str(Path(sys.executable).parent)])
        return variables | {"PATH": search_path, MARKER: self.scope.token}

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
        shown = {repo.root / name: (repo.root / name).resolve() for name in self.lent}
        # Automaton's Python can lie in a hidden folder, or in the project that the tree covers.
        # If it is the project's own environment, that is either lent or made anew by `setup`.
        own = {_OWN_CODE[0]} - {virtual_environment(repo.root)}
        # A worktree may use the environment of another, which is hidden as a whole.
        venv = Path(os.environ.get("VIRTUAL_ENV") or repo.root).resolve()
        active = [] if venv.is_relative_to(repo.root) else [venv]
        return Policy(
            tree=workspace.tree,
            project=repo.root,
            network=network,
            writable=(*private, *self.writable, *map(Path.resolve, writable)),
            readable=[*own, *active, repo.objects, *map(Path.resolve, readable)],
            hidden=[*self.hidden, *map(Path.resolve, hidden), *shared_folder()],
            shown=shown,
            named=named,
            links=sorted({link for path in readable for link in files.links_on_way(path)}),
        )


def confined_variables(
    sandbox: Sandbox, home: Path, temporary: Path, network: bool
) -> dict[str, str]:
    variables = command_variables(network) | {
        "HOME": str(home),
        "TMPDIR": PRIVATE_TEMPORARY if sandbox.mounts else str(temporary),
        "PATH": os.pathsep.join(absolute(os.get_exec_path())),
    }
    return variables | (windows_variables(home, temporary) if sys.platform == "win32" else {})


def confine_filter(
    sandbox: Sandbox,
    hidden: Sequence[Path],
    writable: Sequence[Path],
    project: Project,
    scratch: Path,
) -> list[str]:
    """A filter of git's reads the user's checkout and home, and writes only LFS's store."""
    variables = confined_variables(sandbox, Path.home(), scratch, network=False)
    lfs = project.git_dir / project.config.get("lfs.storage", "lfs")
    if "filter.lfs.clean" in project.config:
        # A clone gets it with its first large file, and no confined command could make it.
        lfs.mkdir(parents=True, exist_ok=True)
    commands = [value for key, value in project.settings if key.startswith("filter.")]
    policy = Policy(
        tree=scratch,
        project=scratch,
        network=False,
        writable=[lfs, *writable],
        readable=[project.root, project.git_dir],
        hidden=hidden,
        named="\n".join([*commands, *variables.values()]),
    )
    pairs = (f"{name}={value}" for name, value in variables.items())
    return ["env", "-i", *pairs, *sandbox.wrap([], policy)]


_ALWAYS = re.compile("|".join(words(lambda each: each.variables)))
_WITH_NETWORK = re.compile("|".join(words(lambda each: each.online_variables)))
_OF_WINDOWS = re.compile(
    r"SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|OS|USERNAME|NUMBER_OF_PROCESSORS|PROCESSOR_\w+"
    r"|(COMMON)?PROGRAM(FILES.*|W6432|DATA)"
)
# Tools find these under HOME, which is private to the command.
_TOOL_HOMES = {name: folder for each in LANGUAGES for name, folder in each.homes.items()}


def toolchain_variables() -> dict[str, str]:
    """What compilers and interpreters need in order to work as they do for the user."""
    homes = {name: Path.home() / folder for name, folder in _TOOL_HOMES.items()}
    return {
        **{name: str(folder) for name, folder in homes.items() if folder.is_dir()},
        **{
            name: value
            for name, value in os.environ.items()
            if _ALWAYS.fullmatch(name) or name in _TOOL_HOMES
        },
    }


def windows_variables(home: Path, temporary: Path) -> dict[str, str]:
    """What Windows programs cannot start without, and their names for the private folders."""
    return {name: value for name, value in os.environ.items() if _OF_WINDOWS.fullmatch(name)} | {
        **dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home)),
        **dict.fromkeys(("TEMP", "TMP"), str(temporary)),
        "PYTHONIOENCODING": "utf-8",
    }


def absolute(search_path: list[str]) -> list[str]:
    """A relative or empty entry would find the agent's files, even before the sandbox starts."""
    return [folder for folder in search_path if Path(folder).is_absolute()]


def command_variables(network: bool) -> dict[str, str]:
    variables = {
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "PYTHONUSERBASE": site.getuserbase(),
        "AUTOMATON_PYTHON": sys.executable,
        **toolchain_variables(),
    }
    if libraries := variables.pop("LD_LIBRARY_PATH", None):
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(absolute(libraries.split(os.pathsep)))
    if network:
        variables |= {
            name: value
            for name, value in os.environ.items()
            if _WITH_NETWORK.fullmatch(name) and not is_secret_name(name)
        }
    return variables
