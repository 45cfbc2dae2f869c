"""One iteration, top to bottom."""

from automaton.agents.calling import require_agent
from automaton.engine import journal
from automaton.engine.base_branch import follow_base, refuse_checked_out
from automaton.engine.brief import Brief
from automaton.engine.landing import (
    land_if_earned,
    merge_if_asked,
    seal_evidence,
)
from automaton.engine.remeasure import remeasure
from automaton.engine.stale_locks import refuse_locked_refs
from automaton.engine.tournament import compete
from automaton.engine.upkeep import pack
from automaton.engine.work import choose_task, require_room
from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.judge.baseline import establish
from automaton.judge.duplicates import load_turned_away
from automaton.judge.seals import Seals
from automaton.judge.sight import prove_sight
from automaton.loops.context import Context
from automaton.loops.records import Ended, Iteration, Skip, Verdict
from automaton.loops.scanning import end_scans, scan_ahead
from automaton.loops.state import load_state
from automaton.loops.workspaces import agent_slot
from automaton.system.text import duration


def iterate(context: Context) -> Iteration:
    """Try one change, and record whatever comes of it."""
    loop, seconds = context.loop, context.definition.limits.iteration_seconds
    try:
        with context.scope.limited(seconds):
            return journal.finish(loop, context.definition, _attempt(context))
    except Ended as ended:
        verdict = ended.verdict
    except (AutomatonError, OSError) as error:
        verdict = Verdict("failed", "setup", str(AutomatonError.of(error)))
    except OutOfTime:
        detail = f"The iteration used up its {duration(seconds)} (limits.iteration_seconds)."
        verdict = Verdict("failed", "timeout", detail)
    except Interrupted:
        verdict = Verdict("interrupted", detail="It was stopped.")
    finally:
        end_scans(context)
    return journal.turn_away(loop, context.definition, verdict, run=context.run)


def _attempt(context: Context) -> Iteration:
    if measured_again := remeasure(context):
        return measured_again
    brief = _brief(context)
    pack(context, brief.iteration)
    context = context.logging_to(context.loop.logs(brief.iteration))
    candidate, qualified = compete(context, brief)
    if not qualified or candidate.verdict.outcome not in ("landed", "held"):
        return journal.conclusion(context.loop, candidate.verdict, candidate)
    record = seal_evidence(context, brief, candidate)
    return land_if_earned(context, record, brief.baseline, qualified.gates)


def _brief(context: Context) -> Brief:
    """All that comes before any money is spent. The iteration has its number after this."""
    most = context.definition.limits.iterations
    if most is not None and load_state(context.loop).last_iteration >= most:
        raise Skip("budget", f"The loop has had its {most} iterations (limits.iterations).")
    refuse_checked_out(context)
    refuse_locked_refs(context)
    # If it is damaged, that has to show before an agent is paid.
    load_turned_away(context.loop)
    commit = follow_base(context)
    task = choose_task(context)
    require_agent(context)
    scan_ahead(context, agent_slot(1))
    baseline = establish(context, commit, may_be_broken=task is not None)
    checks = [task.check] if task and task.check else []
    seals = Seals.of(context.definition, context.repo, commit, *checks)
    if not baseline.broken:
        merge_if_asked(context, commit)
        if not task:
            require_room(context, baseline)
        context.warnings.extend(prove_sight(context, baseline, seals))
    draft = journal.begin_work(context, commit, task)
    return Brief(draft.iteration or 0, baseline, seals, task)
