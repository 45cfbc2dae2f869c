"""Taking a change back: a landed one with a revert commit, and a held one by dropping it."""

import textwrap

from msgspec.structs import replace

from automaton.errors import AutomatonError
from automaton.queue import journal
from automaton.queue.branch import Branch
from automaton.queue.gating import merge_if_asked
from automaton.queue.rebuilding import follow_base
from automaton.store import log
from automaton.store.log import find_iteration
from automaton.store.loop import Loop
from automaton.store.notes import add_lesson
from automaton.store.records import Ended, Iteration, Skip
from automaton.store.redoing import mark_redone
from automaton.store.refusals import ban, refuse
from automaton.store.wording import subject
from automaton.system.secrets import redact
from automaton.system.text import listing, one_line, plain
from automaton.workspaces.context import Context


class Postponed(AutomatonError):
    """The loop's branch cannot be moved just now. The same rollback can work later."""


def find_landing(loop: Loop, number: int | None) -> Iteration:
    """Iteration `number`, or the latest one that landed, if its change still stands."""
    if number is None:
        if latest := next((e for e in log.newest_first(loop) if e.outcome == "landed"), None):
            return latest
        raise AutomatonError(
            f"{loop.name} has no landed change to roll back.",
            f"See what it did with {loop.command('log')}.",
        )
    record = log.find_iteration(loop, number)
    if record.outcome != "landed":
        raise AutomatonError(
            f"Iteration {number} cannot be rolled back: its outcome is {record.outcome}.",
            f"Choose one that landed from {loop.command('log')}.",
        )
    return record


def roll_back(context: Context, number: int | None, why: str, is_harm: bool = True) -> Iteration:
    """Revert a landing and keep it from landing again. The caller holds the tick's lock.

    A matter of taste is no harm done, so it is no step toward the halt for rollbacks.
    """
    branch, landing = Branch.of(context), find_landing(context.loop, number)
    try:
        # The user may have merged the change, and the revert has to fit on top of what they did.
        tip = follow_base(branch)
        landing = find_iteration(context.loop, landing.iteration or 0)
        record, advice = _revert(context, landing, tip, redact(plain(why)).strip())
    except Ended as ended:
        raise Postponed(
            f"Iteration {landing.iteration} cannot be rolled back yet. {ended}",
            "Then ask for it again.",
        ) from None
    record = journal.finish(branch.loop, branch.definition, record, is_harm=is_harm)
    return replace(record, detail="\n".join([record.detail or "", *advice]))


def _revert(
    context: Context, landing: Iteration, tip: str, why: str
) -> tuple[Iteration, list[str]]:
    """The record, and advice that holds only for now, and so is not logged."""
    assert landing.commit and landing.baseline
    loop, repo, branch = context.loop, context.repo, Branch.of(context)
    # Following the base may have taken it out of the queue.
    tree, conflicts = repo.tree(tip), list[str]()
    if landing.outcome == "landed":
        tree, conflicts = repo.undo(tip, landing.commit, landing.baseline)
    if conflicts:
        raise AutomatonError(
            f"Iteration {landing.iteration} cannot be rolled back, as later work changed "
            f"{listing(conflicts)}. Nothing was reverted.",
            "Roll back the later iterations first, or resolve it yourself with "
            f"`git revert {landing.commit[:12]}`.",
        )
    story = f"landed in iteration {landing.iteration} and was rolled back"
    ban(loop, repo.patch(landing.baseline, landing.commit), story)
    record = replace(landing, outcome="rolled-back", reason=None)
    mark_redone(loop, landing)
    if tree == repo.tree(tip):
        return replace(record, detail=f"{why}\n{loop.branch} no longer had the change."), []
    commit = repo.commit(tree, [tip], _message(branch, landing, why))
    notes = [why, f"Reverted by {commit.id[:12]}."]
    if not branch.move(tip, commit.id, replace(record, detail="\n".join(notes))):
        raise Skip("locked", f"Somebody else is moving {loop.branch}. Let them finish.")
    if commit.unsigned:
        notes.append(f"The revert is not signed, though commit.gpgsign is set: {commit.unsigned}")
    advice = []
    if objection := merge_if_asked(context, commit.id):
        advice.append(f"The revert waits on {loop.branch}, as it cannot be merged: {objection}")
    if _base_has(branch, landing):
        alone = loop.command("apply", "--only", landing.iteration)
        advice.append(f"{branch.base} still has the change. Merge the revert with {alone}.")
    return replace(record, detail="\n".join(notes)), advice


def _base_has(branch: Branch, landing: Iteration) -> bool:
    assert landing.commit and landing.baseline
    base = branch.base_tip()
    tree, conflicts = branch.repo.undo(base, landing.commit, landing.baseline)
    return not conflicts and tree != branch.repo.tree(base)


def _message(branch: Branch, landing: Iteration, why: str) -> str:
    """As `git revert` writes it. Only the first line of `why` is Automaton's own words."""
    assert landing.commit
    subject = branch.repo.ask("log", "-1", "--no-show-signature", "--format=%s", landing.commit)
    cause = one_line(why.partition("\n")[0], 400).removesuffix(":").removesuffix(".")
    return (
        f'Revert "{subject}"\n\nThis reverts commit {landing.commit}.\n\n'
        f"{textwrap.fill(cause, 72)}.\n\n"
        f"Automaton-Loop: {branch.loop.name}\nAutomaton-Rollback: {landing.iteration}\n"
    )


def drop(context: Context, number: int, why: str) -> Iteration:
    """Reject a held iteration, or revert a landed one. The caller holds the tick's lock."""
    loop, record = context.loop, find_iteration(context.loop, number)
    why = one_line(redact(why), 200)
    detail = f"Dropped by the user: {why}" if why else "Dropped by the user."
    if record.outcome == "landed":
        dropped = roll_back(context, number, detail, is_harm=False)
    elif record.commit and (record.outcome == "held" or record.reason == "conflict"):
        mark_redone(loop, record)
        rejected = replace(record, outcome="rejected", reason="dropped", detail=detail)
        dropped = journal.finish(loop, context.definition, rejected)
    else:
        raise AutomatonError(
            f"Iteration {number} has nothing to drop: its outcome is {record.outcome}.",
            f"Choose one that is held or has landed, from {loop.command('log')}.",
        )
    patch = context.repo.patch(record.baseline or "", record.commit or "")
    refuse(loop, patch, record, f"was dropped by the user in iteration {number}")
    change = one_line(subject(record), 72)
    add_lesson(loop, f'The user dropped "{change}". Do not try it again in any form. {why}')
    return dropped
