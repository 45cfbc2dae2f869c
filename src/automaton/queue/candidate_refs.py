"""The refs under which the project shows the latest candidates.

`git fetch` reads each ref, so their names come round again: iteration 17 overwrites `7.1`. The
private repository keeps every candidate for good.
"""

import re
from collections.abc import Mapping

from automaton.checks.size import too_many_lines
from automaton.loops.definition import Limits
from automaton.store.local import UPGRADED
from automaton.store.loop import Loop
from automaton.store.records import Iteration
from automaton.store.repository import open_repository
from automaton.system.git.private import PrivateRepo
from automaton.system.git.repo import Repo
from automaton.system.git.running import run_git

ROUND = 10
_MOST_ASKED = 200
_OLD_TRAILER = "%(trailers:key=Automaton-Audit,valueonly,separator=%x20)"


def candidate_ref(loop: Loop, iteration: int, label: int | str) -> str:
    return f"{loop.candidate_refs}{(iteration - 1) % ROUND + 1}.{label}"


def showable(loop: Loop, repo: Repo, limits: Limits, record: Iteration) -> dict[str, str]:
    """The refs for an iteration's candidates, but for those that hold a secret or are too large."""
    return {
        candidate_ref(loop, record.iteration or 0, candidate.number): candidate.commit
        for candidate in record.candidates
        if candidate.commit
        and record.baseline
        and candidate.verdict.reason not in ("secret", "too-large")
        and not too_many_lines(repo.patch(record.baseline, candidate.commit), limits)
    }


def show(loop: Loop, repo: PrivateRepo, refs: Mapping[str, str]) -> None:
    if (new := dict(refs.items() - repo.published.items())) and (tip := repo.tip(loop.branch)):
        repo.publish(new, tip)


def withdraw_from(loop: Loop, repo: PrivateRepo, removed: list[str]) -> None:
    """Delete the loop's refs and tags that lead to a commit which the user has removed."""
    gone = set(repo.project.absent(removed)) if removed else set()
    # The oldest come first, and what leads to a later one mostly leads to them too.
    if held := [f"--contains={commit}" for commit in removed if commit not in gone][:_MOST_ASKED]:
        places = (loop.candidate_refs, f"refs/tags/{loop.branch}/")
        repo.withdraw(
            repo.project.ask("for-each-ref", "--format=%(refname)", *held, *places).split()
        )


def highest_shown(loop: Loop) -> int:
    """The last iteration that the project knows of, even from an earlier loop of the same name."""
    numbered = "%(trailers:key=Automaton-Iteration,valueonly,separator=%x20)"
    query = ("for-each-ref", f"--format=%(refname) {_OLD_TRAILER} {numbered}", loop.candidate_refs)
    words = run_git(loop.project, *query, check=False).out.split()
    names = (word.removeprefix(loop.candidate_refs).partition(".")[0] for word in words)
    return max((int(name) for name in names if name.isdecimal() and len(name) < 10), default=0)


def flatten_old_refs(loop: Loop) -> None:
    """Format 1 kept older candidates behind these refs, in merges. The private repository has
    them once it is open, and each ref can then point at its latest candidate."""
    if not loop.store.read(UPGRADED).has_old_refs:
        return
    repo, fields = open_repository(loop), f"--format={_OLD_TRAILER}:%(refname) %(parent)"
    listed = repo.project.ask("for-each-ref", fields, loop.candidate_refs)
    if merges := dict(re.findall(r"(?m)^\d+:(\S+) (\w+)", listed)):
        repo.publish(merges, None)
    with loop.store.editing(UPGRADED) as upgraded:
        upgraded.has_old_refs, upgraded.earlier_repository = False, None
