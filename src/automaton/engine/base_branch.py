"""Keeping the loop's branch up with the base branch, and moving the base when the user asks."""

import shlex

from automaton import paths
from automaton.errors import AutomatonError
from automaton.loops.context import Context
from automaton.loops.records import Skip
from automaton.loops.state import editing_state, load_state
from automaton.system import files
from automaton.system.git import run_git
from automaton.system.repo import Repo
from automaton.system.text import listing, tail

_SQUASH_SEARCH = 200


def refuse_checked_out(context: Context) -> None:
    if worktree := context.repo.checkout_of(context.loop.branch):
        raise Skip(
            "checked-out",
            f"{context.loop.branch} is checked out in {worktree}, and is never moved under you. "
            "Switch to another branch there.",
        )


def base_tip(context: Context) -> str:
    if tip := context.repo.tip(context.base):
        return tip
    raise AutomatonError(
        f"The base branch {context.base!r} does not exist.",
        f"Name another: {context.loop.command('configure-loop', '--set', 'base=BRANCH')}.",
    )


def follow_base(context: Context) -> str:
    """Take in whatever is new on the base branch, and return the baseline."""
    loop, repo, state = context.loop, context.repo, load_state(context.loop)
    base, tip = base_tip(context), repo.tip(loop.branch)
    if tip and base == state.followed and state.origin and repo.contains(tip, base):
        return tip
    baseline = _joined(context, tip, base, state.followed) if tip else base
    if baseline != tip and not repo.swap(loop.branch, tip, baseline, f"follow {context.base}"):
        raise Skip("locked", f"Somebody else is moving {loop.branch}.")
    with editing_state(loop) as state:
        state.followed = base
        if baseline != tip or not state.origin:
            state.origin = baseline
    return baseline


def _joined(context: Context, tip: str, base: str, followed: str | None) -> str:
    repo = context.repo
    if repo.contains(base, tip):
        return base
    # Commits that the user has amended or dropped must not come back with the loop's work.
    rewritten = followed and repo.contains(tip, followed) and not repo.contains(base, followed)
    if repo.contains(tip, base) and not rewritten:
        return tip
    taken = [followed] if followed and rewritten else []
    taken += _squashed(repo, tip, base)
    repo.await_gc()
    # As parents of a stand-in for the base, these become the point from which git merges.
    theirs = repo.commit(repo.tree(base), [base, *taken], "-", sign=False).id if taken else base
    tree, conflicts = repo.merge(tip, theirs)
    if conflicts and repo.root == paths.installation():
        # Upstream wins over self-made changes, which stay reachable as the merge's first parent.
        tree = repo.tree(base)
    elif conflicts:
        raise _halt(context, conflicts)
    message = f"Merge branch '{context.base}' into {context.loop.branch}\n"
    return repo.commit(tree, [tip, base], message).id


def _squashed(repo: Repo, tip: str, base: str) -> list[str]:
    """The loop's newest commit whose work the base has taken as a squash or as copies."""
    recent = ("--no-merges", f"--max-count={_SQUASH_SEARCH}")
    if not (own := repo.ask("rev-list", *recent, f"{base}..{tip}").split()):
        return []
    theirs = repo.git("rev-list", *recent, f"{tip}..{base}").stdout
    known = set(_patch_ids(repo, repo.git("diff-tree", "--stdin", "-p", stdin=theirs).stdout))
    for index, commit in enumerate(own):
        together = repo.git(
            "diff", "--no-ext-diff", "--no-renames", f"{base}...{commit}", check=False
        )
        each = "\n".join([*own[index:], ""]).encode()
        apart = repo.git("diff-tree", "--stdin", "-p", stdin=each).stdout
        for patches in (together.stdout, apart):
            if (ids := _patch_ids(repo, patches)) and known.issuperset(ids):
                return [commit]
    return []


def _patch_ids(repo: Repo, patches: bytes) -> list[str]:
    return repo.git("patch-id", "--stable", stdin=patches).out.split()[::2]


def _halt(context: Context, conflicts: list[str]) -> Skip:
    loop = context.loop
    reason = (
        f"{context.base} and {loop.branch} conflict in {listing(conflicts)}. Merge {context.base} "
        f"into {loop.branch} yourself, or drop the loop's unmerged work with "
        f"`git branch -D {loop.branch}`. Then run {loop.command('resume-loop')}."
    )
    with editing_state(loop) as state:
        state.halt(reason)
    return Skip("halted", reason)


def advance_base(context: Context, commit: str) -> str | None:
    """Fast-forward the base branch to `commit`. Returns git's objection, if it has one."""
    repo, base = context.repo, base_tip(context)
    if repo.contains(base, commit):
        return None
    if not repo.contains(commit, base):
        return f"{context.base} has moved on."
    if not (worktree := repo.checkout_of(context.base)):
        moved = repo.swap(context.base, base, commit, f"take {context.loop.branch}")
        return None if moved else f"{context.base} has moved on."
    if Repo(worktree, repo.git_dir).current_branch() != context.base:
        return f"A rebase or a bisection of {context.base} is under way in {worktree}."
    options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--no-squash")
    merge = ("-c", "core.fsync=all", "merge", *options, commit)
    if not (merged := run_git(worktree, *merge, env=repo.identity, check=False)).ok:
        return tail(merged.err, 600)
    files.flush(*(worktree / c.path for c in repo.changes(base, commit) if c.status != "D"))
    repo.flush_refs(f"refs/heads/{context.base}")
    return None


def merge_into_base(context: Context, commit: str) -> None:
    """For `--apply`: a fast-forward where that is possible, else a merge. Never half of one."""
    repo, base = context.repo, base_tip(context)
    by_hand = f"`{shlex.join(['git', 'merge', context.loop.branch])}`"
    if not repo.contains(commit, base):
        tree, conflicts = repo.merge(base, commit)
        if conflicts:
            raise AutomatonError(
                f"The loop's work conflicts with {context.base} in {listing(conflicts)}. "
                "Nothing was changed.",
                f"Resolve that with {by_hand}.",
            )
        commit = repo.commit(tree, [base, commit], f"Merge branch '{context.loop.branch}'\n").id
    if objection := advance_base(context, commit):
        raise AutomatonError(
            f"git refuses to advance {context.base}, and nothing was changed:\n{objection}",
            f"Commit or stash your changes, then run {context.loop.command('apply')} again.",
        )
