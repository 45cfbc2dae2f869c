"""A tick, top to bottom."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from msgspec.structs import asdict, replace

from automaton import paths
from automaton.agents.calls.calling import require_agent
from automaton.checks.baseline.establishing import establish
from automaton.checks.baseline.isolation_check import check_isolation
from automaton.checks.check import Brief
from automaton.checks.sealing.rules import Seals
from automaton.errors import AutomatonError, Interrupted, OutOfTime
from automaton.forges.delivery import deliver, listen
from automaton.healing.tick_hooks import after_iteration, before_iteration
from automaton.iteration.admission import LOCKED, enter, plan_next
from automaton.iteration.candidate import Proposal, propose, vet
from automaton.iteration.remeasure import remeasure
from automaton.iteration.work import begin_work, choose_task, require_room
from automaton.loops.definition import Definition
from automaton.loops.due import Trigger
from automaton.loops.leasing import leased
from automaton.loops.loop_json import load_definition
from automaton.queue import journal
from automaton.queue.candidate_refs import flatten_old_refs
from automaton.queue.gating import keep_up, merge_if_asked
from automaton.queue.landing import conclude
from automaton.queue.stale_locks import clear_own_locks, shared_locks
from automaton.queue.unmerged import is_full
from automaton.store.loop import Loop
from automaton.store.records import Ended, Iteration, Skip, Verdict
from automaton.store.refusals import REFUSALS
from automaton.store.shared.sharing import Leased
from automaton.store.state import JOURNAL, load_state
from automaton.store.tasks import next_task
from automaton.store.views import restore, write_views
from automaton.store.waits import note_wait
from automaton.system.files import Busy
from automaton.system.scope import Scope, awake
from automaton.system.text import duration
from automaton.workspaces.context import Context, Say

_REPACK_EVERY = 100


def tick(loop: Loop, trigger: Trigger = "manual", say: Say = lambda _: None) -> Iteration:
    with ExitStack() as stack:
        try:
            scope = stack.enter_context(holding(loop, trigger=trigger))
        except Busy as busy:
            return replace(LOCKED, detail=str(busy)) if isinstance(busy, Leased) else LOCKED
        except Ended as ended:
            return Iteration(**asdict(ended.verdict))
        return step(loop, scope, trigger, say)


@contextmanager
def holding(loop: Loop, wait: float = 0, trigger: Trigger | None = None) -> Iterator[Scope]:
    """Be the only one at work on the loop, with whatever a killed tick left cleared up."""
    with ExitStack() as stack:
        for manager in (loop.locked(wait), loop.at_work(), awake()):
            stack.enter_context(manager)
        scope = stack.enter_context(Scope(loop.private).active())
        write_views(loop)
        clear_own_locks(loop, scope)
        stack.enter_context(leased(loop, load_definition(loop), trigger))
        journal.recover(loop, load_definition(loop))
        with suppress(AutomatonError):
            flatten_old_refs(loop)
        try:
            yield scope
        finally:
            with suppress(AutomatonError, OSError):
                restore(loop)


def step(loop: Loop, scope: Scope, trigger: Trigger, say: Say, run: str | None = None) -> Iteration:
    """All of a tick but its lock, so that a run can hold that across its iterations."""
    restore(loop)
    definition = load_definition(loop)
    context = enter(loop, definition, trigger, scope, say)
    if isinstance(context, Iteration):
        result = context
    else:
        listen(loop, definition, scope, say)
        result = before_iteration(context, run) or after_iteration(
            context, iterate(context, run, trigger)
        )
        if trigger == "scheduled" and loop.project == paths.installation():
            from automaton.install.self_made import release_in_passing

            release_in_passing(context)
    is_idle = result.reason == "nothing-to-do"
    note_wait(loop, result, is_idle and is_full(loop, definition), time.time())
    plan_next(loop, definition, time.time())
    deliver(loop, definition, scope, say)
    return result


def iterate(context: Context, run: str | None = None, trigger: Trigger = "manual") -> Iteration:
    """Try one change, and record whatever comes of it."""
    loop, definition = context.loop, context.definition
    seconds = definition.limits.iteration_seconds
    try:
        with context.scope.limited(seconds):
            if not (record := remeasure(context)):
                brief = _brief(context, run, trigger)
                context = context.logging_to(loop.logs(brief.iteration))
                if _wants_search(loop, definition, brief):
                    from automaton.search.tournament import compete

                    best = compete(context, brief)
                else:
                    best = vet(context, brief, propose(context, brief))
                record = _outcome(context, brief, best)
            return journal.finish(loop, definition, record, context.repo)
    except Ended as ended:
        verdict = ended.verdict
    except (AutomatonError, OSError) as error:
        verdict = Verdict("failed", "setup", str(AutomatonError.of(error)))
    except OutOfTime:
        detail = f"The iteration used up its {duration(seconds)} (limits.iteration_seconds)."
        verdict = Verdict("failed", "timeout", detail)
    except Interrupted:
        verdict = Verdict("interrupted", detail="It was stopped.")
    return journal.turn_away(loop, definition, verdict, run=run)


def _brief(context: Context, run: str | None, trigger: Trigger) -> Brief:
    """All that comes before any money is spent. The iteration has its number after this."""
    loop, definition = context.loop, context.definition
    most, numbers = definition.limits.iterations, loop.store.read(JOURNAL)
    if most is not None and numbers.last_iteration - numbers.unspent >= most:
        raise Skip("budget", f"The loop has had its {most} iterations (limits.iterations).")
    context.log.warn(*shared_locks(context.repo.project.git_dir, context.scope))
    # If it is damaged, that has to show before an agent is paid.
    loop.store.read(REFUSALS)
    commit, fault = keep_up(context)
    if not fault:
        merge_if_asked(context, commit)
    is_amending = (first := next_task(loop)) and first.amends
    if trigger != "manual" and not is_amending and is_full(loop, definition):
        raise Skip(
            "nothing-to-do",
            f"{definition.limits.waiting} changes wait (limits.waiting). "
            f"Take them with {loop.command('apply')}.",
        )
    task = choose_task(context, commit, run)
    require_agent(context.loop, context.definition)
    baseline = establish(context, commit, may_be_broken=task is not None)
    own_check = [task.check] if task and task.check else []
    seals = Seals.of(definition, context.repo, commit, *own_check)
    if not baseline.broken:
        if not task:
            require_room(context, baseline)
        context.log.warn(*check_isolation(context, baseline, seals))
    number = begin_work(context, commit, task, run)
    if number % _REPACK_EVERY == 0:
        context.repo.repack()
    return Brief(number, baseline, seals, task)


def _wants_search(loop: Loop, definition: Definition, brief: Brief) -> bool:
    """A loop that has stalled builds on its near misses, which is a search too."""
    is_stuck = not brief.task and load_state(loop).stall >= definition.limits.stall
    is_asked = definition.candidates > 1 or definition.strategy == "planned"
    return bool(is_stuck or is_asked or definition.families or definition.cluster.address)


def _outcome(context: Context, brief: Brief, best: Proposal) -> Iteration:
    candidate = best.record()
    record = journal.conclusion(context.loop, candidate.verdict, candidate)
    if not (best.is_standing and best.evidence):
        return record
    return conclude(
        context, replace(record, detail=None), brief.baseline, best.evidence, best.verdict
    )
