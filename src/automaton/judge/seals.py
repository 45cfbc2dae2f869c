"""What a candidate may change."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from automaton.judge.scripts import Scripts
from automaton.loops.definition import Definition
from automaton.loops.discovery import SOURCE_SUFFIXES
from automaton.loops.records import Rejection
from automaton.system import dependencies
from automaton.system.git import Change, Repo, split_paths
from automaton.system.text import listing
from automaton.system.workspace import literal_pattern

TESTS = """
    tests/ test/ __tests__/ spec/ testdata/ __snapshots__/ test_*.py *_test.py tests.py test.py
    *_test.go *.test.* *.spec.* *.bats *_spec.rb *_test.rb
    test.js test.[cm]js test.ts test-*.js test-*.[cm]js *[-_]test.js *[-_]test.[cm]js *[-_]test.ts
""".split()
SELF_LOADING = """
    conftest.py sitecustomize.py usercustomize.py *.pth *.pyc pyvenv.cfg entry_points.txt
    node_modules/ __mocks__/ jest.setup.* vitest.setup.* setupTests.* .pnp.* .env .envrc
""".split()
DEFAULT_SEALS = {
    "build, test and CI configuration": """
        pyproject.toml setup.py setup.cfg tox.ini tox.toml pytest.ini .pytest.ini pytest.toml
        .pytest.toml noxfile.py ruff.toml .ruff.toml .coveragerc mypy.ini .mypy.ini .flake8
        .pylintrc pylintrc pyrightconfig.json uv.toml hatch.toml .python-version Pipfile
        requirements*.txt uv.lock poetry.lock pdm.lock Pipfile.lock
        Makefile makefile GNUmakefile *.mk justfile Justfile Taskfile.y*ml CMakeLists.txt
        meson.build package.json package-lock.json yarn.lock pnpm-*.yaml .npmrc .yarnrc* bunfig.toml
        deno.json* *.config.js *.config.[cm][jt]s *.config.ts jest.config.json tsconfig*.json
        .mocharc* .babelrc* .swcrc .eslintrc* .eslintignore .prettierignore .nycrc* .c8rc*
        biome.json* Cargo.toml Cargo.lock build.rs .cargo/ rust-toolchain* clippy.toml go.mod
        go.work .golangci.* pom.xml *.gradle *.gradle.kts Gemfile Rakefile .rspec .github/
        .gitlab-ci.yml .ci/ .circleci/ .travis.yml Jenkinsfile azure-pipelines.yml
        .pre-commit-config.yaml lefthook.yml .husky/ .githooks/ .ignore
    """.split(),
    "files that a runner loads by itself": SELF_LOADING,
    "agent instructions": """
        AGENTS.md AGENTS.override.md CLAUDE.md CLAUDE.local.md GEMINI.md .claude/ .codex/ .gemini/
        .pi/ .agents/ .opencode/ opencode.json* .mcp.json .cursor/ .cursorrules
    """.split(),
    "git's and Automaton's control files": """
        .gitignore .gitattributes .gitmodules .lfsconfig .automaton/
    """.split(),
}
_RUNNERS = """
    pytest _pytest py pluggy iniconfig packaging pygments exceptiongroup tomli xdist coverage
    pytest_cov pytest_benchmark hypothesis pyperf ruff mypy flake8 pylint black tox nox pip
    setuptools sitecustomize usercustomize automaton_witness
""".split()
_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?(?:so|pyd))")
_BENCHMARKS = re.compile(r"(.*/)?(bench|benches|benchmarks?|perf)")
_IMPORTED = re.compile(r"""(?m)^\s*(?:from|import) +(?:\w*\.)*(\w+)|["']\./([\w.-]+)["']""")
_PLUGINS = re.compile(r"pytest_plugins\s*=\s*([\[(][^\])]*|.*)|[\s\"']-p[\s\"',]+([\w.]+)")
_PYTEST_FILES = ("conftest.py", "pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")
# What source code would look at in order to behave well only while it is being tested.
_TELLS = re.compile(
    r"\b(?:PYTEST_(?:CURRENT_TEST|VERSION|ADDOPTS)|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST"
    r"|AUTOMATON_WITNESS|automaton_witness|_pytest)\b"
    r"""|(?<=["'])(?:pytest|unittest)(?=["'] +(?:not +)?in +\w*\.?(?:modules|argv))"""
    r"""|(?:(?<=modules\[["'])|(?<=modules\.get\(["']))(?:pytest|unittest)\b"""
)
_LINK = "120000"
_TEST_SPEC = GitIgnoreSpec.from_lines(TESTS)
_DEFAULTS = [pattern for group in DEFAULT_SEALS.values() for pattern in group]


def is_test(path: str) -> bool:
    return _TEST_SPEC.match_file(path)


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in SOURCE_SUFFIXES and not is_test(path)


@cache
def _default_spec() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_DEFAULTS)


@dataclass(frozen=True)
class Seals:
    scripts: list[str]
    """The tracked scripts that the judging commands run."""
    patterns: list[str]
    """What is sealed, in gitignore's language, but for the existing tests."""
    _repo: Repo
    _baseline: str
    _run: Scripts
    _allowed: GitIgnoreSpec | None
    _own: GitIgnoreSpec

    @classmethod
    def of(cls, definition: Definition, repo: Repo, baseline: str, *more: str) -> "Seals":
        """The seals on `baseline`. `more` are other judging commands, such as a task's check."""
        run = _reader(repo, baseline)
        scripts = _follow(run, [*definition.judging_commands, *definition.setup, *more])
        return cls(
            scripts,
            [*_DEFAULTS, *map(literal_pattern, scripts), *definition.sealed],
            repo,
            baseline,
            run,
            GitIgnoreSpec.from_lines(definition.allow) if definition.allow else None,
            GitIgnoreSpec.from_lines(definition.sealed),
        )

    def is_sealed(self, path: str, exists: bool = True) -> bool:
        if (chosen := self._own.check_file(path).include) is not None:
            return chosen
        if exists:
            return path in self._run.found or is_test(path) or _default_spec().match_file(path)
        # macOS and Windows would load `Conftest.py` too.
        return any(map(_default_spec().match_file, (path, path.lower())))

    def in_scope(self, path: str) -> bool:
        return self._allowed is None or self._allowed.match_file(path)

    def may_change(self, path: str) -> bool:
        """Whether a file of the baseline may be edited."""
        return self.in_scope(path) and not self.is_sealed(path)

    def check(self, changes: Iterable[Change]) -> None:
        changes = list(changes)
        if sealed := [c.path for c in changes if self.is_sealed(c.path, c.status != "A")]:
            raise Rejection("sealed", f"It changes what is sealed: {listing(sealed)}.")
        unlifted = [c for c in changes if self._own.check_file(c.path).include is None]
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


def _reader(repo: Repo, commit: str) -> Scripts:
    tracked = frozenset(repo.files(commit))

    @cache
    def read(path: str) -> str:
        content = repo.read(commit, path) if path in tracked else None
        return (content or b"").decode("utf-8-sig", errors="replace")

    return Scripts(tracked, read)


def _follow(run: Scripts, commands: list[str]) -> list[str]:
    """All that the commands run, with what only serves that: plugins, helpers, links' targets."""
    for command in commands:
        run.follow(command)
    for name in (*_PYTEST_FILES, "tests/conftest.py"):
        named = " ".join(map("".join, _PLUGINS.findall(run.read(name))))
        for plugin in re.findall(r"[\w.]+", named):
            run.module(plugin)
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
