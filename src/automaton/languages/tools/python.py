"""Python's tools."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from automaton.languages import is_test
from automaton.languages.protocol import Source
from automaton.languages.ruff_settings import FAULT_RULES, oldest_python, ruff_settings
from automaton.languages.tools.protocol import (
    Call,
    Checker,
    Edit,
    Finding,
    Formatter,
    Linter,
    Site,
    Toolbox,
    as_arguments,
    findings_in,
    json_of,
    stated,
)
from automaton.languages.tools.python_library import too_new
from automaton.system.process import Result

_SUFFIXES = ".py .pyi"
_RUFF_FILES = "ruff.toml .ruff.toml"
_RUFF_CHECK = "check --no-cache --no-fix --no-fix-only --exit-zero --output-format=json".split()
_BESIDE = re.compile(r"(docs?|examples?|bench(marks?)?)/.*|(setup|conftest|noxfile)\.py")


def read_ruff(site: Site, result: Result) -> list[Finding]:
    return [
        Finding(
            site.relative(each["filename"]),
            each["location"]["row"],
            each["location"]["column"],
            each["code"] or "invalid-syntax",
            each["message"],
            # ruff applies its fixes itself, so it is enough to know that there is one.
            (Edit(0, 0, ""),) if (each["fix"] or {}).get("applicability") == "safe" else (),
        )
        for each in json_of("ruff", result)
    ]


class Ruff(Linter):
    name = "ruff check"
    suffixes = _SUFFIXES
    hooks = "ruff ruff-check"
    settings = rf"{_RUFF_FILES} pyproject.toml:^\[tool\.ruff(?!\.format)\b"
    switches = "--preview --ignore-noqa"
    valued = "--(extend-)?(select|ignore|exclude) --line-length --config --target-version"

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        options = [*self._options(site, call), *as_arguments(paths)]
        return read_ruff(site, site.run("ruff", *_RUFF_CHECK, *options))

    def fix(self, site: Site, call: Call, findings: Sequence[Finding]) -> None:
        options = [o for o in self._options(site, call) if not re.match("--(extend-)?select=", o)]
        options += ["--no-cache", "--fix-only", "--no-unsafe-fixes", f"--select={findings[0].rule}"]
        site.run("ruff", "check", *options, *as_arguments(sorted({each.path for each in findings})))

    def _options(self, site: Site, call: Call) -> list[str]:
        is_told = any(option.startswith("--target-version") for option in call.options)
        target = None if is_told else ruff_settings(site.read).target
        return [
            "--force-exclude",
            *call.options,
            *([f"--target-version={target}"] if target else []),
        ]


class RuffFormat(Formatter):
    name = "ruff format"
    suffixes = _SUFFIXES
    hooks = "ruff-format"
    settings = r"ruff.toml:^\[format] .ruff.toml:^\[format] pyproject.toml:^\[tool\.ruff\.format]"
    switches = "--preview"
    valued = "--line-length --config --target-version --exclude"

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        options = ["--no-cache", "--force-exclude", *call.options]
        site.run("ruff", "format", *options, *as_arguments(paths))


class Black(Formatter):
    name = "black"
    suffixes = _SUFFIXES
    hooks = "black black-jupyter"
    settings = r"pyproject.toml:^\[tool\.black]"
    switches = r"-[SC] -l\d+ --skip-[a-z-]+ --preview"
    valued = "-[lt] --line-length --target-version --config"

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        # black passes over its `exclude` for a file that is named.
        settings = ruff_settings(site.read).black or {}
        excluded = [settings[key] for key in ("exclude", "extend-exclude") if settings.get(key)]
        flags = {pattern: re.VERBOSE if "\n" in pattern else 0 for pattern in excluded}
        wanted = [p for p in paths if not any(re.search(e, f"/{p}", f) for e, f in flags.items())]
        if wanted:
            site.run("black", "--quiet", *call.options, *as_arguments(wanted))


class Flake8(Checker):
    name = "flake8"
    suffixes = ".py"
    hooks = "flake8"
    settings = r".flake8 setup.cfg:^\[flake8] tox.ini:^\[flake8]"
    valued = "--(extend-)?(select|ignore|exclude) --max-[a-z-]+ --config --per-file-ignores"
    looks_up = False
    # It passes over a folder in its `exclude` for a file that is named.
    is_whole = True

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        tops = {name.partition("/")[0] for name in site.files if name.endswith(".py")}
        layout = "--format=%(path)s\t%(row)d\t%(col)d\t%(code)s\t%(text)s"
        result = site.run(
            "flake8", *call.options, layout, *as_arguments(sorted(tops)), codes=(0, 1)
        )
        line = r"^(?P<path>.+)\t(?P<line>\d+)\t(?P<column>\d+)\t(?P<rule>\w+)\t(?P<message>.*)"
        return findings_in(self.name, line, site, result)


class Mypy(Checker):
    name = "mypy"
    suffixes = _SUFFIXES
    hooks = "mypy"
    settings = r"mypy.ini .mypy.ini setup.cfg:^\[mypy] pyproject.toml:^\[tool\.mypy]"
    switches = r"""
        --(strict|disallow|allow|warn|no-warn|check|no-implicit|no-strict)[a-z-]*
        --ignore-missing-imports --explicit-package-bases
    """
    valued = "-[pm] --config-file --python-version --exclude --(en|dis)able-error-code"
    is_whole = True
    looks_up = False
    _NAMES_FILES = " ".join(
        rf"{name}:^\[(tool\.)?mypy]\s*\n((?!\[).*\n)*?(files|packages|modules)\s*="
        for name in ("mypy.ini", ".mypy.ini", "setup.cfg", "pyproject.toml")
    )

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        # Where Automaton's mypy stands in, it still has to see the project's packages.
        python = "python" if sys.platform == "win32" else "python3"
        options = f"--python-executable={python} --cache-dir={os.devnull} --no-pretty"
        options += " --no-color-output --show-column-numbers --show-error-codes"
        targets = as_arguments(self._targets(site, call))
        result = site.run("mypy", *call.options, *options.split(), *targets, codes=(0, 1))
        line = (
            r"^(?P<path>.+?):(?P<line>\d+)(?::(?P<column>\d+))?(?::\d+:\d+)?: error: "
            r"(?P<message>.*?)(?:  \[(?P<rule>[\w-]+)])?$"
        )
        return findings_in(self.name, line, site, result)

    def _targets(self, site: Site, call: Call) -> Sequence[str]:
        """Those of the project's command, else of its settings, else its packages and modules."""
        if call.places or {"-p", "-m"} & {*call.options}:
            return call.places
        if stated(self._NAMES_FILES, Source(site.root, site.files, site.read)):
            return []
        targets = set()
        for name in site.files:
            if name.endswith(".py") and not is_test(name) and not _BESIDE.fullmatch(name):
                folders = [folder.as_posix() for folder in PurePosixPath(name).parents]
                if packages := [each for each in folders if f"{each}/__init__.py" in site.files]:
                    targets.add(packages[-1])
                elif folders[0] in (".", "src", "lib"):
                    targets.add(name)
        return sorted(targets) or ["."]


class OldestPython(Checker):
    """Syntax and library calls that are too new, and annotations that would not evaluate."""

    suffixes = ".py"

    def __init__(self, version: str) -> None:
        self.name = f"Python {version}"
        major, minor = map(int, f"{version}.0".split(".")[:2])
        self._minor = max(7, minor if major == 3 else 0)

    def probe(self, site: Site) -> None:
        """Automaton's own ruff and vermin are always there."""

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        options = [
            "--isolated",
            "--ignore-noqa",
            "--select=FA102",
            f"--target-version=py3{self._minor}",
        ]
        ruff = [sys.executable, "-P", "-m", "ruff", *_RUFF_CHECK]
        syntax = read_ruff(site, site.run(*ruff, *options, *as_arguments(paths)))
        return syntax + too_new(site, self._minor, paths)


class PythonTools(Toolbox):
    tools = (RuffFormat(), Black(), Ruff(), Flake8(), Mypy())

    def oldest(self, source: Source) -> str | None:
        version = oldest_python(source.read)
        return version and "{}.{}".format(*version)

    def version_checker(self, version: str) -> Checker:
        return OldestPython(version)

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        own = super().linters(source, used, is_main)
        if not (own or is_main or stated("pyproject.toml setup.py", source)):
            return []
        faults = ",".join(filter(ruff_settings(source.read).allows, FAULT_RULES))
        return [*own, *([f"ruff check --select={faults}"] if faults else [])]
