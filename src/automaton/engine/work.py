"""Whether there is anything to do, and what."""

from automaton.judge.baseline import Baseline, establish
from automaton.judge.proof import check_before
from automaton.loops.context import Context
from automaton.loops.loop import Loop
from automaton.loops.records import Skip
from automaton.loops.state import editing_state, load_state
from automaton.loops.tally import reached
from automaton.loops.tasks import Task, drop_task, has_foreign_check, next_task


def choose_task(context: Context) -> Task | None:
    """The task to work on, or None to work on the metric. Raises `Skip` if there is neither."""
    loop, definition = context.loop, context.definition
    idle = ["The loop has no metric, and no task that its agent can take."]
    if (next_task(loop) or definition.backlog) and not definition.agent.is_free:
        baseline = context.repo.tip(loop.branch)
        assert baseline
        while task := next_task(loop):
            if task.source == "planner":
                # It was planned on a baseline that passed, so it is no repair of one that fails.
                establish(context, baseline)
            if not (why := _pointless(context, task, baseline)):
                return task
            drop_task(loop, task.id, why)
            idle.append(f"Task {task.id} was dropped. {why}")
            context.warnings.append(idle[-1])
        if definition.backlog:
            from automaton.engine.backlog import refill

            return refill(context, baseline)
    if not definition.metric.command:
        raise Skip("nothing-to-do", "\n".join(idle))
    return None


def _pointless(context: Context, task: Task, baseline: str) -> str | None:
    """Why no work on the task could land, if that can be known before paying for any."""
    if has_foreign_check(context.loop, task):
        return "Its check was not given to this loop with --add-task. Add the task again."
    if task.check and check_before(context, task.check, baseline) is None:
        return "Its check passes before any change: it is done already, or needs a stricter check."
    return None


def require_room(context: Context, baseline: Baseline) -> None:
    """Raise `Skip` if no work on the metric could beat this baseline."""
    metric = context.definition.metric
    if reached(context.definition, baseline.value):
        with editing_state(context.loop) as state:
            if state.status == "running":
                state.status = "done"
        raise Skip("done", "The metric has reached its target.")
    if metric.read == "count" and metric.direction == "lower" and baseline.value == 0:
        raise Skip("nothing-to-do", "The count is already zero.")
    if load_state(context.loop).exhausted == _circumstances(context, baseline):
        raise Skip("nothing-to-do", "The agent has nothing left to try until the code changes.")


def mark_exhausted(context: Context, baseline: Baseline) -> None:
    with editing_state(context.loop) as state:
        state.exhausted = _circumstances(context, baseline)


def _circumstances(context: Context, baseline: Baseline) -> str:
    return f"{baseline.commit} {context.digest}"


def wake(loop: Loop) -> None:
    """The user has given the loop something new, so it stops backing off."""
    with editing_state(loop) as state:
        state.stall, state.due_at, state.exhausted = 0, 0, None
        if state.status == "done":
            state.status = "running"
