"""Whether there is anything to do, and what."""

from automaton.agents import agent_of
from automaton.judge.baseline import Baseline
from automaton.loops.context import Context
from automaton.loops.records import Skip
from automaton.loops.state import editing_state, load_state
from automaton.loops.tally import reached
from automaton.loops.tasks import Task, next_task


def choose_task(context: Context) -> Task | None:
    """The task to work on, or None to work on the metric. Raises `Skip` if there is neither."""
    task = next_task(context.loop)
    if task and not agent_of(context).free:
        return task
    if not context.definition.metric.command:
        raise Skip("nothing-to-do", "The loop has no metric, and no task that its agent can take.")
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
