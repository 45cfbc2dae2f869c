"""What a tick does around its iteration: the watch, the search for work, and the healer."""

from msgspec.structs import replace

from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.healing.watch import keep_watch
from automaton.loops.own import is_own
from automaton.queue import journal
from automaton.queue.rollback import Postponed
from automaton.store.records import Ended, Iteration, Verdict
from automaton.store.state import STATE, load_state
from automaton.workspaces.context import Context

_GOES_ON = "The next tick goes on with the watch before anything else lands."


def before_iteration(context: Context, run: str | None) -> Iteration | None:
    """Finish what an earlier tick left. With a result, this tick ends without an iteration."""
    if load_state(context.loop).looked_at:
        _set_looked_at(context, None)
    ending = _watch(context) or _find_work(context, run)
    if not isinstance(ending, Verdict):
        return ending
    if ending.outcome == "failed":
        return journal.turn_away(context.loop, context.definition, ending, run=run)
    return Iteration(outcome=ending.outcome, reason=ending.reason, detail=ending.detail)


def after_iteration(context: Context, record: Iteration) -> Iteration:
    """The iteration's record as it stands after the watch."""
    record = _note_idleness(context, record)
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


def _find_work(context: Context, run: str | None) -> Iteration | Verdict | None:
    """A self-improvement loop's chore, which is the whole tick. A soak only files a task."""
    try:
        if is_own(context.loop):
            from automaton.healing.upkeep.chores import do_a_chore

            if done := do_a_chore(context, run):
                return done
        if context.definition.soak.command:
            from automaton.healing.soak import soak_for_work

            _set_looked_at(context, soak_for_work(context))
    except (Interrupted, OutOfTime):
        return Verdict("interrupted", detail="It was stopped.")
    except Ended as ended:
        return ended.verdict
    except (AutomatonError, OSError) as error:
        return Verdict("failed", "setup", str(AutomatonError.of(error)))
    return None


def _note_idleness(context: Context, record: Iteration) -> Iteration:
    """A tick that found nothing to do says where it looked."""
    if not (is_own(context.loop) or context.definition.soak.command):
        if record.reason == "nothing-to-do":
            _set_looked_at(context, f"the project, and found no work. {record.detail}")
        return record
    places = [load_state(context.loop).looked_at]
    if is_own(context.loop):
        from automaton.healing.upkeep.chores import looked_at

        places.insert(0, looked_at(context))
    words = "; ".join(filter(None, places)) if record.reason == "nothing-to-do" else ""
    _set_looked_at(context, words or None)
    return replace(record, detail=f"{record.detail}\nIt looked at {words}.") if words else record


def _set_looked_at(context: Context, words: str | None) -> None:
    with context.loop.store.editing(STATE) as state:
        state.looked_at = words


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
