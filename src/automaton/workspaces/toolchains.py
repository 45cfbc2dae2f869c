"""What a command needs of the user's home in order to build and test, when the rest is hidden."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from automaton.system.files import links_on_way
from automaton.workspaces.shell import Shell, absolute, toolchain_variables

_INSTALLED = """
    .pyenv .local/share/uv/python .local/share/uv/tools .local/pipx .local/share/pipx .rye/py
    .local/lib Library/Python .pixi/envs .nvm .config/nvm .local/share/fnm .nodenv .volta .bun
    .deno/bin .local/share/pnpm Library/pnpm .rustup .cargo go/pkg/mod sdk .sdkman .jdks .jenv
    .m2/repository .m2/wrapper .gradle/caches .gradle/jdks .gradle/wrapper Library/Java
    .asdf .local/share/mise .rbenv .rvm .ghcup .opam .dotnet .nix-profile .linuxbrew
""".split()
# Only these parts of an installation: a `bin` on PATH may also be that of some other project.
_BESIDE_PROGRAMS = "lib lib64 libexec include boot pyvenv.cfg".split()
# These mark a conda environment, Go and a JDK, which are needed whole.
_WHOLE = "conda-meta pkg/tool lib/jrt-fs.jar".split()


def toolchain_places(shell: Shell, more: Iterable[str] = ()) -> list[Path]:
    """`more` are the values of further variables, of which some may be paths."""
    home, project = Path.home().resolve(), shell.workspace.repo.root
    values = [*toolchain_variables().values(), *shell.env.values(), *more]
    named = [Path(each) for value in values for each in absolute(value.split(os.pathsep))]
    programs = [*map(Path, absolute(os.get_exec_path())), Path(sys.executable).parent]
    environments = [*(project / name for name in shell.lent), *shell.elsewhere.values()]
    programs += [environment / "bin" for environment in environments]
    own = [Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[1]]
    found = [*(Path.home() / name for name in _INSTALLED), *named, *shell.elsewhere.values()]
    found += [place for folder in dict.fromkeys(programs) for place in _behind(folder, home)]
    # Automaton's own files are in a hidden folder where it is installed for the user.
    closed = {project, *shell.hidden}
    found = [each for each in dict.fromkeys(found) if closed.isdisjoint(_with_parents(each))]
    found += [each for each in own if not each.resolve().is_relative_to(project)]
    return _outermost([each for each in dict.fromkeys(found) if _is_part_of(each, home)])


def _outermost(places: list[Path]) -> list[Path]:
    """Each costs a mount, and a folder of programs can hold a thousand links into its neighbour."""
    real = {place.resolve() for place in places}
    return [
        place
        for place in places
        if any(real.isdisjoint(part.parents) for part in (place.resolve(), *links_on_way(place)))
    ]


def _with_parents(place: Path) -> list[Path]:
    real = place.resolve()
    return [real, *real.parents]


def _is_part_of(place: Path, home: Path) -> bool:
    real = place.resolve()
    is_within = real.is_relative_to(home) or place.is_relative_to(Path.home())
    return is_within and not (home / ".local").is_relative_to(real) and os.access(place, os.F_OK)


def _behind(folder: Path, home: Path) -> Iterator[Path]:
    """A folder of programs, what they are installed with, and the same for those that are links."""
    yield from _installation(folder, home)
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and (real := Path(os.path.realpath(entry))).is_relative_to(home):
                packages = [each for each in real.parents if each.name == "node_modules"]
                yield folder / Path(entry).readlink()
                yield from packages[-1:]
                yield from _installation(real.parent, home) if real.parent.name == "bin" else ()


def _installation(programs: Path, home: Path) -> Iterator[Path]:
    if not (programs.is_relative_to(Path.home()) or programs.resolve().is_relative_to(home)):
        return
    yield programs
    if programs.name == "bin":
        prefix = programs.parent
        yield from (prefix / name for name in _BESIDE_PROGRAMS)
        if prefix.resolve() not in (home, home / ".local"):
            is_whole = any(os.access(prefix / name, os.F_OK) for name in _WHOLE)
            yield prefix if is_whole else prefix / "share"
