"""The files of a commit that do the judging: what its commands run, and what only serves that."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache

from automaton.checks.sealing.compiled import only_compiled_by
from automaton.checks.sealing.scripts import Scripts
from automaton.languages import grammar_of, is_source, is_test, words
from automaton.languages.python_commands import PYTEST_SETTINGS
from automaton.system.git.repo import Listing, Repo
from automaton.system.names import Names

_BENCHMARKS = re.compile(r"(.*/)?(bench|benches|benchmarks?|perf)")
_BENCHMARK_NAMES = Names(words(lambda each: each.benchmarks))
_IMPORTED = re.compile(r"""(?m)^\s*(?:from|import) +(?:\w*\.)*(\w+)|["']\./([\w.-]+)["']""")
_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|[\s\"']-p[\s\"',]+([\w.]+)")
_PYTEST_FILES = ("conftest.py", *PYTEST_SETTINGS)


def scripts_at(repo: Repo, commit: str, folder: str = "") -> Scripts:
    tracked = Listing(repo, commit)

    @cache
    def read(path: str) -> str:
        content = repo.read(commit, path) if path in tracked else None
        return (content or b"").decode("utf-8-sig", errors="replace")

    run = Scripts(tracked, read, folder.rstrip("/"))
    run.import_roots |= {run.folder, f"{folder}src"}
    return run


def follow_all(run: Scripts, gates: list[str], others: list[str]) -> list[str]:
    """All that the commands run, with what only serves that: plugins, helpers, links' targets."""
    for command in others:
        run.follow(command)
    run.found |= {path for script in run.found for path in _tests_named_in(run, script)}
    run.gating = True
    for command in gates:
        run.follow(command)
    run.found |= compiled_harness(run, of_gates=False)
    for name in (*_PYTEST_FILES, "tests/conftest.py"):
        named = " ".join(map("".join, _PLUGINS.findall(run.read(posixpath.join(run.folder, name)))))
        for plugin in re.findall(r"[\w.]+", named):
            run.module(plugin)
    return with_helpers(run)


def _tests_named_in(run: Scripts, script: str) -> Iterator[str]:
    """A benchmark may take its cases from a test file, where one more case would move it."""
    if script in run.makefiles:
        return
    text = re.sub(r"\bfrom +(\S+) +import +(\w+)", r"\1 \1.\2", run.read(script))
    for word in set(re.findall(r"[\w./-]*(?:test|spec)[\w./-]*", text)):
        beside = posixpath.normpath(f"{script}/../{word}")
        ways = (f"{word.replace('.', '/')}.py", word, beside, f"{beside}.js", f"{beside}.ts")
        yield from (way for way in ways if is_test(way) and way in run.tracked)


def compiled_harness(run: Scripts, of_gates: bool) -> set[str]:
    """What make compiles only for the gates, or only for the other commands."""
    makings = (making for making in run.makings if making.is_gate == of_gates)
    return {path for making in makings for path in only_compiled_by(making, run)}


def is_benchmark(path: str, run: Scripts) -> bool:
    """By its name, or as compiled code in a folder of benchmarks."""
    if _BENCHMARK_NAMES.match(path):
        return True
    found, place = grammar_of(path), re.match(f"{_BENCHMARKS.pattern}(?=/)", path)
    return bool(found and found[0].is_compiled and place and _is_beside_source(run, place[0]))


def _is_beside_source(run: Scripts, folder: str) -> bool:
    return any(is_source(path) and not path.startswith(f"{folder}/") for path in run.tracked)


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
    if _BENCHMARKS.fullmatch(folder) and _is_beside_source(run, folder):
        for name in map("".join, _IMPORTED.findall(run.read(script))):
            candidates = (f"{folder}/{name}{ending}" for ending in ("", ".py", ".js", ".ts"))
            yield from filter(is_source, candidates)
