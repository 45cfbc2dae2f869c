"""`--drop`: the user does not want a change, however well it was judged."""

from msgspec.structs import replace

from automaton.engine import journal
from automaton.engine.rollback import roll_back
from automaton.errors import AutomatonError
from automaton.judge.duplicates import ban
from automaton.loops.context import Context
from automaton.loops.lessons import add_lesson
from automaton.loops.log import find_iteration
from automaton.loops.records import Iteration
from automaton.loops.state import editing_state, load_state
from automaton.loops.wording import subject
from automaton.system.secrets import redact
from automaton.system.text import one_line


def drop(context: Context, number: int, why: str) -> Iteration:
    """Reject a held iteration, or revert a landed one. The caller holds the tick's lock."""
    loop, record = context.loop, find_iteration(context.loop, number)
    why = one_line(redact(why), 200)
    detail = f"Dropped by the user: {why}" if why else "Dropped by the user."
    if record.outcome == "landed":
        dropped = _revert(context, number, detail)
    elif record.outcome == "held" and record.commit and record.baseline:
        patch = context.repo.patch(record.baseline, record.commit)
        ban(loop, patch, f"was dropped by the user in iteration {number}")
        rejected = replace(record, outcome="rejected", reason="dropped", detail=detail)
        dropped = journal.finish(loop, context.definition, rejected)
    else:
        raise AutomatonError(
            f"Iteration {number} has nothing to drop: its outcome is {record.outcome}.",
            f"Choose one that is held or has landed, from {loop.command('log')}.",
        )
    change = one_line(subject(record), 72)
    add_lesson(loop, f'The user dropped "{change}". Do not try it again in any form. {why}')
    return dropped


def _revert(context: Context, number: int, detail: str) -> Iteration:
    """A matter of taste is no harm done, so it is no step toward the halt for rollbacks."""
    before = load_state(context.loop)
    dropped = roll_back(context, number, detail)
    with editing_state(context.loop) as state:
        state.rollbacks = before.rollbacks
        if state.status == "halted" and before.status != "halted":
            state.status, state.reason = "running", None
    return dropped
