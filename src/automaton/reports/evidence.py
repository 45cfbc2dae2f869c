"""What an iteration left behind: its diff, its logs, its samples and the imports that it added."""

import re
from pathlib import PurePosixPath

import msgspec
from msgspec.structs import asdict, replace

from automaton.errors import AutomatonError
from automaton.languages import LANGUAGES
from automaton.reports.diffs import File, files_of, patch_of
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.repository import open_repository
from automaton.system.files import read_untrusted
from automaton.system.git.repo import Repo
from automaton.system.secrets import redact
from automaton.system.text import listing

_LOG_BYTES = 2**21
_IMPORTS = {
    suffix: re.compile(language.imports, re.MULTILINE)
    for language in LANGUAGES
    if language.imports
    for suffix in language.suffixes.split()
}


class Samples(msgspec.Struct):
    before: list[float] = []
    after: list[float] = []


def find_candidate(loop: Loop, entry: Iteration, number: int) -> Iteration:
    """A candidate, in the shape of an iteration. For the one that speaks for it, `entry` itself."""
    found = next((each for each in entry.candidates if each.number == number), None)
    if not found:
        numbers = [f"{entry.iteration}.{each.number}" for each in entry.candidates]
        raise AutomatonError(
            f"Iteration {entry.iteration} has no candidate {number}.",
            f"It has {listing(numbers, 20)}."
            if numbers
            else f"See it with {loop.command('show', entry.iteration)}.",
        )
    if found.commit and found.commit == entry.commit and found.verdict.reason != "duplicate":
        return entry
    own = {
        name: getattr(found, name) for name in ("commit", "summary", "approach", "cost", "files")
    }
    # The iteration's baseline moves on when the branch is rebuilt, and this commit stays behind.
    baseline = found.commit and open_repository(loop).resolve(f"{found.commit}^")
    alone = replace(entry, measured_on=None, seconds=None, candidates=[], warnings=[])
    return replace(alone, baseline=baseline, **own, **asdict(found.verdict))


def diff_of(loop: Loop, entry: Iteration) -> str:
    """Empty if there was no commit, or the repository no longer has it."""
    if not (entry.commit and entry.baseline):
        return ""
    return redact(patch_of(open_repository(loop), entry.baseline, entry.commit))


def changed_files(loop: Loop, entry: Iteration) -> list[File]:
    if not (entry.commit and entry.baseline):
        return []
    return files_of(open_repository(loop), entry.baseline, entry.commit)


def log_names(loop: Loop, number: int, candidate: int | None = None) -> list[str]:
    folder = loop.logs(number)
    own = folder / f"candidate-{candidate}"
    files = (own if own.is_dir() else folder).rglob("*")
    real = (path for path in files if path.is_file() and not path.is_symlink())
    return sorted(path.relative_to(folder).as_posix() for path in real)


def read_log(loop: Loop, number: int, name: str) -> str:
    content = read_untrusted(loop.logs(number).resolve(), name, _LOG_BYTES) or b""
    return content.decode(errors="replace")


def samples_of(loop: Loop, number: int, name: str) -> Samples | None:
    try:
        return msgspec.json.decode(read_log(loop, number, name), type=Samples)
    except ValueError:
        return None


def new_imports(repo: Repo, commits: list[str]) -> dict[str, list[str]]:
    """For each commit, the modules that a file imports after it and did not import before."""
    # With all of each file as context, one call gives both sides of every change.
    options = ("--stdin", "-p", "-U1000000", "--no-ext-diff", "--no-textconv", "--no-renames")
    sources = [f"*{suffix}" for suffix in _IMPORTS]
    asked = "".join(f"{commit}\n" for commit in commits).encode()
    patches = repo.git("diff-tree", *options, "--", *sources, stdin=asked, check=False).out
    _, *parts = re.split(r"^([0-9a-f]{40,64})$", patches, flags=re.MULTILINE)
    return {
        commit: sorted({name for file in patch.split("\ndiff --git ")[1:] for name in _added(file)})
        for commit, patch in zip(parts[::2], parts[1::2], strict=True)
    }


def _added(patch: str) -> set[str]:
    header, _, hunks = patch.partition("\n@@")
    suffix = PurePosixPath(header.partition("\n")[0].rstrip('"')).suffix
    lines = hunks.split("\n")[1:]
    before, after = (
        imports_in(suffix, "\n".join(line[1:] for line in lines if line[:1] in (" ", side)))
        for side in "-+"
    )
    return after - before


def imports_in(suffix: str, source: str) -> set[str]:
    matches = _IMPORTS[suffix].finditer(source.replace("\r", "")) if suffix in _IMPORTS else ()
    lists = (next(filter(None, match.groups())) for match in matches)
    return {name.split()[0] for names in lists for name in names.split(",") if name.strip()}
