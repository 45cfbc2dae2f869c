"""The environments that the user has installed inside the project, which workspaces borrow."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_MAKES_VENV = re.compile(r"\b(venv|virtualenv|uv sync|(poetry|pdm|pipenv) (install|sync))\b")
_MAKES_MODULES = re.compile(r"\b((npm|pnpm|bun) (ci|i|install)|yarn)\b")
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


def editable_folders(project: Path) -> Iterator[Path]:
    """The project's folders that its virtual environment puts on Python's import path."""
    venv = virtual_environment(project) or Path(os.environ.get("VIRTUAL_ENV", os.devnull))
    for pointer in venv.glob("[Ll]ib/**/site-packages/*.pth"):
        for line in pointer.read_text(errors="replace").splitlines():
            if Path(line).is_relative_to(project) and not Path(line).is_relative_to(venv):
                yield Path(line).relative_to(project)
