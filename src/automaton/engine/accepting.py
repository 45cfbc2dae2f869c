"""`--apply N`: the user accepts an iteration that was held."""

from pathlib import Path

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.base_branch import follow_base, refuse_checked_out
from automaton.engine.landing import land
from automaton.errors import AutomatonError
from automaton.judge.gates import run_gates
from automaton.judge.station import checkout
from automaton.loops.context import Context
from automaton.loops.log import find_iteration
from automaton.loops.records import Ended, Iteration
from automaton.loops.trust import require_approval
from automaton.system.text import listing


def gate_again(context: Context, commit: str, logs: Path) -> None:
    """Nobody has judged this combination of changes yet."""
    require_approval(context.loop, context.definition)
    run_gates(context.logging_to(logs), checkout(context, commit))


def accept_held(context: Context, number: int) -> Iteration:
    """Land a held iteration on the loop's branch. The caller holds the tick's lock."""
    loop = context.loop
    record = find_iteration(loop, number)
    if record.outcome != "held":
        raise AutomatonError(
            f"Iteration {number} is not held: its outcome is {record.outcome}.",
            f"Merge all that has landed with {loop.command('apply')}.",
        )
    try:
        refuse_checked_out(context)
        tip = follow_base(context)
        accepted = replace(
            record, outcome="landed", reason=None, detail=f"Accepted: {record.reason}."
        )
        landed = land(context, replace(accepted, baseline=tip, commit=_on(context, tip, record)))
    except Ended as ended:
        raise AutomatonError(
            f"Iteration {number} cannot land. {ended}",
            f"It stays held; see it with {loop.command('show', number)}.",
        ) from None
    return journal.finish(loop, context.definition, landed)


def _on(context: Context, tip: str, record: Iteration) -> str:
    """The held commit, or a copy of it on a branch that has moved, if that passes the gates."""
    assert record.commit
    repo, loop = context.repo, context.loop
    if tip == record.baseline:
        return record.commit
    tree, conflicts = repo.merge(tip, record.commit)
    if conflicts:
        raise AutomatonError(
            f"Iteration {record.iteration} conflicts with later work in {listing(conflicts)}.",
            f"Take it by hand with `git cherry-pick {record.commit[:12]}`.",
        )
    commit = repo.commit(tree, [tip], context.repo.message(record.commit)).id
    repo.set_ref(f"{loop.audit_refs}{record.iteration}.on-{tip[:12]}", commit)
    gate_again(context, commit, loop.logs(record.iteration or 0))
    return commit
