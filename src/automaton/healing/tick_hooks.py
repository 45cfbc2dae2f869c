"""What a tick does around its iteration: watch what landed, take back harm, call the healer."""

from msgspec.structs import replace

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.healing.watch import keep_watch
from automaton.queue import journal
from automaton.queue.rollback import Postponed
from automaton.store.records import Ended, Iteration, Verdict
from automaton.store.state import load_state
from automaton.workspaces.context import Context

_GOES_ON = "The next tick goes on with the watch before anything else lands."


def before_iteration(context: Context, run: str | None) -> Iteration | None:
    """Finish what an earlier tick left. With a result, this tick ends without an iteration."""
    ending = _watch(context)
    if not isinstance(ending, Verdict):
        return ending
    if ending.outcome == "failed":
        return journal.turn_away(context.loop, context.definition, ending, run=run)
    return Iteration(outcome=ending.outcome, reason=ending.reason, detail=ending.detail)


def after_iteration(context: Context, record: Iteration) -> Iteration:
    """The iteration's record as it stands after the watch."""
    if record.outcome in ("skipped", "interrupted"):
        return record
    ending = _watch(context)
    if isinstance(ending, Verdict):
        return replace(record, warnings=[*record.warnings, ending.detail or _GOES_ON])
    if ending and ending.iteration == record.iteration:
        record = ending
    every = context.definition.healer.every
    if every and record.iteration and record.iteration % every == 0:
        from automaton.healing.healer import look_in_passing

        look_in_passing(context, record)
    return record


def _watch(context: Context) -> Iteration | Verdict | None:
    """A rollback, or what kept the watch from its end, or None if all is well."""
    try:
        return keep_watch(context)
    except (Interrupted, OutOfTime):
        return Verdict("interrupted", detail=f"The watch was stopped. {_GOES_ON}")
    except Postponed as error:
        return Verdict("skipped", "checked-out", str(error))
    except Ended as ended:
        return ended.verdict
    except AutomatonError as error:
        if load_state(context.loop).status == "halted":
            return Verdict("skipped", "halted", str(error))
        return Verdict("failed", "setup", str(error))
