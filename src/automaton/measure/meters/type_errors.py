"""What a strict type checker finds, one line each."""

import os
import re
import sys
from functools import cache
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.measure.meters.project import NO_LIMIT, foreign, product_files, run, source_files
from automaton.system import process

# A type that is imported from nowhere would else be one more way to write Any.
_OPTIONS = """
    --strict --ignore-missing-imports --disallow-any-unimported --explicit-package-bases
    --no-pretty --no-color-output --no-error-summary --hide-error-context
""".split()


def type_errors(*, own: bool = False) -> list[str]:
    typescript, python = source_files([".ts", ".tsx"]), product_files(".py")
    is_typescript = Path("tsconfig.json").is_file() and len(typescript) >= len(python)
    errors = _from_tsc() if is_typescript else _from_mypy(python)
    if not own:
        return errors
    is_foreign = cache(foreign())
    return [line for line in errors if not is_foreign(re.split(r":\d|\(\d", line)[0])]


def _from_mypy(files: list[str]) -> list[str]:
    venv = os.environ.get("VIRTUAL_ENV")
    mypy = [sys.executable, "-P", "-m", "mypy", *(["--python-executable=python"] if venv else [])]
    # The project's own has the plugins that its configuration names.
    if venv and (own := Path(venv, "bin", "mypy")).is_file():
        mypy = [str(own)]
    roots = filter(None, (os.environ.get("MYPYPATH"), _import_root()))
    result = process.run(
        [*mypy, *_OPTIONS, f"--cache-dir={os.devnull}", "--", *files],
        env={**os.environ, "MYPYPATH": os.pathsep.join(roots)},
        timeout=NO_LIMIT,
    )
    errors = [line for line in result.out.splitlines() if ": error: " in line]
    # After a syntax error mypy stops, with few errors and exit code 2.
    if result.code not in (0, 1) or bool(errors) != bool(result.code):
        raise AutomatonError(f"mypy {result.explain()}", "It has to check every file to its end.")
    return errors


def _import_root() -> str | None:
    return next(
        (root for root in ("src", "lib") if Path(root).is_dir() and not _is_package(root)), None
    )


def _is_package(folder: str) -> bool:
    return Path(folder, "__init__.py").is_file()


def _from_tsc() -> list[str]:
    result = run("tsc --noEmit --strict --pretty false")
    errors = [line for line in result.out.splitlines() if re.search(r"\berror TS\d+", line)]
    # With a syntax error (TS1...) or a bad configuration (TS5...), tsc checks no types at all.
    if bool(errors) == result.ok or re.search(r"\berror TS(1[01]\d\d|5\d{3}):", result.out):
        raise AutomatonError(
            f"tsc {result.explain()}", "It has to be installed, and to check every file."
        )
    return errors
