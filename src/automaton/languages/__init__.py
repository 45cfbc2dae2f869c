"""One file for each language, with all that Automaton knows about it, and their table."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath

from automaton.languages.c import C
from automaton.languages.common import Common
from automaton.languages.go import Go
from automaton.languages.java import Java
from automaton.languages.node import Node
from automaton.languages.protocol import Benchmark, Grammar, Language, Source
from automaton.languages.python import Python
from automaton.languages.ruby import Ruby
from automaton.languages.rust import Rust
from automaton.system.names import Names

# A trace is read by the first that understands it, and Node's reader is the least particular.
LANGUAGES: tuple[Language, ...] = (Python(), Rust(), Go(), Node(), C(), Java(), Ruby(), Common())


def words(pick: Callable[[Language], str]) -> list[str]:
    """One of the lists of words, for all languages together."""
    return [word for language in LANGUAGES for word in pick(language).split()]


SOURCE_SUFFIXES = frozenset(words(lambda each: each.suffixes))
SNAPSHOTS = words(lambda each: each.snapshots)
TESTS = [*words(lambda each: each.tests), *SNAPSHOTS]
BUILDS = words(lambda each: each.builds)
SELF_LOADING = words(lambda each: each.self_loading)
CACHES = words(lambda each: each.caches)
is_test = Names(TESTS).match


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in SOURCE_SUFFIXES and not is_test(path)


def grammar_of(path: str) -> tuple[Language, Grammar] | None:
    suffix = PurePosixPath(path).suffix
    for language in LANGUAGES:
        for suffixes, grammar in language.grammars.items():
            if suffix in suffixes.split():
                return language, grammar
    return None


def find_tests(source: Source) -> tuple[Language, str] | None:
    """The command that runs them, after the language whose it is."""
    ranked = [(found, each) for each in LANGUAGES if (found := each.test_command(source))]
    best = min(ranked, key=lambda pair: pair[0], default=None)
    return (best[1], best[0][1]) if best else None


def find_test_command(source: Source) -> str | None:
    return found[1] if (found := find_tests(source)) else None


def find_test_programs(source: Source) -> list[str]:
    found = (name for language in LANGUAGES for name in language.test_programs(source))
    return [name for name in found if not is_test(name)]


def find_benchmark(source: Source) -> Benchmark | None:
    return next(filter(None, (language.benchmark(source) for language in LANGUAGES)), None)


def find_build_commands(source: Source) -> list[str]:
    return list(filter(None, (language.build_command(source) for language in LANGUAGES)))


def run_to_the_end(command: str) -> str:
    """A test command that goes on after a failure, and names each test."""
    for language in LANGUAGES:
        for runner, options in language.to_the_end.items():
            command = re.sub(runner, rf"\g<0> {options}", command, count=1)
    return command


def installed(project: Path, setup: Iterable[str] = (), folder: str = "") -> list[str]:
    """The project's environment folders, but for the kinds that `setup` makes for itself."""
    tops, commands = {project, project / folder}, "\n".join(setup)
    found = (path for top in tops for each in LANGUAGES for path in each.installed(top, commands))
    return sorted({path.relative_to(project).as_posix() for path in found})


def installed_elsewhere(project: Path, setup: Iterable[str]) -> dict[str, Path]:
    found = {each.name: each.installed_elsewhere(project, "\n".join(setup)) for each in LANGUAGES}
    return {name: folder for name, folder in found.items() if folder}


def packages_stamp(project: Path, folder: str = "") -> list[int]:
    """Changes when a package is installed or removed."""
    tops = dict.fromkeys((project, project / folder))
    found = (path for top in tops for each in LANGUAGES for path in each.package_folders(top))
    return [path.stat().st_mtime_ns for path in found]
