"""Python."""

import os
import posixpath
import re
import shlex
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from automaton.languages.protocol import (
    OWN_REPORT,
    PROBES,
    STATUSES,
    Benchmark,
    Case,
    Grammar,
    InlineTest,
    Language,
    Loaded,
    Place,
    ReadExamples,
    Source,
    Trace,
    counted_cases,
    frame_of,
    put_first,
    totals_in,
)
from automaton.languages.python_commands import (
    EXTENSION_SOURCES,
    PYTEST_SETTINGS,
    PYTHON_TEST,
    benchmark_command,
    build_command,
    runner_command,
)
from automaton.languages.python_environments import (
    environment_elsewhere,
    environment_of,
    is_conda,
    programs_of,
    site_packages,
    virtual_environment,
)

if TYPE_CHECKING:
    from automaton.languages.replaying.protocol import Replayer
    from automaton.languages.tools.protocol import Toolbox

PYTHON_START = "Traceback (most recent call last):"
_PYTHON_FRAME = re.compile(r'  File "(?P<file>[^"]+)", line (?P<line>\d+)(?:, in (?P<name>.+))?')
_PYTHON_ERROR = re.compile(r"(?P<type>[A-Za-z_][\w.<>]*)(?::\s*(?P<message>.*))?")
_MAKES_VENV = re.compile(r"\b(venv|virtualenv|uv sync|(poetry|pdm|pipenv) (install|sync))\b")
_EDITABLE = re.compile(r'"editable":\s*true')
_RUNNERS = """
    pytest _pytest py pluggy iniconfig packaging pygments exceptiongroup tomli xdist coverage
    pytest_cov pytest_benchmark hypothesis pyperf ruff mypy flake8 pylint black tox nox pip
    setuptools sitecustomize usercustomize automaton_witness
""".split()
_HOOKS = """
    autouse pytestmark pytest_plugins pytest_generate_tests load_tests __test__ setUp setUpClass
    setUpModule setup_method setup_class setup_function setup_module setattr exit _exit skipTest
    importorskip
"""
_MODULE = re.compile(r"(?:(.*?)/)??(\w+)(?:/__init__)?\.(?:pyc?|(?:[\w-]+\.)?(?:so|pyd))")
_UNITTEST = re.compile(r"(?m)^Ran (\d+) tests? in .*\n\n(?:OK|FAILED)(.*)$")


class Python(Language):
    name = "Python"
    suffixes = ".py .pyx .pyi"
    tests = "test_*.py *_test.py tests.py test.py"
    snapshots = "*.ambr"
    benchmarks = "bench_*.py"
    grammars = {".py": Grammar("tree_sitter_python", "python", _HOOKS)}
    self_loading = (
        "conftest.py sitecustomize.py usercustomize.py *.pth *.pyc pyvenv.cfg entry_points.txt"
    )
    configuration = """
        pyproject.toml setup.py setup.cfg tox.ini tox.toml pytest.ini .pytest.ini pytest.toml
        .pytest.toml noxfile.py ruff.toml .ruff.toml .coveragerc mypy.ini .mypy.ini .flake8
        .pylintrc pylintrc pyrightconfig.json uv.toml hatch.toml .python-version Pipfile
        requirements*.txt uv.lock poetry.lock pdm.lock Pipfile.lock .pdbrc
    """
    builds = """
        pyproject.toml setup.py setup.cfg requirements*.txt Pipfile uv.lock poetry.lock pdm.lock
        Pipfile.lock
    """
    manifests = """
        pyproject.toml setup.py setup.cfg requirements*.txt requirements*.in Pipfile
        .python-version*
    """
    packages = "pyproject.toml setup.py"
    caches = "__pycache__/ .pytest_cache/ .ruff_cache/ .mypy_cache/"
    environments = ".tox/ .nox/ .venv/"
    variables = "CONDA_PREFIX VIRTUAL_ENV PYENV_VERSION PIP_CERT"
    online_variables = r"(PIP|UV)_\w+"
    homes = {"PYENV_ROOT": ".pyenv", "PRE_COMMIT_HOME": ".cache/pre-commit"}
    wrappers = {
        "uvx": "",
        "conda mamba micromamba pixi": "-n -p -e --name --prefix",
        "uv poetry pdm pipenv hatch rye": "-p --python --with --with-requirements --with-editable"
        " --group --extra --project --package --env-file",
    }
    interpreters = {
        "python pypy py": "-W -X",
        "cProfile profile coverage pyinstrument memray": "-o -s --source --rcfile --include --omit",
    }
    test_runners = "pytest py.test unittest"
    to_the_end = {r"(^|(?<=[ /]))pytest(?= |$)": "--maxfail=0 --continue-on-collection-errors"}
    tells = (
        r"\b(?:PYTEST_(?:CURRENT_TEST|VERSION|ADDOPTS)|automaton_witness|_pytest)\b",
        r"""(?<=["'])(?:pytest|unittest)(?=["'] +(?:not +)?in +\w*\.?(?:modules|argv))""",
        r"""(?:(?<=modules\[["'])|(?<=modules\.get\(["']))(?:pytest|unittest)\b""",
    )
    imports = r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b|import[ \t]+([\w., \t]+))"
    trace_start = re.escape(PYTHON_START)
    libraries: str = r"(site|dist)-packages|[/\\][Ll]ib[/\\]python|^<"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        if not any(map(PYTHON_TEST.fullmatch, source.files)):
            return None
        # A Python package may have a package.json for its docs, or a Cargo.toml for an extension.
        is_package = any(name in source.files for name in self.packages.split())
        return (0 if is_package else 4), runner_command(source)

    def benchmark(self, source: Source) -> Benchmark | None:
        if not (command := benchmark_command(source)):
            return None
        metric = {"command": f"{command} --benchmark-json=benchmark.json", "benchmark": "*"}
        return Benchmark(metric, f"{command} --benchmark-cprofile=tottime")

    def build_command(self, source: Source) -> str | None:
        return build_command(source)

    def build_inputs(self, setup: str) -> tuple[str, ...]:
        return EXTENSION_SOURCES if "build_ext" in setup else ()

    def installed_elsewhere(self, project: Path, setup: str) -> Path | None:
        return None if _MAKES_VENV.search(setup) else environment_elsewhere(project)

    def installed(self, project: Path, setup: str) -> list[Path]:
        return [] if _MAKES_VENV.search(setup) else [*filter(None, [virtual_environment(project)])]

    def package_folders(self, project: Path) -> list[Path]:
        return [*_site_packages(project), *self.installed(project, "")]

    def activate(self, place: Place, variables: dict[str, str]) -> None:
        venv = virtual_environment(place.project)
        if venv and venv.name not in place.lent:
            # It may be active in the user's terminal, and an installer would then write to it.
            variables.pop("VIRTUAL_ENV", None)
            folders = variables["PATH"].split(os.pathsep)
            variables["PATH"] = os.pathsep.join(f for f in folders if Path(f).parent != venv)
        if not venv or venv.name not in place.lent:
            venv = virtual_environment(place.tree)
        if used := place.root / venv.name if venv else place.elsewhere.get(self.name):
            variables["CONDA_PREFIX" if is_conda(used) else "VIRTUAL_ENV"] = str(used)
            put_first(variables, "PATH", programs_of(used))
        if used and (not venv or venv.name in place.lent):
            # `uv run` would first try to write to the user's environment.
            variables |= {"UV_NO_SYNC": "1", "UV_PROJECT_ENVIRONMENT": str(used)}
        if place.root != place.project and (place.lent or not venv):
            # Ahead of the editable install, which points at the user's checkout.
            put_first(
                variables, "PYTHONPATH", map(place.root.joinpath, editable_folders(place.project))
            )

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        # As an entry point, and not with -p, so that it is no error if PYTHONPATH gets replaced.
        (package := folder / "automaton_witness-1.dist-info").mkdir()
        (package / "METADATA").write_text("Name: automaton-witness\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[pytest11]\nautomaton = automaton_witness\n")
        put_first(variables, "PYTHONPATH", [folder])
        if wants_report:
            variables["PYTEST_ADDOPTS"] = shlex.quote(f"--junitxml={folder / OWN_REPORT}")

    def trace_loading(self, variables: dict[str, str]) -> None:
        put_first(variables, "PYTHONPATH", [PROBES / "tracer"])

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        summary = r"(?m)^[= ]*((?:\d+ \w+,? )+)in [\d.]+s\b"
        cases = [] if "pytest" in named else counted_cases("pytest", totals_in(summary, output))
        for ran, notes in [] if "unittest" in named else _UNITTEST.findall(output):
            skipped = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d{1,9})", notes)))
            failed = sum(
                map(int, re.findall(r"(?<!expected )(?:failures|errors)=(\d{1,9})", notes))
            )
            counts = (int(ran[:9]) - skipped - failed, skipped, failed)
            cases += counted_cases("unittest", zip(counts, STATUSES, strict=True))
        return cases

    def may_hold_tests(self, content: bytes) -> bool:
        return b">>>" in content

    def inline_tests(self, grammar: Grammar, content: bytes) -> list[InlineTest]:
        from automaton.languages.syntax.python_doctests import doctests

        return list(doctests(grammar, content))

    def doctests_of(self, document: str, commands: str, source: Source) -> ReadExamples | None:
        from automaton.languages.syntax.python_doctests import examples_in

        settings = (source.read(name) or b"" for name in PYTEST_SETTINGS)
        said = commands + b"\n".join(settings).decode(errors="replace")
        is_run = "doctest-glob" in said or ("doctest" in said and document in commands)
        return examples_in if is_run else None

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.python import PythonTools

        return PythonTools()

    def read_trace(self, lines: list[str]) -> Trace | None:
        """The last of a chain of exceptions. A log's prefix is as wide on every line."""
        found = [
            (i, match) for i, line in enumerate(lines) if (match := _PYTHON_FRAME.search(line))
        ]
        if not found:
            return None
        last, margin = found[-1][0], found[-1][1].start()
        start = max((i for i in range(last) if PYTHON_START in lines[i]), default=0)
        frames = [frame_of(match) for i, match in reversed(found) if i >= start]
        rest = [line[margin:] for line in lines[last + 1 :]]
        error = next(filter(None, map(_PYTHON_ERROR.fullmatch, rest)), None)
        kind, message = (error["type"], error["message"] or "") if error else ("", "")
        raised = (
            bool(rest)
            and rest[0].lstrip().startswith("raise ")
            and not re.search(self.libraries, frames[0].file)
        )
        return Trace(message, kind, "Python", tuple(frames), raised)

    def shadows(self, path: str, project: Path, loaded: Loaded) -> bool:
        if not (module := _MODULE.fullmatch(path)):
            return False
        root, name = module[1] or "", module[2]
        if f"{posixpath.join(root, name)}.py" in loaded.found:
            return True
        if name not in {*sys.stdlib_module_names, *_RUNNERS, *_installed_modules(project)}:
            return False
        roots = _import_roots(project, loaded)
        stems = (posixpath.join(other, name) for other in roots)
        own = (stem + ending for stem in stems for ending in (".py", "/__init__.py"))
        return root in roots and name != "tests" and not any(way in loaded.tracked for way in own)

    def replayer(self) -> "Replayer":
        from automaton.languages.replaying.python.replayer import PythonReplayer

        return PythonReplayer()

    def recompile(self, leftovers: list[str]) -> tuple[str, list[str]] | None:
        compiled = (
            Path(name) for name in leftovers if name.endswith(".pyc") and "-pytest-" not in name
        )
        sources = [
            str(path.parent.parent / f"{path.name.partition('.')[0]}.py")
            for path in compiled
            if path.parent.name == "__pycache__"
        ]
        ways = (f"{python} -I -S -m compileall -qq -i -" for python in ("python3", "python"))
        return (" || ".join(ways), sources) if sources else None


def _import_roots(project: Path, loaded: Loaded) -> set[str]:
    from automaton.languages import is_test

    # pytest puts a test's folder on the import path, unless that folder is a package.
    tests = {posixpath.dirname(p) for p in loaded.tracked if p.endswith(".py") and is_test(p)}
    loose = {folder for folder in tests if f"{folder}/__init__.py" not in loaded.tracked}
    return loaded.import_roots | loose | {path.as_posix() for path in editable_folders(project)}


def _site_packages(project: Path) -> list[Path]:
    return site_packages(environment_of(project))


def _texts(project: Path, pattern: str) -> Iterator[str]:
    for site in _site_packages(project):
        yield from (path.read_text(errors="replace") for path in sorted(site.glob(pattern)))


def editable_folders(project: Path) -> Iterator[Path]:
    """The project's folders that its virtual environment puts on Python's import path."""
    folders = [Path(line) for text in _texts(project, "*.pth") for line in text.splitlines()]
    for finder in _texts(project, "__editable__*finder.py"):
        # Setuptools maps each package of a flat layout to its folder.
        mapping = "".join(re.findall(r"(?m)^MAPPING\b.*", finder))
        folders += [Path(package).parent for package in re.findall(r"': '([^']+)'", mapping)]
    venv = environment_of(project) or Path(os.devnull)
    for folder in dict.fromkeys(folders):
        if folder.is_relative_to(project) and not folder.is_relative_to(venv):
            yield folder.relative_to(project)


def _installed_modules(project: Path) -> set[str]:
    """The names that can be imported from the project's virtual environment."""
    entries = (entry for site in _site_packages(project) for entry in site.iterdir())
    return {entry.name.partition(".")[0] for entry in entries}


def is_installed_as_copy(project: Path) -> bool:
    """Whether the environment holds the project as `pip install .` left it, without -e."""
    origins = _texts(project, "*.dist-info/direct_url.json")
    own = re.compile(f'"{re.escape(unquote(project.as_uri()))}/?"')
    return any(own.search(unquote(text)) and not _EDITABLE.search(text) for text in origins)
