"""The environments that the user has installed inside the project, which workspaces borrow."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

_MAKES_VENV = re.compile(r"\b(venv|virtualenv|uv sync|(poetry|pdm|pipenv) (install|sync))\b")
_MAKES_MODULES = re.compile(r"\b((npm|pnpm|bun) (ci|i|install)|yarn)\b")
_EDITABLE = re.compile(r'"editable":\s*true')
_VENV_NAMES = (".venv", "venv", "env", ".env")
_PACKAGES = ("node_modules", "*/node_modules", "packages/*/node_modules", "apps/*/node_modules")


def virtual_environment(root: Path) -> Path | None:
    return next(
        (root / name for name in _VENV_NAMES if (root / name / "pyvenv.cfg").is_file()), None
    )


def installed(project: Path, setup: Iterable[str] = ()) -> list[str]:
    """The project's environment folders, but for the kinds that `setup` makes for itself."""
    commands = "\n".join(setup)
    found: list[Path] = []
    if not _MAKES_VENV.search(commands) and (venv := virtual_environment(project)):
        found.append(venv)
    if not _MAKES_MODULES.search(commands) and (project / "package.json").is_file():
        found += [folder for pattern in _PACKAGES for folder in sorted(project.glob(pattern))]
    names = [folder.relative_to(project).as_posix() for folder in found if folder.is_dir()]
    return [name for name in names if not name.startswith("node_modules/")]


def _site_packages(project: Path) -> list[Path]:
    """Those of the project's virtual environment, or else of the one that is active."""
    venv = virtual_environment(project) or Path(os.environ.get("VIRTUAL_ENV", os.devnull))
    return [*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages")]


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
    venv = virtual_environment(project) or Path(os.devnull)
    for folder in dict.fromkeys(folders):
        if folder.is_relative_to(project) and not folder.is_relative_to(venv):
            yield folder.relative_to(project)


def installed_modules(project: Path) -> set[str]:
    """The names that can be imported from the project's virtual environment."""
    entries = (entry for site in _site_packages(project) for entry in site.iterdir())
    return {entry.name.partition(".")[0] for entry in entries}


def is_installed_as_copy(project: Path) -> bool:
    """Whether the environment holds the project as `pip install .` left it, without -e."""
    origins = _texts(project, "*.dist-info/direct_url.json")
    own = re.compile(f'"{re.escape(unquote(project.as_uri()))}/?"')
    return any(own.search(unquote(text)) and not _EDITABLE.search(text) for text in origins)


def stamp(project: Path) -> list[int]:
    """Changes when a package is installed or removed."""
    folders = [*_site_packages(project), *(project / name for name in installed(project))]
    return [folder.stat().st_mtime_ns for folder in folders]
