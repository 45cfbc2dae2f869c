"""The one place that runs git."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import process
from automaton.system.process import Result
from automaton.system.text import tail

_TIMEOUT = 900
_OUTPUT_LIMIT = 2**29
# These say how git is set up. Every other GIT_ variable may point at the repository or the index
# of whatever started us, such as a hook.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_INHERITED_FAMILIES = ("GIT_SSH", "GIT_SSL_")
# Settings of the user's that would hide a change, run a program or write to their git directory.
_OVERRIDES = (
    "core.sparseCheckout=false",
    "core.longpaths=true",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.untrackedCache=false",
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.preloadIndex=true",
    f"core.hooksPath={os.devnull}",
    "submodule.recurse=false",
)
OWN_INDEX = tuple(word for setting in _OVERRIDES for word in ("-c", setting))
"""Options for git when it works on an index of Automaton's own."""
# By default git flushes neither a loose object nor a ref, and a power cut leaves them empty.
_DURABLE = "core.fsync=objects,reference"
_DIVERSIONS: dict[Path, dict[str, str]] = {}


@contextmanager
def diverted(root: Path, git_dir: Path) -> Iterator[None]:
    """For a dry run: in every thread, git uses `git_dir` in place of the repository at `root`."""
    _DIVERSIONS[root] = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(root)}
    try:
        yield
    finally:
        del _DIVERSIONS[root]


def run_git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float = _TIMEOUT,
) -> Result:
    """Run git in `folder`, with no prompts and no inherited repository."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in _INHERITED or name.startswith(_INHERITED_FAMILIES)
    }
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}
    result = process.run(
        ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", _DURABLE, *arguments],
        cwd=folder,
        env={**environment, **_DIVERSIONS.get(folder, {}), **(env or {})},
        stdin=stdin,
        timeout=timeout,
        limit=_OUTPUT_LIMIT,
    )
    if check and not result.ok:
        raise explained(folder, result)
    return result


def explained(folder: Path, result: Result) -> AutomatonError:
    words, where = tail(result.err), shlex.quote(str(folder))
    if "not a git repository" in words:
        return AutomatonError(
            f"{folder} is not in a git repository.",
            "Go to your project, pass --project PATH, or make one with `git init`.",
        )
    if "dubious ownership" in words:
        return AutomatonError(
            f"Another user owns the repository at {folder}, so git refuses to use it.",
            f"Run Automaton as its owner, or `git config --global --add safe.directory {where}`.",
        )
    if "lfs" in words.lower():
        return AutomatonError(
            f"This project needs Git LFS, which failed:\n{words}",
            "Install git-lfs, then run `git lfs install` and `git lfs pull` in the project.",
        )
    return AutomatonError(
        f"git {result.explain()}", f"Mend what git reports for {folder}, then try again."
    )


def split_paths(output: bytes) -> list[str]:
    return list(filter(None, os.fsdecode(output).split("\0")))


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
