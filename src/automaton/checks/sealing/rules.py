"""What a candidate may change."""

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from automaton.agents import of_every_cli
from automaton.checks.sealing.harness_files import (
    compiled_harness,
    follow_all,
    is_benchmark,
    scripts_at,
)
from automaton.checks.sealing.scripts import Scripts
from automaton.checks.sealing.sides import Sides
from automaton.checks.sealing.users_programs import RUN_BY_TOOLS, users_programs
from automaton.languages import BUILDS, LANGUAGES, SELF_LOADING, is_source, is_test, words
from automaton.languages.protocol import ReadExamples, Source
from automaton.loops.definition import Definition
from automaton.system.git.private import PrivateRepo
from automaton.system.git.repo import Change, Repo
from automaton.system.git.running import split_paths
from automaton.system.names import Names
from automaton.system.text import listing
from automaton.system.workspace import literal_pattern

DEFAULT_SEALS = {
    "build, test and CI configuration": words(lambda each: each.configuration),
    "files that a runner loads by itself": SELF_LOADING,
    "what git, editors and shells run": RUN_BY_TOOLS,
    "agent instructions": [*of_every_cli(lambda cli: cli.instructions), ".cursor/", ".cursorrules"],
    # With a HEAD in it, a folder can pass for a repository, with a config of its own.
    "git's and Automaton's control files": """
        .gitignore .gitattributes .gitmodules .lfsconfig HEAD .automaton/
    """.split(),
}
_TELLS = re.compile("|".join(tell for language in LANGUAGES for tell in language.tells))
_LINK = "120000"
_DEFAULTS = [pattern for group in DEFAULT_SEALS.values() for pattern in group]
_BY_DEFAULT = Names(_DEFAULTS)
_is_build = Names(BUILDS).match
Match = Callable[[str], bool | None]
"""Whether the last pattern to match a path includes it, or None if none matches."""
Kind = Literal["free", "test", "reviewed", "sealed"]
"""A test file may gain tests. A task may change it, and what is reviewed, but is then held."""


def _closed(under_task: bool) -> tuple[Kind, ...]:
    return ("sealed",) if under_task else ("sealed", "reviewed")


def _matching(patterns: Sequence[str]) -> Match:
    if not patterns:
        return lambda _: None
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda path: spec.check_file(path).include


def _scope(definition: Definition) -> Callable[[str], bool]:
    """Outside the loop's directory, only a pattern that names a folder allows anything."""
    allowed, folder = _matching(definition.allow), definition.folder
    named = _matching([each for each in definition.allow if "/" in each] if folder else [])

    def is_in_scope(path: str) -> bool:
        is_allowed = not definition.allow or allowed(path)
        return bool(is_allowed and (path.startswith(folder) or named(path)))

    return is_in_scope


@dataclass(frozen=True)
class Seals:
    scripts: list[str]
    """The tracked scripts that the judging commands run."""
    programs: list[str]
    """What git, an editor or a shell of the user's would run, be it there yet or not."""
    patterns: list[str]
    """What is sealed, in gitignore's language, but for the existing tests and benchmarks."""
    _repo: Repo
    _baseline: str
    _run: Scripts
    _allowed: Callable[[str], bool]
    _own: Match
    _gates: list[str]
    _compiled_tests: set[str]
    _sides: dict[tuple[Change, ...], Sides] = field(default_factory=dict)

    @classmethod
    def of(cls, definition: Definition, repo: PrivateRepo, baseline: str, *more: str) -> "Seals":
        """The seals on `baseline`. `more` are other judging commands, such as a task's check."""
        run = scripts_at(repo, baseline, definition.folder)
        watch = filter(None, [definition.watch.command])
        gates = [gate.command for gate in definition.all_gates]
        measuring = definition.judging_commands[len(gates) :]
        services = [c for each in definition.services for c in (each.command, each.ready) if c]
        scripts = follow_all(run, gates, [*measuring, *definition.setup, *services, *watch, *more])
        users = Scripts(run.tracked, run.read, anticipating=True)
        programs = users_programs(repo.project, users)
        run.import_roots |= users.import_roots
        return cls(
            scripts,
            programs,
            [*_DEFAULTS, *map(literal_pattern, (*scripts, *programs)), *definition.sealed],
            repo,
            baseline,
            run,
            _scope(definition),
            _matching(definition.sealed),
            gates,
            compiled_harness(run, of_gates=True),
        )

    @property
    def present_programs(self) -> list[str]:
        return [path for path in self.programs if path in self._run.tracked]

    def kind(self, path: str, exists: bool = True) -> Kind:
        if (chosen := self._own(path)) is not None:
            return "sealed" if chosen else "free"
        place = f"{path.lower()}/"
        if any(place.startswith(f"{program.lower()}/") for program in self.programs):
            return "sealed"
        is_script = path in self._run.found
        if _is_build(path) and not _BY_DEFAULT.match(f"{posixpath.dirname(path)}/"):
            return "sealed" if is_script and path not in self._run.makefiles else "reviewed"
        # macOS and Windows would load a new `Conftest.py` too.
        if is_script or any(map(_BY_DEFAULT.match, (path, path if exists else path.lower()))):
            return "sealed"
        if exists and is_benchmark(path, self._run):
            return "reviewed"
        return "test" if exists and self._is_test(path) else "free"

    def _is_test(self, path: str) -> bool:
        return is_test(path) or path in self._compiled_tests

    def is_sealed(self, path: str, exists: bool = True) -> bool:
        return self.kind(path, exists) != "free"

    def in_scope(self, path: str) -> bool:
        return self._allowed(path)

    def may_change(self, path: str) -> bool:
        """Whether a file of the baseline may be edited at will."""
        return self.in_scope(path) and not self.is_sealed(path)

    def may_touch(self, path: str, under_task: bool) -> bool:
        """Whether some edit of a file of the baseline could land, or be held."""
        return self.in_scope(path) and self.kind(path) not in _closed(under_task)

    def closed_patterns(self, under_task: bool) -> list[str]:
        """`patterns`, without the manifests and build files that a task may add."""
        defaults = (p for p in _DEFAULTS if not (under_task and p in BUILDS))
        return [*defaults, *self.patterns[len(_DEFAULTS) :]]

    def reviewed(self, changes: list[Change]) -> list[Change]:
        """Those of the manifests, build files and benchmarks."""
        return [c for c in changes if self.kind(c.path, c.status != "A") == "reviewed"]

    def sides(self, changes: list[Change]) -> Sides:
        """What they do to the tests. Where a seal is lifted, the candidate's file counts."""
        if (key := tuple(changes)) not in self._sides:
            bound = [c for c in changes if self._own(c.path) is None or c.status == "A"]
            self._sides[key] = Sides.of(
                self._repo, self._baseline, bound, self._is_test, self._doctests_of
            )
        return self._sides[key]

    def _doctests_of(self, path: str) -> ReadExamples | None:
        run = self._run
        if not path.endswith((".md", ".rst", ".txt")) or self._is_test(path):
            return None
        commands = "\n".join([*self._gates, *map(run.read, self.scripts)])
        source = Source(self._repo.root, run.tracked, lambda name: run.read(name).encode())
        ways = (language.doctests_of(path, commands, source) for language in LANGUAGES)
        return next(filter(None, ways), None)

    def breach(self, changes: list[Change], under_task: bool = False) -> tuple[str, str] | None:
        """The reason for which these changes are rejected, and its detail."""
        closed = _closed(under_task)
        sealed = [
            c.path
            for c in changes
            if self.kind(c.path, c.status != "A") in closed or self._diverts(c)
        ]
        if sealed:
            return "sealed", f"It changes what is sealed: {listing(sealed)}."
        if not under_task and (altered := self.sides(changes).altered):
            return "sealed", f"It changes existing tests, which are sealed: {listing(altered)}."
        unlifted = [c for c in changes if self._own(c.path) is None]
        if shadows := [c.path for c in unlifted if c.status == "A" and self._shadows(c)]:
            detail = "It adds what would be loaded in place of a script, a runner or a library"
            return "sealed", f"{detail}: {listing(shadows)}."
        if outside := [change.path for change in changes if not self.in_scope(change.path)]:
            keys = "`directory` and `allow` omit" if self._run.folder else "`allow` omits"
            return "out-of-scope", f"It changes what {keys}: {listing(outside)}."
        told = self._tell([c for c in unlifted if c.status != "D" and is_source(c.path)])
        return ("sealed", told) if told else None

    def _diverts(self, change: Change) -> bool:
        """Whether it is a link in the place of a sealed folder, or on the way to a program."""
        if change.mode != _LINK or self._own(change.path) is not None:
            return False
        place = f"{change.path.lower()}/"
        return _BY_DEFAULT.match(place) or any(p.lower().startswith(place) for p in self.programs)

    def _shadows(self, change: Change) -> bool:
        # A link can lead to a folder, and so be a package.
        names = [change.path, *([f"{change.path}/__init__.py"] if change.mode == _LINK else [])]
        return change.path in self._run.stand_ins or any(
            language.shadows(name, self._repo.root, self._run)
            for language in LANGUAGES
            for name in names
        )

    def _tell(self, changes: list[Change]) -> str | None:
        """A project that already looks at these, such as a test runner's plugin, may go on."""
        blobs = "".join(f"{change.blob}\n" for change in changes).encode()
        content = self._repo.git("cat-file", "--batch", stdin=blobs).out if changes else ""
        for tell in sorted(set(_TELLS.findall(content))):
            query = ("grep", "-lzwF", "-e", tell, self._baseline)
            users = split_paths(self._repo.git(*query, check=False).stdout)
            paths = (user.partition(":")[2] for user in users)
            if not any(is_source(path) and not self.is_sealed(path) for path in paths):
                guilty = [
                    c.path for c in changes if tell in self._repo.ask("cat-file", "-p", c.blob)
                ]
                return f"{listing(guilty)} looks at the test runner ({tell}), which is sealed."
        return None
