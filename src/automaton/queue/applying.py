"""`--apply`: the user accepts a held iteration, or takes the loop's work onto the base branch."""

import shlex
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from automaton.errors import AutomatonError, CommandFailed
from automaton.loops.trust import require_approval
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.gates.running import run_gates
from automaton.queue import journal
from automaton.queue.branch import Branch
from automaton.queue.candidate_refs import show
from automaton.queue.landing import land
from automaton.queue.unmerged import Unmerged, unmerged
from automaton.store.log import find_iteration
from automaton.store.records import Ended, Iteration
from automaton.store.state import POSITION
from automaton.system.text import counted, listing
from automaton.workspaces.context import Context


class Applied(Struct):
    base: str
    commit: str
    commits: int
    """How many of the loop's commits the base branch took."""
    left: int = 0


def apply_branch(branch: Branch, squash: bool = False, subject: str | None = None) -> Applied:
    repo, before = branch.repo, branch.base_tip()
    tip = repo.tip(branch.loop.branch) or before
    waiting = unmerged(repo, branch.loop, branch.base)
    if not waiting:
        return Applied(branch.base, before, 0)
    followed = branch.loop.store.read(POSITION).followed
    if followed and not repo.contains(before, followed):
        tip = _follow_rewritten_base(branch)
    tree, conflicts = repo.merge(before, tip)
    if squash and not conflicts:
        tip = repo.commit(tree, [before], _squash_message(branch, waiting, subject)).id
    _merge_into_base(branch, tip)
    return Applied(branch.base, branch.base_tip(), len(waiting))


def _follow_rewritten_base(branch: Branch) -> str:
    """Commits that the user has amended or dropped must not come back with the loop's work."""
    try:
        return branch.follow_base()
    except Ended as ended:
        raise AutomatonError(
            f"{branch.base} was rewritten, and the loop cannot follow it. {ended}",
            f"Then run {branch.loop.command('apply')} again.",
        ) from None


def apply_chosen(
    context: Context, choices: list[range], squash: bool, subject: str | None
) -> Applied:
    """Put some of the landed iterations on the base branch. The caller holds the tick's lock."""
    loop, repo, branch = context.loop, context.repo, Branch.of(context)
    try:
        tip, base = branch.follow_base(), branch.base_tip()
        waiting = unmerged(repo, loop, branch.base)
        chosen, commit = _choose(branch, waiting, choices), base
        for each in chosen:
            commit = _picked(branch, commit, each)
        if repo.tree(commit) != repo.tree(chosen[-1].commit):
            gate_again(context, commit, loop.logs("applied"))
    except (Ended, CommandFailed) as ended:
        raise AutomatonError(
            f"That choice cannot be applied, and nothing was changed. {ended}",
            f"Choose others, or take all with {loop.command('apply')}.",
        ) from None
    if squash:
        commit = repo.commit(repo.tree(commit), [base], _squash_message(branch, chosen, subject)).id
    _merge_into_base(branch, commit)
    if not repo.contains(tip, commit):
        # The branch has these changes already. Left to find that out, git could see a conflict.
        message = f"Merge branch '{branch.base}' into {loop.branch}\n"
        joined = repo.commit(repo.tree(tip), [tip, commit], message).id
        repo.swap(loop.branch, tip, joined, f"follow {branch.base}")
    return Applied(branch.base, branch.base_tip(), len(chosen), len(waiting) - len(chosen))


def _choose(branch: Branch, waiting: list[Unmerged], choices: list[range]) -> list[Unmerged]:
    """A range takes whatever waits within it."""
    loop, numbers = branch.loop, [each.iteration for each in waiting if each.iteration]
    for choice in choices:
        if any(number in choice for number in numbers):
            continue
        remedy = f"These wait: {listing([*map(str, numbers)], 20)}." if numbers else "None waits."
        if len(choice) > 1:
            raise AutomatonError(f"No iteration from {choice[0]} to {choice[-1]} waits.", remedy)
        outcome = find_iteration(loop, choice[0]).outcome
        why = f"{branch.base} has it" if outcome == "landed" else f"its outcome is {outcome}"
        if outcome == "held":
            remedy = f"Accept it first with {loop.command('apply', choice[0])}."
        raise AutomatonError(f"Iteration {choice[0]} does not wait to be merged: {why}.", remedy)
    return [e for e in waiting if e.iteration and any(e.iteration in choice for choice in choices)]


def _picked(branch: Branch, onto: str, chosen: Unmerged) -> str:
    """A cherry-pick that touches no file. A commit that already fits is taken as it is."""
    repo = branch.repo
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
    return repo.commit(tree, [onto], branch.repo.message(chosen.commit)).id


def _squash_message(branch: Branch, taken: list[Unmerged], subject: str | None) -> str:
    """Its trailers say which iterations it holds, so that they no longer count as waiting."""
    name = branch.loop.name
    if len(taken) == 1 and not subject:
        return branch.repo.message(taken[0].commit)
    subject = subject or f"Take {counted(len(taken), 'change')} from the loop {name}"
    lines = [subject.strip(), "", *(f"- {each.subject}" for each in taken), ""]
    for each in taken:
        if each.iteration:
            lines += [f"Automaton-Loop: {name}", f"Automaton-Iteration: {each.iteration}"]
    return "\n".join(lines).rstrip() + "\n"


def _merge_into_base(branch: Branch, commit: str) -> None:
    """A fast-forward where that is possible, else a merge. Never half of one."""
    repo, base = branch.repo, branch.base_tip()
    if not repo.contains(commit, base):
        tree, conflicts = repo.merge(base, commit)
        if conflicts:
            raise AutomatonError(
                f"The loop's work conflicts with {branch.base} in {listing(conflicts)}. "
                "Nothing was changed.",
                f"Resolve that with `{shlex.join(['git', 'merge', branch.name])}`.",
            )
        commit = repo.commit(tree, [base, commit], f"Merge branch '{branch.name}'\n").id
    if objection := branch.advance_base(commit):
        raise AutomatonError(
            f"git refuses to advance {branch.base}, and nothing was changed:\n{objection}",
            f"Commit or stash your changes, then run {branch.loop.command('apply')} again.",
        )


def gate_again(context: Context, commit: str, logs: Path) -> None:
    """Nobody has judged this combination of changes yet. Raises unless it passes."""
    require_approval(context.loop, context.definition)
    if failure := run_gates(
        context.logging_to(logs).definition, context.logging_to(logs).log, checkout(context, commit)
    ).failure:
        raise CommandFailed(failure)


def accept_held(context: Context, number: int) -> Iteration:
    """Land a held iteration on the loop's branch. The caller holds the tick's lock."""
    loop, branch = context.loop, Branch.of(context)
    record = find_iteration(loop, number)
    if record.outcome != "held":
        raise AutomatonError(
            f"Iteration {number} is not held: its outcome is {record.outcome}.",
            f"Merge all that has landed with {loop.command('apply')}.",
        )
    try:
        tip = branch.follow_base()
        accepted = replace(record, baseline=tip, detail=f"Accepted: {record.reason}.")
        landed = land(branch, replace(accepted, commit=_on(context, tip, record)))
        if landed.outcome != "rejected":
            return journal.finish(loop, context.definition, landed)
        problem = landed.detail
    except (Ended, CommandFailed) as error:
        problem = str(error)
    raise AutomatonError(
        f"Iteration {number} cannot land. {problem}",
        f"It stays held; see it with {loop.command('show', number)}.",
    )


def _on(context: Context, tip: str, record: Iteration) -> str:
    """The held commit, or a copy of it on a branch that has moved, if that passes the gates."""
    assert record.commit
    repo, loop = context.repo, context.loop
    if tip == record.baseline:
        return record.commit
    tree, conflicts = repo.merge(tip, record.commit)
    if conflicts:
        show(loop, repo, {f"{loop.candidate_refs}held": record.commit})
        raise AutomatonError(
            f"Iteration {record.iteration} conflicts with later work in {listing(conflicts)}.",
            f"Take it by hand with `git cherry-pick {record.commit[:12]}`.",
        )
    commit = repo.commit(tree, [tip], repo.message(record.commit)).id
    gate_again(context, commit, loop.logs(record.iteration or 0))
    return commit
