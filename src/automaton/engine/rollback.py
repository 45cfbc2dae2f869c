"""Taking a landed change back with a revert commit."""

import textwrap

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.base_branch import base_tip, follow_base, refuse_checked_out
from automaton.engine.landing import merge_if_asked, move_branch
from automaton.errors import AutomatonError
from automaton.judge.duplicates import ban
from automaton.loops import log
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.records import Ended, Iteration, Skip
from automaton.system.repo import Repo
from automaton.system.secrets import redact
from automaton.system.text import listing, one_line, plain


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


def roll_back(context: Context, number: int | None, why: str) -> Iteration:
    """Revert a landing and keep it from landing again. The caller holds the tick's lock."""
    landing = find_landing(context.loop, number)
    try:
        refuse_checked_out(context)
        # The user may have merged the change, and the revert has to fit on top of what they did.
        tip = follow_base(context)
        record = _revert(context, landing, tip, redact(plain(why)).strip())
    except Ended as ended:
        kind = AutomatonError if ended.verdict.reason == "halted" else Postponed
        raise kind(
            f"Iteration {landing.iteration} cannot be rolled back yet. {ended}",
            f"Then run {context.loop.command('rollback', landing.iteration)}.",
        ) from None
    return journal.finish(context.loop, context.definition, record)


def _revert(context: Context, landing: Iteration, tip: str, why: str) -> Iteration:
    assert landing.commit and landing.baseline
    loop, repo = context.loop, context.repo
    tree, conflicts = _without(repo, tip, landing)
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
    if tree == repo.tree(tip):
        return replace(record, detail=f"{why}\n{loop.branch} no longer had the change.")
    commit = repo.commit(tree, [tip], _message(context, landing, why))
    repo.set_ref(f"{loop.audit_refs}{landing.iteration}.revert-{commit.id[:12]}", commit.id)
    notes = [why, f"Reverted by {commit.id[:12]}."]
    if not move_branch(context, tip, commit.id, replace(record, detail="\n".join(notes))):
        raise Skip("locked", f"Somebody else is moving {loop.branch}. Let them finish.")
    if commit.unsigned:
        notes.append(f"The revert is not signed, though commit.gpgsign is set: {commit.unsigned}")
    if objection := merge_if_asked(context, commit.id):
        notes.append(f"The revert waits on {loop.branch}, as git will not merge it: {objection}")
    if _base_has(context, landing):
        notes.append(
            f"{context.base} still has the change. Take the revert with {loop.command('apply')}."
        )
    return replace(record, detail="\n".join(notes))


def _without(repo: Repo, commit: str, landing: Iteration) -> tuple[str, list[str]]:
    """The tree of `commit` with the landing undone, and the paths in conflict.

    Both sides are stand-ins that descend from the landing, so this works after a squash as well.
    """
    assert landing.commit and landing.baseline
    ours, theirs = (
        repo.commit(repo.tree(side), [landing.commit], name, sign=False).id
        for name, side in (("With", commit), ("Without", landing.baseline))
    )
    return repo.merge(ours, theirs)


def _base_has(context: Context, landing: Iteration) -> bool:
    base = base_tip(context)
    tree, conflicts = _without(context.repo, base, landing)
    return not conflicts and tree != context.repo.tree(base)


def _message(context: Context, landing: Iteration, why: str) -> str:
    """As `git revert` writes it. Only the first line of `why` is Automaton's own words."""
    assert landing.commit
    subject = context.repo.ask("log", "-1", "--no-show-signature", "--format=%s", landing.commit)
    cause = one_line(why.partition("\n")[0], 400).removesuffix(":").removesuffix(".")
    return (
        f'Revert "{subject}"\n\nThis reverts commit {landing.commit}.\n\n'
        f"{textwrap.fill(cause, 72)}.\n\n"
        f"Automaton-Loop: {context.loop.name}\nAutomaton-Rollback: {landing.iteration}\n"
    )
