"""`--apply`: the user takes the loop's work, whole or in part, onto the base branch."""

from msgspec import Struct

from automaton.engine.accepting import gate_again
from automaton.engine.base_branch import base_tip, follow_base, merge_into_base, refuse_checked_out
from automaton.errors import AutomatonError
from automaton.loops.context import Context
from automaton.loops.log import find_iteration
from automaton.loops.records import Ended
from automaton.loops.state import load_state
from automaton.loops.waiting import Unmerged, unmerged
from automaton.system.text import counted, listing


class Applied(Struct):
    base: str
    commit: str
    commits: int
    """How many of the loop's commits the base branch took."""
    left: int = 0


def apply_branch(context: Context, squash: bool = False, subject: str | None = None) -> Applied:
    repo, before = context.repo, base_tip(context)
    tip = repo.tip(context.loop.branch) or before
    waiting = unmerged(repo, context.loop, context.base)
    if not waiting:
        return Applied(context.base, before, 0)
    followed = load_state(context.loop).followed
    if followed and not repo.contains(before, followed):
        tip = _follow_rewritten_base(context)
    tree, conflicts = repo.merge(before, tip)
    if squash and not conflicts:
        tip = repo.commit(tree, [before], _squash_message(context, waiting, subject)).id
    merge_into_base(context, tip)
    return Applied(context.base, base_tip(context), len(waiting))


def _follow_rewritten_base(context: Context) -> str:
    """Commits that the user has amended or dropped must not come back with the loop's work."""
    try:
        refuse_checked_out(context)
        return follow_base(context)
    except Ended as ended:
        raise AutomatonError(
            f"{context.base} was rewritten, and the loop cannot follow it. {ended}",
            f"Then run {context.loop.command('apply')} again.",
        ) from None


def apply_chosen(
    context: Context, choices: list[range], squash: bool, subject: str | None
) -> Applied:
    """Put some of the landed iterations on the base branch. The caller holds the tick's lock."""
    loop, repo = context.loop, context.repo
    try:
        refuse_checked_out(context)
        tip, base = follow_base(context), base_tip(context)
        waiting = unmerged(repo, loop, context.base)
        chosen, commit = _choose(context, waiting, choices), base
        for each in chosen:
            commit = _picked(context, commit, each)
        if repo.tree(commit) != repo.tree(chosen[-1].commit):
            gate_again(context, commit, loop.logs("applied"))
    except Ended as ended:
        raise AutomatonError(
            f"That choice cannot be applied, and nothing was changed. {ended}",
            f"Choose others, or take all with {loop.command('apply')}.",
        ) from None
    if squash:
        commit = repo.commit(
            repo.tree(commit), [base], _squash_message(context, chosen, subject)
        ).id
    merge_into_base(context, commit)
    if not repo.contains(tip, commit):
        # The branch has these changes already. Left to find that out, git could see a conflict.
        message = f"Merge branch '{context.base}' into {loop.branch}\n"
        joined = repo.commit(repo.tree(tip), [tip, commit], message).id
        repo.swap(loop.branch, tip, joined, f"follow {context.base}")
    return Applied(context.base, base_tip(context), len(chosen), len(waiting) - len(chosen))


def _choose(context: Context, waiting: list[Unmerged], choices: list[range]) -> list[Unmerged]:
    """A range takes whatever waits within it."""
    loop, numbers = context.loop, [each.iteration for each in waiting if each.iteration]
    for choice in choices:
        if any(number in choice for number in numbers):
            continue
        remedy = f"These wait: {listing([*map(str, numbers)], 20)}." if numbers else "None waits."
        if len(choice) > 1:
            raise AutomatonError(f"No iteration from {choice[0]} to {choice[-1]} waits.", remedy)
        outcome = find_iteration(loop, choice[0]).outcome
        why = f"{context.base} has it" if outcome == "landed" else f"its outcome is {outcome}"
        if outcome == "held":
            remedy = f"Accept it first with {loop.command('apply', choice[0])}."
        raise AutomatonError(f"Iteration {choice[0]} does not wait to be merged: {why}.", remedy)
    return [e for e in waiting if e.iteration and any(e.iteration in choice for choice in choices)]


def _picked(context: Context, onto: str, chosen: Unmerged) -> str:
    """A cherry-pick that touches no file. A commit that already fits is taken as it is."""
    repo = context.repo
    parent = repo.ask("rev-parse", f"{chosen.commit}^")
    if parent == onto:
        return chosen.commit
    # With the same parent as the commit, this makes git merge only that commit's own change.
    stand_in = repo.commit(repo.tree(onto), [parent], "-", sign=False).id
    tree, conflicts = repo.merge(stand_in, chosen.commit)
    if conflicts:
        raise AutomatonError(
            f"Iteration {chosen.iteration} does not fit without other work in "
            f"{listing(conflicts)}. Nothing was changed.",
            "Add the earlier iterations that changed the same lines to --only.",
        )
    return repo.commit(tree, [onto], context.repo.message(chosen.commit)).id


def _squash_message(context: Context, taken: list[Unmerged], subject: str | None) -> str:
    """Its trailers say which iterations it holds, so that they no longer count as waiting."""
    name = context.loop.name
    if len(taken) == 1 and not subject:
        return context.repo.message(taken[0].commit)
    subject = subject or f"Take {counted(len(taken), 'change')} from the loop {name}"
    lines = [subject.strip(), "", *(f"- {each.subject}" for each in taken), ""]
    for each in taken:
        if each.iteration:
            lines += [f"Automaton-Loop: {name}", f"Automaton-Iteration: {each.iteration}"]
    return "\n".join(lines).rstrip() + "\n"
