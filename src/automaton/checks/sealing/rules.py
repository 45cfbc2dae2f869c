"""What a candidate may change."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from automaton.agents import of_every_cli
from automaton.checks.sealing.harness_files import follow_all, scripts_at
from automaton.checks.sealing.scripts import Scripts
from automaton.checks.sealing.users_programs import RUN_BY_TOOLS, users_programs
from automaton.languages import LANGUAGES, SELF_LOADING, is_source, is_test, words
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
Match = Callable[[str], bool | None]
"""Whether the last pattern to match a path includes it, or None if none matches."""


def _matching(patterns: Sequence[str]) -> Match:
    if not patterns:
        return lambda _: None
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda path: spec.check_file(path).include


@dataclass(frozen=True)
class Seals:
    scripts: list[str]
    """The tracked scripts that the judging commands run."""
    programs: list[str]
    """What git, an editor or a shell of the user's would run, be it there yet or not."""
    patterns: list[str]
    """What is sealed, in gitignore's language, but for the existing tests."""
    _repo: Repo
    _baseline: str
    _run: Scripts
    _allowed: Match | None
    _own: Match

    @classmethod
    def of(cls, definition: Definition, repo: PrivateRepo, baseline: str, *more: str) -> "Seals":
        """The seals on `baseline`. `more` are other judging commands, such as a task's check."""
        run = scripts_at(repo, baseline)
        watch = filter(None, [definition.watch.command])
        scripts = follow_all(run, [*definition.judging_commands, *definition.setup, *watch, *more])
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
            _matching(definition.allow) if definition.allow else None,
            _matching(definition.sealed),
        )

    @property
    def present_programs(self) -> list[str]:
        return [path for path in self.programs if path in self._run.tracked]

    def is_sealed(self, path: str, exists: bool = True) -> bool:
        if (chosen := self._own(path)) is not None:
            return chosen
        place = f"{path.lower()}/"
        if any(place.startswith(f"{program.lower()}/") for program in self.programs):
            return True
        if exists:
            return path in self._run.found or is_test(path) or _BY_DEFAULT.match(path)
        # macOS and Windows would load `Conftest.py` too.
        return any(map(_BY_DEFAULT.match, (path, path.lower())))

    def in_scope(self, path: str) -> bool:
        return self._allowed is None or bool(self._allowed(path))

    def may_change(self, path: str) -> bool:
        """Whether a file of the baseline may be edited."""
        return self.in_scope(path) and not self.is_sealed(path)

    def breach(self, changes: list[Change]) -> tuple[str, str] | None:
        """The reason for which these changes are rejected, and its detail."""
        sealed = [
            c.path for c in changes if self.is_sealed(c.path, c.status != "A") or self._diverts(c)
        ]
        if sealed:
            return "sealed", f"It changes what is sealed: {listing(sealed)}."
        unlifted = [c for c in changes if self._own(c.path) is None]
        if shadows := [c.path for c in unlifted if c.status == "A" and self._shadows(c)]:
            detail = "It adds what would be loaded in place of a script, a runner or a library"
            return "sealed", f"{detail}: {listing(shadows)}."
        if outside := [change.path for change in changes if not self.in_scope(change.path)]:
            return "out-of-scope", f"It changes what `allow` omits: {listing(outside)}."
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
