"""The refs that keep every candidate reachable.

`git fetch` reads each ref, so their number has to be bounded, and yet none may be deleted. Their
names therefore come round again: iteration 17 moves `7.1` forward, to a commit whose parents are
its candidate and all that the ref held before.
"""

from automaton.loops.loop import Loop
from automaton.system.git import run_git
from automaton.system.repo import Repo

ROUND = 10
_TRAILER = "Automaton-Audit"


def audit_ref(loop: Loop, iteration: int, label: int | str) -> str:
    return f"{loop.audit_refs}{(iteration - 1) % ROUND + 1}.{label}"


def file_commit(repo: Repo, loop: Loop, iteration: int, label: int | str, commit: str) -> None:
    ref, tip = audit_ref(loop, iteration, label), commit
    old = repo.resolve(ref)
    if iteration > ROUND:
        parents = filter(None, (commit, old))
        message = f"Keep a candidate of {loop.name}\n\n{_TRAILER}: {iteration}\n"
        tip = repo.commit(f"{commit}^{{tree}}", parents, message, sign=False).id
    repo.move_ref(ref, old, tip, commit)


def filed_commit(repo: Repo, loop: Loop, iteration: int, label: int | str) -> str | None:
    """What was filed last for an iteration that is still the latest."""
    ref = audit_ref(loop, iteration, label)
    return repo.resolve(f"{ref}^" if iteration > ROUND else ref)


def highest_filed(loop: Loop) -> int:
    """The last iteration that git knows of, even from an earlier loop of the same name."""
    fields = f"--format=%(refname) %(trailers:key={_TRAILER},valueonly)"
    words = run_git(loop.project, "for-each-ref", fields, loop.audit_refs, check=False).out.split()
    names = (word.removeprefix(loop.audit_refs).partition(".")[0] for word in words)
    return max((int(name) for name in names if name.isdecimal() and len(name) < 10), default=0)
