"""What a candidate may change."""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from automaton.judge.apparatus import follow_all, scripts_at
from automaton.judge.file_kinds import DEFAULT_SEALS, is_source, is_test
from automaton.judge.names import Names
from automaton.judge.scripts import Scripts
from automaton.loops.definition import Definition
from automaton.loops.records import Rejection
from automaton.system import dependencies
from automaton.system.git import split_paths
from automaton.system.repo import Change, Repo
from automaton.system.text import listing
from automaton.system.workspace import literal_pattern

_RUNNERS = """
    pytest _pytest py pluggy iniconfig packaging pygments exceptiongroup tomli xdist coverage
    pytest_cov pytest_benchmark hypothesis pyperf ruff mypy flake8 pylint black tox nox pip
    setuptools sitecustomize usercustomize automaton_witness
""".split()
_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?(?:so|pyd))")
# What source code would look at in order to behave well only while it is being tested.
_TELLS = re.compile(
    r"\b(?:PYTEST_(?:CURRENT_TEST|VERSION|ADDOPTS)|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST"
    r"|AUTOMATON_WITNESS|automaton_witness|_pytest)\b"
    r"""|(?<=["'])(?:pytest|unittest)(?=["'] +(?:not +)?in +\w*\.?(?:modules|argv))"""
    r"""|(?:(?<=modules\[["'])|(?<=modules\.get\(["']))(?:pytest|unittest)\b"""
)
_LINK = "120000"
_DEFAULTS = [pattern for group in DEFAULT_SEALS.values() for pattern in group]
_BY_DEFAULT = Names(_DEFAULTS)
Ruling = Callable[[str], bool | None]
"""Whether the last pattern to match a path includes it, or None if none matches."""


def _ruling(patterns: Sequence[str]) -> Ruling:
    if not patterns:
        return lambda _: None
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda path: spec.check_file(path).include


@dataclass(frozen=True)
class Seals:
    scripts: list[str]
    """The tracked scripts that the judging commands run."""
    patterns: list[str]
    """What is sealed, in gitignore's language, but for the existing tests."""
    _repo: Repo
    _baseline: str
    _run: Scripts
    _allowed: Ruling | None
    _own: Ruling

    @classmethod
    def of(cls, definition: Definition, repo: Repo, baseline: str, *more: str) -> "Seals":
        """The seals on `baseline`. `more` are other judging commands, such as a task's check."""
        run = scripts_at(repo, baseline)
        scripts = follow_all(run, [*definition.judging_commands, *definition.setup, *more])
        return cls(
            scripts,
            [*_DEFAULTS, *map(literal_pattern, scripts), *definition.sealed],
            repo,
            baseline,
            run,
            _ruling(definition.allow) if definition.allow else None,
            _ruling(definition.sealed),
        )

    def is_sealed(self, path: str, exists: bool = True) -> bool:
        if (chosen := self._own(path)) is not None:
            return chosen
        if exists:
            return path in self._run.found or is_test(path) or _BY_DEFAULT.match(path)
        # macOS and Windows would load `Conftest.py` too.
        return any(map(_BY_DEFAULT.match, (path, path.lower())))

    def in_scope(self, path: str) -> bool:
        return self._allowed is None or bool(self._allowed(path))

    def may_change(self, path: str) -> bool:
        """Whether a file of the baseline may be edited."""
        return self.in_scope(path) and not self.is_sealed(path)

    def check(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        if sealed := [c.path for c in changes if self.is_sealed(c.path, c.status != "A")]:
            raise Rejection("sealed", f"It changes what is sealed: {listing(sealed)}.")
        unlifted = [c for c in changes if self._own(c.path) is None]
        if shadows := [c.path for c in unlifted if c.status == "A" and self._shadows(c)]:
            detail = "It adds what would be loaded in place of a script, a runner or a library"
            raise Rejection("sealed", f"{detail}: {listing(shadows)}.")
        if outside := [change.path for change in changes if not self.in_scope(change.path)]:
            raise Rejection("out-of-scope", f"It changes what `allow` omits: {listing(outside)}.")
        self._check_tells([c for c in unlifted if c.status != "D" and is_source(c.path)])

    def _shadows(self, change: Change) -> bool:
        module = _MODULE.fullmatch(change.path + (".py" if change.mode == _LINK else ""))
        module = module or _MODULE.fullmatch(change.path)
        if not module:
            return change.path in self._run.stand_ins
        root, name = module[1] or "", module[2]
        stem = posixpath.join(root, name)
        if change.path in self._run.stand_ins or f"{stem}.py" in self._run.found:
            return True
        installed = dependencies.installed_modules(self._repo.root)
        taken = name in sys.stdlib_module_names or name in _RUNNERS or name in installed
        return taken and root in self._import_roots and not self._is_own(name)

    @cached_property
    def _import_roots(self) -> set[str]:
        tracked = self._run.tracked
        # pytest puts a test's folder on the import path, unless that folder is a package.
        tests = {
            posixpath.dirname(path) for path in tracked if path.endswith(".py") and is_test(path)
        }
        loose = {folder for folder in tests if f"{folder}/__init__.py" not in tracked}
        editable = {path.as_posix() for path in dependencies.editable_folders(self._repo.root)}
        return self._run.import_roots | loose | editable

    def _is_own(self, module: str) -> bool:
        stems = (posixpath.join(root, module) for root in self._import_roots)
        own = tuple(stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        return module == "tests" or any(path in self._run.tracked for path in own)

    def _check_tells(self, changes: list[Change]) -> None:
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
                detail = f"{listing(guilty)} looks at the test runner ({tell}), which is sealed."
                raise Rejection("sealed", detail)
