"""The files of a commit that do the judging: what its commands run, and what only serves that."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from automaton.checks.sealing.scripts import Scripts
from automaton.languages import is_source
from automaton.system.git.repo import Listing, Repo

_BENCHMARKS = re.compile(r"(.*/)?(bench|benches|benchmarks?|perf)")
_IMPORTED = re.compile(r"""(?m)^\s*(?:from|import) +(?:\w*\.)*(\w+)|["']\./([\w.-]+)["']""")
_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|[\s\"']-p[\s\"',]+([\w.]+)")
_PYTEST_FILES = ("conftest.py", "pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")


def scripts_at(repo: Repo, commit: str) -> Scripts:
    tracked = Listing(repo, commit)

    @cache
    def read(path: str) -> str:
        content = repo.read(commit, path) if path in tracked else None
        return (content or b"").decode("utf-8-sig", errors="replace")

    return Scripts(tracked, read)


def follow_all(run: Scripts, commands: list[str]) -> list[str]:
    """All that the commands run, with what only serves that: plugins, helpers, links' targets."""
    for command in commands:
        run.follow(command)
    for name in (*_PYTEST_FILES, "tests/conftest.py"):
        named = " ".join(map("".join, _PLUGINS.findall(run.read(name))))
        for plugin in re.findall(r"[\w.]+", named):
            run.module(plugin)
    return with_helpers(run)


def with_helpers(run: Scripts) -> list[str]:
    scripts = sorted(run.found)
    for script in scripts:
        # Git keeps a link as a file that holds its target.
        target = posixpath.join(script, "..", run.read(script))
        for path in map(posixpath.normpath, (target, *_helpers(run, script))):
            if path in run.tracked and path not in scripts:
                scripts.append(path)
    run.found.update(scripts)
    return sorted(scripts)


def _helpers(run: Scripts, script: str) -> Iterator[str]:
    """What a benchmark imports from its own folder, unless all the project's source is there."""
    folder = posixpath.dirname(script)
    if _BENCHMARKS.fullmatch(folder) and any(
        is_source(path) and not path.startswith(f"{folder}/") for path in run.tracked
    ):
        for name in map("".join, _IMPORTED.findall(run.read(script))):
            candidates = (f"{folder}/{name}{ending}" for ending in ("", ".py", ".js", ".ts"))
            yield from filter(is_source, candidates)
