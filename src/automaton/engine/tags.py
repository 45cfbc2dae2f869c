"""The tags that mark where a run started and ended.

Runs are lettered and not numbered, because setuptools-scm and its kin take the nearest tag with a
digit in it for the project's version.
"""

from collections.abc import Iterator
from itertools import count, product
from string import ascii_lowercase

from automaton.loops.loop import Loop
from automaton.loops.runs import Run, runs
from automaton.system.repo import Repo


def _letters() -> Iterator[str]:
    return ("".join(word) for size in count(1) for word in product(ascii_lowercase, repeat=size))


def _prefix(loop: Loop) -> str:
    return f"{loop.branch}/run-"


def new_run_id(loop: Loop, repo: Repo) -> str:
    """One after the latest, which may be known only by the tags of a loop that was deleted."""
    tags = repo.ask("tag", "--list", "--no-column", f"{_prefix(loop)}*").split()
    used = {tag.removeprefix(_prefix(loop)).partition("/")[0] for tag in tags}
    used |= {run.id for run in runs(loop)}
    return next(letters for letters in _letters() if letters not in used)


def tag(loop: Loop, repo: Repo, run: Run, moment: str, commit: str) -> None:
    """No tag ever moves, so a run that was resumed ends at `end-b`, then at `end-c`."""
    stem = f"{_prefix(loop)}{run.id}/{moment}"
    names = (stem if letters == "a" else f"{stem}-{letters}" for letters in _letters())
    name = next(name for name in names if not repo.resolve(f"refs/tags/{name}"))
    repo.set_ref(f"refs/tags/{name}", commit)
    run.tags.append(name)
