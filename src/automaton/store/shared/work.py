"""The commits that travel with a shared loop's record. None is a commit of the user's own.

One commit, `work`, has the loop's branch as its first parent. Its other parents are the changes
that may still be accepted, dropped or rolled back. It is itself a parent of the record's commit.
"""

import re

from automaton.errors import AutomatonError
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.shared.sharing import local_refs
from automaton.store.shared.transport import commit_of
from automaton.store.state import POSITION
from automaton.system.git.private import PrivateRepo
from automaton.system.git.project import Project
from automaton.system.git.repo import Repo

_LOOK_BACK, _MOST_KEPT = 500, 100


def pack_up(project: Project, loop: Loop) -> str | None:
    """The commit for `work`. None while the branch stands on commits that the base lacks."""
    base, tip = (project.resolve(f"{local_refs(loop)}{name}") for name in ("base", "branch"))
    followed = loop.store.read(POSITION).followed
    if not (base and tip and followed and project.contains(base, followed)):
        return None
    repo = PrivateRepo(project, loop.repository)
    repo.take({f"{local_refs(loop)}base": base, f"{local_refs(loop)}branch": tip})
    named = [
        entry.commit
        for entry in history(loop, _LOOK_BACK)
        if entry.commit and (entry.outcome in ("landed", "held") or entry.reason == "conflict")
    ][-_MOST_KEPT:]
    if kept := [c for c, is_own in _own(repo, loop, named, [base, tip]).items() if is_own]:
        repo.send(kept, base)
    return commit_of(project, {}, [tip, *(c for c in named if c in kept)], "The loop's changes")


def _own(repo: Repo, loop: Loop, commits: list[str], known: list[str]) -> dict[str, bool]:
    """For each commit beyond `known`: whether the loop made it, and all below it that is beyond."""
    span = "".join(f"{name}\n" for name in (*commits, *(f"^{commit}" for commit in known)))
    options = ("-z", "--topo-order", "--reverse", "--no-show-signature", "--format=%H %P%n%B")
    listed = repo.git("log", *options, "--ignore-missing", "--stdin", stdin=span.encode()).out
    found: dict[str, bool] = {}
    for text in filter(None, listed.split("\0") if commits else ()):
        commit, *parents = text.partition("\n")[0].split()
        is_marked = re.search(rf"(?m)^Automaton-Loop: {re.escape(loop.name)}$", text)
        found[commit] = bool(is_marked) and all(found.get(parent, True) for parent in parents)
    return found


def is_history_kept(project: Project, loop: Loop, work: str | None) -> bool:
    """Whether all that `work` leads to is still on the base, or is the loop's own."""
    base = f"{local_refs(loop)}base"
    return not work or all(_own(project, loop, [f"{work}^@"], [base]).values())


def unpack(project: Project, loop: Loop, work: str | None) -> None:
    """Put the loop's branch where `work` has it."""
    ref = f"{local_refs(loop)}branch"
    project.git("update-ref", *((ref, f"{work}^1") if work else ("-d", ref)))
    if work:
        PrivateRepo(project, loop.repository).take({f"{local_refs(loop)}work": work})


def bring_along(project: Project, loop: Loop, base: str) -> None:
    """When a loop becomes shared, the changes that wait on its branch here go with it."""
    tip, ref = project.tip(loop.branch), f"{local_refs(loop)}branch"
    if not tip or project.resolve(ref):
        return
    known = [base, *filter(None, [loop.store.read(POSITION).followed])]
    if not all(_own(project, loop, [tip], known).values()):
        raise AutomatonError(
            f"{loop.branch} has a commit that the loop did not make, and sharing would publish it.",
            f"Merge the branch and push your base, or delete it: `git branch -D {loop.branch}`.",
        )
    project.git("update-ref", ref, tip)
