"""What a candidate may change."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from automaton.loops.definition import Definition
from automaton.loops.records import Rejection
from automaton.system.git import Change, Repo
from automaton.system.text import listing
from automaton.system.workspace import literal_pattern

TESTS = (
    *("tests/", "test/", "__tests__/", "spec/", "testdata/", "__snapshots__/"),
    *("test_*.py", "*_test.py", "tests.py", "test.py", "*_test.go", "*.test.*", "*.spec.*"),
)
DEFAULT_SEALS = {
    "build, test and CI configuration": (
        *("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini"),
        *("pytest.toml", ".pytest.toml", "noxfile.py", "ruff.toml", ".ruff.toml", ".coveragerc"),
        *("mypy.ini", ".mypy.ini", "Makefile", "makefile", "GNUmakefile", "*.mk", "justfile"),
        *("package.json", ".npmrc", "*.config.js", "*.config.?js", "*.config.ts", "tsconfig*.json"),
        *("Cargo.toml", "build.rs", ".cargo/", "go.mod", ".github/", ".gitlab-ci.yml", ".ci/"),
        *(".circleci/", ".pre-commit-config.yaml", ".husky/", ".githooks/", ".ignore"),
    ),
    "files that a runner loads by itself": (
        *("conftest.py", "sitecustomize.py", "usercustomize.py", "*.pth"),
    ),
    "agent instructions": (
        *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/", ".codex/", ".gemini/", ".pi/"),
        *(".opencode/", "opencode.json", ".mcp.json", ".cursorrules"),
    ),
    "git's and Automaton's control files": (
        *(".gitignore", ".gitattributes", ".gitmodules", ".lfsconfig", ".automaton/"),
    ),
}
_INTERPRETER = re.compile(r"(.*/)?(python[\d.]*|node|ruby|perl|(ba|da|z)?sh)|\$AUTOMATON_PYTHON")
_TEST_SPEC = GitIgnoreSpec.from_lines(TESTS)


def is_test(path: str) -> bool:
    return _TEST_SPEC.match_file(path)


@dataclass(frozen=True)
class Seals:
    scripts: list[str]
    """The tracked scripts that the judging commands run."""
    patterns: list[str]
    """All that is sealed, in gitignore's language, but for the existing tests."""
    _allowed: GitIgnoreSpec | None
    _for_new: GitIgnoreSpec
    _for_existing: GitIgnoreSpec

    @classmethod
    def of(cls, definition: Definition, repo: Repo, baseline: str, *more: str) -> "Seals":
        """The seals on `baseline`. `more` are other judging commands, such as a task's check."""
        commands = [*definition.judging_commands, *more]
        named = sorted({name for command in commands for name in _scripts(command)})
        scripts = [name for name in named if repo.read(baseline, name) is not None]
        defaults = [pattern for group in DEFAULT_SEALS.values() for pattern in group]
        patterns = [*defaults, *map(literal_pattern, scripts), *definition.sealed]
        return cls(
            scripts,
            patterns,
            GitIgnoreSpec.from_lines(definition.allow) if definition.allow else None,
            GitIgnoreSpec.from_lines(patterns),
            GitIgnoreSpec.from_lines([*TESTS, *patterns]),
        )

    def is_sealed(self, path: str, exists: bool = True) -> bool:
        return (self._for_existing if exists else self._for_new).match_file(path)

    def in_scope(self, path: str) -> bool:
        return self._allowed is None or self._allowed.match_file(path)

    def may_change(self, path: str) -> bool:
        """Whether a file of the baseline may be edited."""
        return self.in_scope(path) and not self.is_sealed(path)

    def check(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        if sealed := [c.path for c in changes if self.is_sealed(c.path, c.status != "A")]:
            raise Rejection("sealed", f"It changes what is sealed: {listing(sealed)}.")
        if outside := [change.path for change in changes if not self.in_scope(change.path)]:
            raise Rejection("out-of-scope", f"It changes what `allow` omits: {listing(outside)}.")


def _scripts(command: str) -> Iterator[str]:
    """The paths that `command` would execute, as opposed to read."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    expected = True
    for word in words:
        if word in ("&&", "||", ";", "|", "(") or _INTERPRETER.fullmatch(word):
            expected = True
        elif expected and not word.startswith("-") and "=" not in word:
            expected = False
            if not PurePosixPath(word).is_absolute():
                yield str(PurePosixPath(word))
