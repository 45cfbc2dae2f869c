"""`--apply`: the user takes the loop's work onto the base branch.

It reads the loop's branch and never moves it, so it works while a tick does.
"""

from collections.abc import Callable

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.loops.neighbours import require_own_branch
from automaton.queue.branch import Branch
from automaton.queue.entries import Entry, is_own
from automaton.queue.gating import Fault, Gatekeeper
from automaton.queue.obstacles import files_in_the_way
from automaton.queue.replaying import Line, replay
from automaton.queue.unmerged import unmerged
from automaton.store.log import find_iteration
from automaton.system.text import counted, listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import APPLY_SLOT


class Applied(Struct):
    base: str
    commit: str
    commits: int
    """How many of the loop's commits the base branch took."""
    left: int = 0
    turned_away: list[str] = []
    """A sentence for each change that no longer fits."""


class Wish(Struct, frozen=True, kw_only=True):
    only: list[range] = []
    squash: bool = False
    subject: str | None = None
    skip_checks: bool = False


def apply(context: Context, wish: Wish, tidy: Callable[[dict[str, str]], None]) -> Applied:
    """`tidy` is called at the end, with the reason for each commit that was found not to fit."""
    loop, repo, branch = context.loop, context.repo, Branch.of(context)
    require_own_branch(loop, repo.project)
    base, waiting = branch.base_tip(), unmerged(repo, loop, branch.base)
    chosen = _choose(branch, waiting, wish.only) if wish.only else waiting
    if not chosen:
        return Applied(branch.base, base, 0)
    line = (_all_chosen if wish.only else _those_that_fit)(context, base, chosen, wish)
    if taken := [entry for entry, _ in line.kept]:
        commit = line.tip
        if wish.squash:
            message = _squash_message(branch, line, wish.subject)
            commit = repo.commit(repo.tree(commit), [base], message).id
        _advance(branch, base, commit)
    tidy({entry.commit: why for entry, why in line.unfit})
    away = [f"{_title(entry)} {why}." for entry, why in line.unfit]
    if away and not taken:
        raise AutomatonError(
            "\n".join([f"Nothing fits on {branch.base}, which is as it was.", *away]),
            f"The loop makes such changes again, from its next tick: {loop.command('tick')}.",
        )
    return Applied(branch.base, branch.base_tip(), len(taken), len(waiting) - len(chosen), away)


def _title(entry: Entry) -> str:
    if entry.rollback:
        return f"The revert of iteration {entry.rollback}"
    return f"Iteration {entry.iteration}" if entry.iteration else f"The commit {entry.commit[:12]}"


def _those_that_fit(context: Context, base: str, entries: list[Entry], wish: Wish) -> Line:
    repo, branch = context.repo, Branch.of(context)
    if wish.skip_checks:
        line, fault = replay(repo, base, entries), None
    else:
        line, fault = Gatekeeper(context, APPLY_SLOT).sift(
            lambda out: replay(repo, base, entries, out)
        )
    if fault:
        raise _fails(branch, line, fault)
    for entry, why in line.unfit:
        if not is_own(repo, context.loop, entry):
            raise AutomatonError(
                f"{_title(entry)} on {branch.name} is a person's, and it {why}. "
                "Nothing was changed.",
                f"Settle that with `git rebase {branch.base} {branch.name}`.",
            )
    return line


def _all_chosen(context: Context, base: str, entries: list[Entry], wish: Wish) -> Line:
    line = replay(context.repo, base, entries)
    for entry, why in line.unfit:
        raise AutomatonError(
            f"{_title(entry)} does not fit by itself: it {why}. Nothing was changed.",
            "If earlier iterations changed the same lines, add them to --only. "
            "If you did, the loop makes the change again.",
        )
    if not wish.skip_checks and (
        fault := Gatekeeper(context, APPLY_SLOT).first_fault(line.commits)
    ):
        raise _fails(Branch.of(context), line, fault)
    return line


def _fails(branch: Branch, line: Line, fault: Fault) -> AutomatonError:
    what = f"{_title(line.kept[fault.index - 1][0])} fails" if fault.index else ""
    return AutomatonError(
        "That cannot be applied, and nothing was changed. "
        f"{what or f'{branch.base} fails with the changes and without them'}. {fault.words}",
        "Mend that, choose others with --only, or add --skip-checks to merge all the same.",
    )


def _advance(branch: Branch, base: str, commit: str) -> None:
    if not (objection := branch.advance_base(base, commit)):
        return
    if refusal := files_in_the_way(branch, base, commit, objection):
        raise refusal
    again, has_moved = branch.loop.command("apply"), branch.base_tip() != base
    raise AutomatonError(
        f"git refuses to advance {branch.base}, and nothing was changed:\n{objection}",
        f"Just run {again} again." if has_moved else f"Settle that, then run {again} again.",
    )


def _number(entry: Entry) -> int:
    """What `--only` calls it. A revert goes by the iteration that it undoes, a person's by 0."""
    return entry.iteration or entry.rollback or 0


def _choose(branch: Branch, waiting: list[Entry], choices: list[range]) -> list[Entry]:
    """A range takes whatever waits within it."""
    loop, numbers = branch.loop, [*dict.fromkeys(map(_number, waiting))]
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
    return [e for e in waiting if any(_number(e) in choice for choice in choices)]


def _squash_message(branch: Branch, line: Line, subject: str | None) -> str:
    """Its trailers say which iterations it holds, so that they no longer count as waiting."""
    name, taken = branch.loop.name, [entry for entry, _ in line.kept]
    if len(taken) == 1 and not subject:
        return branch.repo.message(line.tip)
    subject = subject or f"Take {counted(len(taken), 'change')} from the loop {name}"
    lines = [subject.strip(), "", *(f"- {each.subject}" for each in taken), ""]
    for kind, number in (mark for each in taken for mark in each.marks):
        lines += [f"Automaton-Loop: {name}", f"Automaton-{kind}: {number}"]
    return "\n".join(lines).rstrip() + "\n"
