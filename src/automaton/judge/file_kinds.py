"""Telling tests, configuration and source apart by their paths. Pure."""

from pathlib import PurePosixPath

from automaton.judge.names import Names
from automaton.loops.discovery import SOURCE_SUFFIXES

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
_TESTS = Names(TESTS)


def is_test(path: str) -> bool:
    return _TESTS.match(path)


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in SOURCE_SUFFIXES and not is_test(path)
