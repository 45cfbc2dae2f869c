"""The project in the current folder, as the meters see it."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import filterfalse
from pathlib import Path

from automaton.languages import SOURCE_SUFFIXES, is_test
from automaton.system import process
from automaton.system.files import read_untrusted
from automaton.system.git.running import run_git, split_paths
from automaton.system.process import Result

PROBES = Path(__file__).with_name("probes")
NO_LIMIT = 86_400
"""The deadline that counts is that of the metric which runs the meter."""
_LISTED = 60
_BESIDE_THE_PRODUCT = re.compile(
    r"(docs?|examples?|bench(es|marks?)?|scripts|tools)/.*"
    r"|(.*/)?(setup|conftest|noxfile|versioneer|_version|bench(mark)?)\.py"
)


def project_files() -> list[str]:
    """New files too, so that an agent sees the number that its work would get."""
    listed = run_git(Path.cwd(), "ls-files", "-zco", "--exclude-standard").stdout
    paths = map(Path, sorted(set(split_paths(listed))))
    return [path.as_posix() for path in paths if path.is_file() and not path.is_symlink()]


def source_files(suffixes: Collection[str] = SOURCE_SUFFIXES, own: bool = False) -> list[str]:
    """`own` leaves out what is vendored or generated."""
    files = [n for n in project_files() if Path(n).suffix in suffixes and not is_test(n)]
    return list(filterfalse(foreign(), files)) if own else files


def foreign() -> Callable[[str], str | None]:
    from automaton.languages.tools.foreign import foreign_files

    top, folder = place()
    why = foreign_files(lambda name: read_untrusted(top, name, 2**26))
    return lambda name: why(folder + name)


def place() -> tuple[Path, str]:
    """The project's root, and the current folder as a prefix of its paths."""
    folder = run_git(Path.cwd(), "rev-parse", "--show-prefix").out.rstrip("\n")
    return (Path.cwd() / ("../" * folder.count("/"))).resolve(), folder


def product_files(*suffixes: str) -> list[str]:
    """The source without what only builds, documents or times it, unless that is all there is."""
    files = source_files(suffixes)
    return [name for name in files if not _BESIDE_THE_PRODUCT.fullmatch(name)] or files


def read(name: str) -> str:
    return Path(name).read_text("utf-8-sig", errors="replace")


def run(
    command: str, variables: Mapping[str, str] | None = None, timeout: float = NO_LIMIT
) -> Result:
    environment = {**os.environ, **(variables or {})}
    return process.run(["sh", "-c", command], env=environment, timeout=timeout)


def run_probed(command: str, folder: Path, **variables: str) -> Result:
    """Run `command` with the probes in `folder` importable, whichever Python it starts."""
    import_path = os.pathsep.join(filter(None, (str(folder), os.environ.get("PYTHONPATH"))))
    ours = shlex.quote(f"{folder}{os.pathsep}")
    command = re.sub(r"(?<![\w$])PYTHONPATH=", lambda found: found[0] + ours, command)
    return run(command, {"PYTHONPATH": import_path, "AUTOMATON_PROBE": str(folder), **variables})


def reading(findings: Iterable[str], value: float) -> Iterator[str]:
    """The first findings, for the agent, and then the number."""
    lines = list(findings)
    yield from (f"- {' '.join(line.split())}" for line in lines[:_LISTED])
    if len(lines) > _LISTED:
        yield f"- and {len(lines) - _LISTED} more"
    yield f"METRIC {value}"
