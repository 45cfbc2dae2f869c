"""Where a Python project's environment is.

Only files are read. Asking Poetry or Hatch would run the project's plugins outside the sandbox.
"""

import base64
import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import platformdirs

MOVED_BY = """
    POETRY_(CACHE_DIR|VIRTUALENVS_PATH) HATCH_DATA_DIR UV_PROJECT_ENVIRONMENT MAMBA_ROOT_PREFIX
""".split()
"""Expressions for the variables that tell a manager where to keep environments."""
_VENV_NAMES = (".venv", "venv", "env", ".env")


def virtual_environment(root: Path) -> Path | None:
    return next(
        (root / name for name in _VENV_NAMES if (root / name / "pyvenv.cfg").is_file()), None
    )


def environment_of(project: Path) -> Path | None:
    return environment_within(project) or _active() or environment_elsewhere(project)


def environment_within(project: Path) -> Path | None:
    return next(filter(None, map(virtual_environment, _up_to_the_root(project))), None)


def environment_elsewhere(project: Path) -> Path | None:
    """The one that a manager keeps for the project, if none is in it and none is active."""
    if environment_within(project) or _active():
        return None
    tops, managers = _up_to_the_root(project), (_uv, _pdm, _poetry, _hatch, _conda)
    found = (each for top in tops for find in managers for each in find(top))
    apart = [each for each in found if _is_environment(each) and not each.is_relative_to(tops[-1])]
    return min(apart, key=lambda each: not has_package(each, "pytest"), default=None)


def _up_to_the_root(folder: Path) -> list[Path]:
    """A part of a monorepo may use the environment at the repository's root."""
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    return list(dict.fromkeys((folder, root)))


def site_packages(environment: Path | None) -> list[Path]:
    patterns = ("lib/*/site-packages", "Lib/site-packages")
    return [site for each in patterns for site in environment.glob(each)] if environment else []


def has_package(environment: Path | None, name: str) -> bool:
    return any((site / name).is_dir() for site in site_packages(environment))


def is_conda(environment: Path) -> bool:
    return (environment / "conda-meta").is_dir()


def programs_of(environment: Path) -> list[Path]:
    if sys.platform != "win32":
        return [environment / "bin"]
    return [*([environment] if is_conda(environment) else []), environment / "Scripts"]


def _is_environment(folder: Path) -> bool:
    return folder.is_absolute() and (os.path.lexists(folder / "pyvenv.cfg") or is_conda(folder))


def _active() -> Path | None:
    """conda's base is active in every terminal, and says nothing of the project."""
    if venv := os.environ.get("VIRTUAL_ENV"):
        return Path(venv)
    conda = Path(os.environ.get("CONDA_PREFIX", ""))
    return conda if conda.parent.name == "envs" else None


def _uv(project: Path) -> Iterator[Path]:
    if (project / "uv.lock").is_file() and (folder := os.environ.get("UV_PROJECT_ENVIRONMENT")):
        yield (project / folder).resolve()


def _pdm(project: Path) -> Iterator[Path]:
    yield Path(_text(project / ".pdm-python").strip()).parent.parent


def _poetry(project: Path) -> Iterator[Path]:
    own = platformdirs.user_config_path("pypoetry", False, roaming=True) / "config.toml"

    def setting(key: str) -> str | None:
        variable = "POETRY_" + re.sub(r"\W", "_", key.upper())
        return os.environ.get(variable) or _toml(project / "poetry.toml", key) or _toml(own, key)

    cache = setting("cache-dir") or platformdirs.user_cache_dir("pypoetry", False)
    named = setting("virtualenvs.path") or "{cache-dir}/virtualenvs"
    folder = Path(named.replace("{cache-dir}", cache)).expanduser()
    for each in sorted(folder.glob(f"*-{_id(os.path.normcase(project))}-py*"), reverse=True):
        name, _, version = each.name.rpartition("-py")
        # `poetry env use` notes its choice among several.
        if _toml(folder / "envs.toml", f"{name}.minor") in (None, version):
            yield each


def _hatch(project: Path) -> Iterator[Path]:
    data = Path(os.environ.get("HATCH_DATA_DIR") or platformdirs.user_data_dir("hatch", False))
    path = str(project).casefold() if sys.platform in ("win32", "darwin") else str(project)
    found = data.glob(f"env/virtual/*/{_id(path)}/*")
    # The default one has the project's name, and `hatch test` makes others.
    for each in sorted(found, key=lambda each: (each.name != each.parents[1].name, each.name)):
        if each.name == each.parents[1].name or "test" in each.name:
            yield each


def _conda(project: Path) -> Iterator[Path]:
    declared = _text(project / "environment.yml") or _text(project / "environment.yaml")
    if name := re.search(r"""(?m)^name: *["']?([\w.-]+)""", declared):
        known = map(Path, _text(Path.home() / ".conda" / "environments.txt").splitlines())
        yield from (each for each in known if each.name == name[1])
        yield Path(os.environ.get("MAMBA_ROOT_PREFIX", ""), "envs", name[1])


def _id(path: str) -> str:
    """What Poetry and Hatch make of a project's path."""
    return base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def _toml(path: Path, key: str) -> str | None:
    import tomllib

    with suppress(ValueError, LookupError, TypeError):
        value = tomllib.loads(_text(path))
        for part in key.split("."):
            value = value[part]
        return str(value)
    return None
