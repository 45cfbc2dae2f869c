"""`--apply N`: the user accepts a held iteration into the queue."""

from msgspec.structs import replace

from automaton.errors import AutomatonError, CommandFailed
from automaton.queue import journal
from automaton.queue.branch import Branch
from automaton.queue.candidate_refs import show
from automaton.queue.entries import commits
from automaton.queue.gating import Gatekeeper, keep_up
from automaton.queue.landing import land
from automaton.queue.rebuilding import follow_base
from automaton.queue.replaying import replay
from automaton.store.log import find_iteration
from automaton.store.records import Ended, Iteration
from automaton.workspaces.context import Context


def accept_held(context: Context, number: int, skip_checks: bool = False) -> Iteration:
    """The caller holds the tick's lock."""
    loop = context.loop
    record = find_iteration(loop, number)
    if record.outcome != "held":
        raise AutomatonError(
            f"Iteration {number} is not held: its outcome is {record.outcome}.",
            f"Merge all that has landed with {loop.command('apply')}.",
        )
    try:
        tip = follow_base(Branch.of(context)) if skip_checks else keep_up(context)[0]
        accepted = replace(record, detail=f"Accepted: {record.reason}.")
        if tip != record.baseline:
            accepted = _moved(context.logging_to(loop.logs(number)), tip, accepted, skip_checks)
        landed = land(context, accepted)
        if landed.outcome != "rejected":
            return journal.finish(loop, context.definition, landed)
        problem = landed.detail
    except (Ended, CommandFailed) as error:
        problem = str(error)
    raise AutomatonError(
        f"Iteration {number} cannot land. {problem}",
        f"It stays held; see it with {loop.command('show', number)}.",
    )


def _moved(context: Context, tip: str, record: Iteration, skip_checks: bool) -> Iteration:
    """The record of a copy of the held commit on `tip`, if that passes the gates."""
    assert record.commit
    repo, loop = context.repo, context.loop
    history = commits(repo, loop, [record.commit, f"^{tip}"])
    line = replay(repo, tip, history[-1:])
    for _, why in line.unfit:
        remedy = f"See it with {loop.command('show', record.iteration)}."
        # A ref must not bring back a commit that the user has removed.
        if all(entry.marks for entry in history):
            show(loop, repo, {f"{loop.candidate_refs}held": record.commit})
            remedy = f"Take it by hand with `git cherry-pick {record.commit[:12]}`."
        raise AutomatonError(f"Iteration {record.iteration} {why}.", remedy)
    if not line.kept:
        raise CommandFailed(f"{loop.branch} has that change already.")
    if not skip_checks and (fault := Gatekeeper(context).first_fault(line.commits)):
        raise CommandFailed(fault.words)
    return replace(record, commit=line.tip, baseline=tip, measured_on=record.baseline)
