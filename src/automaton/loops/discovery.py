"""Working out what a project's owner would else have to type."""

import json
import re
import shlex
from pathlib import PurePosixPath

from automaton.system import dependencies
from automaton.system.git import split_paths
from automaton.system.repo import Repo
from automaton.system.workspace import literal_pattern

SOURCE_SUFFIXES = frozenset(
    ".py .pyx .js .mjs .cjs .jsx .ts .tsx .go .rs .c .cc .cpp .h .java .kt .rb .php .sh".split()
)
_PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_SRC_MODULE = re.compile(r"src/([^/]+/)?[^/]+\.py")
_TO_THE_END = {
    r"(^|(?<=[ /]))pytest(?= |$)": "--maxfail=0 --continue-on-collection-errors",
    r"\bcargo test\b": "--no-fail-fast",
    r"\bgo test\b": "-v",
}
_NOT_WORTH_COPYING = re.compile(
    r"(^|/)(__pycache__|node_modules|\.[^/]*|[^/]*\.egg-info)(/|$)|\.(pyc|log|swp|orig|pem|key)$|~$"
)


def test_command(repo: Repo, commit: str) -> str | None:
    files = repo.files(commit)
    python_tests = any(_PYTHON_TEST.fullmatch(name) for name in files)
    # A Python package may have a package.json for its docs, or a Cargo.toml for an extension.
    if python_tests and {"pyproject.toml", "setup.py"} & set(files):
        return pytest_command(repo)
    if "package.json" in files and _has_npm_test(repo.read(commit, "package.json") or b""):
        return "npm test"
    if "Cargo.toml" in files:
        return "cargo test --offline"
    if "go.mod" in files:
        return "go test ./..."
    if python_tests:
        return pytest_command(repo)
    makefile = next((name for name in _MAKEFILES if name in files), None)
    rules = (repo.read(commit, makefile) or b"") if makefile else b""
    targets = re.findall(rb"^(test|check)\s*:(?!=)", rules, re.MULTILINE)
    return f"make {'test' if b'test' in targets else 'check'}" if targets else None


def pytest_command(repo: Repo) -> str:
    """Tests of a `src` layout need the package installed, or else its folder on the path."""
    files = repo.files("HEAD")
    in_src = "src/__init__.py" not in files and any(map(_SRC_MODULE.fullmatch, files))
    bare = in_src and not dependencies.virtual_environment(repo.root)
    prefix = 'PYTHONPATH="src${PYTHONPATH:+:$PYTHONPATH}" ' if bare else ""
    tests = list(filter(_PYTHON_TEST.fullmatch, files))
    # pytest does not find a file called tests.py by itself.
    named = [] if any("_" in PurePosixPath(name).name for name in tests) else tests
    return prefix + " ".join([_pytest(repo), "-q", *map(shlex.quote, named)])


def run_to_the_end(command: str) -> str:
    """A test command that goes on after a failure, and names each test."""
    for runner, options in _TO_THE_END.items():
        command = re.sub(runner, rf"\g<0> {options}", command, count=1)
    return command


def _has_npm_test(package: bytes) -> bool:
    try:
        return "no test specified" not in json.loads(package)["scripts"]["test"]
    except (ValueError, LookupError, TypeError):
        return False


def _pytest(repo: Repo) -> str:
    """The project's own pytest, else that of the user's Python, else the one Automaton brings.

    `python -m` puts the project's root on the import path, which a flat layout relies on.
    """
    import shutil

    from automaton.system import process

    if dependencies.virtual_environment(repo.root):
        return "python -m pytest"
    python = shutil.which("python3")
    if python and process.run([python, "-c", "import pytest"], timeout=60, cwd=repo.git_dir).ok:
        return "python3 -m pytest"
    return '"$AUTOMATON_PYTHON" -m pytest'


def files_to_copy(repo: Repo, commit: str) -> list[str]:
    """Patterns for the ignored files under the source folders, such as `_version.py`."""
    paths = map(PurePosixPath, repo.files(commit))
    sources = {path.parent for path in paths if path.suffix in SOURCE_SUFFIXES} - {PurePosixPath()}
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    groups: dict[str, list[str]] = {}
    for name in split_paths(repo.git("ls-files", *options).stdout):
        path = PurePosixPath(name)
        folder = next((parent for parent in path.parents if parent in sources), None)
        if folder and not _NOT_WORTH_COPYING.search(name) and not name.endswith("/"):
            pattern = f"{literal_pattern(str(folder))}/**/*{path.suffix}"
            groups.setdefault(pattern, []).append(literal_pattern(name))
    return [
        pattern
        for wide, names in groups.items()
        for pattern in ([wide] if len(names) > 3 and not wide.endswith("*") else names)
    ]
