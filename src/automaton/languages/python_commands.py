"""How a Python project's tests are run, and how its extensions are built."""

import posixpath
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path, PurePosixPath

from automaton.languages.protocol import Source
from automaton.languages.python_environments import (
    environment_elsewhere,
    environment_of,
    environment_within,
    has_package,
)
from automaton.system import process

PYTHON_TEST = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests?)\.py")
PYTEST_SETTINGS = (
    "pyproject.toml pytest.ini .pytest.ini pytest.toml .pytest.toml setup.cfg tox.ini".split()
)
EXTENSION_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs")
EXTENSIONS = (".so", ".pyd")
_SRC_MODULE = re.compile(r"src/([^/]+/)?[^/]+\.py")
_DJANGO = {"runtests.py": "", "tests/runtests.py": "", "manage.py": " test"}
_NEEDS_PYTEST = re.compile(rb"(?m)^(async )?def test|^class Test\w*:|^(import|from) pytest\b")
_BENCHMARK_FILE = re.compile(r"(bench|perf).*\.py$")
_USES_BENCHMARK = re.compile(rb"\bdef test\w*\([^)]*\bbenchmark\s*[,:)]")
_MOST_READ = 40
_OWN_PYTHON = re.compile(r'AUTOMATON_PYTHON\}?"? +(?:-\w +)*-m +(?:pytest|unittest)\b')
_FROM_PATH = re.compile(r"(?:^|[;&|]) *(?:\w+=\S* +)*(python3?|pytest)(?= |$)")
_INSTALLERS = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm install",
    "environment.yml": "conda env create",
    "hatch.toml": "hatch env create",
}


def runner_command(source: Source) -> str:
    """The project's own script, else unittest where that is all it has, else pytest."""
    if not _is_set_up_for_pytest(source):
        python = _import_path(source) + _python(source)
        for script, words in _DJANGO.items():
            if script in source.files and b"django" in (source.read(script) or b"").lower():
                return f"{python} {script}{words}"
        if (start := _unittest_start(source)) is not None and not _has_pytest(source.project):
            return f"{python} -m unittest{start}"
    return pytest_command(source)


def pytest_command(source: Source) -> str:
    """With the project's environment, else the user's Python, else the one Automaton brings.

    `python -m` puts the project's root on the import path, which a flat layout relies on.
    """
    project = source.project
    is_theirs = (
        environment_within(project) or environment_elsewhere(project) or _has_pytest(project)
    )
    python = _python(source) if is_theirs else '"$AUTOMATON_PYTHON"'
    tests = list(filter(PYTHON_TEST.fullmatch, source.files))
    # pytest does not find a file called tests.py by itself.
    named = [] if any("_" in PurePosixPath(name).name for name in tests) else tests
    return _import_path(source) + " ".join([python, "-m pytest -q", *map(shlex.quote, named)])


def benchmark_command(source: Source) -> str | None:
    """For the files that use the fixture of pytest-benchmark. The likeliest are read first."""
    names = (n for n in source.files if PYTHON_TEST.fullmatch(n) or _BENCHMARK_FILE.search(n))
    likely = sorted(names, key=lambda name: (not _BENCHMARK_FILE.search(name), name))[:_MOST_READ]
    timed = [name for name in likely if _USES_BENCHMARK.search(source.read(name) or b"")]
    options = "--benchmark-only --benchmark-enable --benchmark-max-time=0.1"
    return f"{pytest_command(source)} {options} {shlex.join(timed)}" if timed else None


def build_command(source: Source) -> str | None:
    """What builds the extensions of a setuptools project beside their source."""
    if re.search(rb"\bext_modules\b", source.read("setup.py") or b""):
        script = "setup.py"
    elif re.search(rb"\bext-modules\b", source.read("pyproject.toml") or b""):
        script = "-c 'import setuptools; setuptools.setup()'"
    else:
        return None
    build = f"{_python(source)} {script} -q build_ext --inplace --force"
    environment = environment_of(source.project)
    if environment and has_package(environment, "setuptools"):
        return build
    # An installer builds apart, so the environment may never have had the tools.
    has_pip = not environment or has_package(environment, "pip")
    pip = f"{_python(source)} -m pip" if has_pip else "uv pip"
    tools = shlex.join(_build_requirements(source))
    return f'{pip} install -q --target "$HOME/tools" {tools} && PYTHONPATH="$HOME/tools" {build}'


def describe_python(project: Path, commands: list[str]) -> str | None:
    """Whose Python runs these gates, where that is not plain to see."""
    environment = environment_of(project)
    called = [name for command in commands for name in _FROM_PATH.findall(command)]
    # Automaton's own programs come last on a command's PATH.
    is_missing = any(
        not has_package(environment, name) and not shutil.which(name)
        for name in called
        if name == "pytest" or not environment
    )
    if is_missing or any(map(_OWN_PYTHON.search, commands)):
        ways = (way for name, way in _INSTALLERS.items() if (project / name).is_file())
        return (
            "Automaton's own, which has none of the project's packages. To use those, run "
            f"`{next(ways, 'python3 -m venv .venv')}` and set the gate to `python -m pytest -q`"
        )
    is_apart = called and environment and not environment_within(project)
    return f"the environment {environment}" if is_apart else None


def _python(source: Source) -> str:
    is_plain = environment_of(source.project) or not shutil.which("python3")
    return "python" if is_plain else "python3"


def _import_path(source: Source) -> str:
    """Tests of a `src` layout need the package installed, or else its folder on the path."""
    files = source.files
    in_src = "src/__init__.py" not in files and any(map(_SRC_MODULE.fullmatch, files))
    is_installed = environment_within(source.project)
    return 'PYTHONPATH="src${PYTHONPATH:+:$PYTHONPATH}" ' if in_src and not is_installed else ""


def _has_pytest(project: Path) -> bool:
    if environment := environment_of(project):
        return has_package(environment, "pytest")
    if not (python := shutil.which("python3")):
        return False
    return process.run([python, "-c", "import pytest"], timeout=60, cwd=Path(project.anchor)).ok


def _is_set_up_for_pytest(source: Source) -> bool:
    if any(posixpath.basename(name) in ("conftest.py", "pytest.ini") for name in source.files):
        return True
    settings = (source.read(name) or b"" for name in PYTEST_SETTINGS if name in source.files)
    return any(re.search(rb"(?m)^\[(tool[.:])?pytest\b", text) for text in settings)


def _unittest_start(source: Source) -> str | None:
    """The words with which unittest finds every test, or None if it would miss some."""
    tests = sorted(filter(PYTHON_TEST.fullmatch, source.files))
    if not all(posixpath.basename(name).startswith("test") for name in tests):
        return None
    texts = [source.read(name) or b"" for name in tests[:_MOST_READ]]
    if any(map(_NEEDS_PYTEST.search, texts)) or not any(b"unittest" in text for text in texts):
        return None
    folders = {str(folder) for name in tests for folder in PurePosixPath(name).parents[:-1]}
    # It looks only into packages, and into the folder where it starts.
    if not (loose := [name for name in folders if f"{name}/__init__.py" not in source.files]):
        return ""
    is_one = len(loose) == 1 and all(name.startswith(f"{loose[0]}/") for name in tests)
    return f" discover -s {shlex.quote(loose[0])}" if is_one else None


def _build_requirements(source: Source) -> list[str]:
    import tomllib

    with suppress(ValueError, LookupError, TypeError):
        settings = tomllib.loads((source.read("pyproject.toml") or b"").decode())
        return [str(name) for name in settings["build-system"]["requires"]]
    return ["setuptools"]
