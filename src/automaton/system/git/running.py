"""The one place that runs git."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from automaton.errors import AutomatonError
from automaton.system import process
from automaton.system.process import Result
from automaton.system.text import tail

TIMEOUT = 900
_OUTPUT_LIMIT = 2**29
# These say how git is set up. Every other GIT_ variable may point at the repository or the index
# of whatever started us, such as a hook.
_INHERITED = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_INHERITED_FAMILIES = ("GIT_SSH", "GIT_SSL_")


_ALWAYS = {
    "gc.auto": "0",
    "maintenance.auto": "false",
    # By default git flushes neither a loose object nor a ref, and a power cut leaves them empty.
    "core.fsync": "objects,reference",
    # Each of these would run a program of the user's, which could in turn run an agent's code.
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "submodule.recurse": "false",
}


def run_git(
    folder: Path,
    *arguments: str,
    env: Mapping[str, str] | None = None,
    config: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float = TIMEOUT,
) -> Result:
    """Run git in `folder`, with no prompts, no hooks and no inherited repository."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name in _INHERITED or name.startswith(_INHERITED_FAMILIES)
    }
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}
    settings = {**_ALWAYS, **(config or {})}
    environment["GIT_CONFIG_COUNT"] = str(len(settings))
    for number, (key, value) in enumerate(settings.items()):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    result = process.run(
        ["git", *arguments],
        cwd=folder,
        env={**environment, **(env or {})},
        stdin=stdin,
        timeout=timeout,
        limit=_OUTPUT_LIMIT,
    )
    if check and not result.ok:
        raise explained(folder, result)
    return result


class MixedLineEndings(AutomatonError):
    """git will not store a file, as it could not give the same bytes back."""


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
    if refused := re.search(r"fatal: ((?:CR)?LF would be replaced by .*)", words):
        return MixedLineEndings(refused[1], "Use the project's line endings (core.safecrlf).")
    if "lfs" in words.lower():
        return AutomatonError(
            f"This project needs Git LFS, which failed:\n{words}",
            "Install git-lfs, then run `git lfs install` and `git lfs pull` in the project.",
        )
    if re.search(r"filter (\'.*\' )?failed|external filter", words):
        return AutomatonError(
            f"A filter in git's config failed:\n{words}",
            "Filters run in the sandbox, in your checkout, with no network and no key store. "
            "If this one has to write somewhere, add that folder to sandbox.writable.",
        )
    return AutomatonError(
        f"git {result.explain()}", f"Mend what git reports for {folder}, then try again."
    )


def split_paths(output: bytes) -> list[str]:
    return list(filter(None, os.fsdecode(output).split("\0")))


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
