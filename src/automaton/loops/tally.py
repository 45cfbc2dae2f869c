"""What an iteration's outcome means for the loop. Pure."""

from automaton.loops.definition import Definition
from automaton.loops.records import Iteration
from automaton.loops.state import State
from automaton.system.text import counted, one_line

BREAKAGES = ("gate", "sealed", "out-of-scope")


def is_failure(iteration: Iteration) -> bool:
    """Whether it is a step toward a halt. Waiting for approval is not: approval ends it."""
    if iteration.outcome == "failed":
        return iteration.reason != "untrusted"
    return iteration.outcome == "rejected" and iteration.reason in BREAKAGES


def tally(state: State, definition: Definition, iteration: Iteration) -> None:
    if iteration.outcome in ("interrupted", "skipped") or iteration.reason == "untrusted":
        return
    # Sending the same broken change again neither mends the streak nor hides it.
    if is_failure(iteration) or (iteration.reason == "duplicate" and state.failures):
        state.failures += 1
    else:
        state.failures = 0
    state.stall = 0 if iteration.outcome == "landed" else state.stall + 1
    if state.failures >= definition.limits.consecutive_failures:
        state.halt(
            f"{state.failures} iterations in a row went wrong, the last with {iteration.reason}: "
            f"{one_line(iteration.detail or '', 300)}"
        )
    after = iteration.metric.after if iteration.metric else None
    if iteration.outcome == "landed" and state.status == "running" and reached(definition, after):
        state.status = "done"


def tally_rollback(state: State, definition: Definition, iteration: Iteration) -> None:
    state.rollbacks += 1
    if state.status == "done":
        # The target may have gone with it. If not, the next tick finds that out.
        state.status = "running"
    if state.rollbacks >= definition.limits.rollbacks:
        state.halt(
            f"It has had {counted(state.rollbacks, 'rollback')} (limits.rollbacks), the last of "
            f"iteration {iteration.iteration}: {one_line(iteration.detail or '', 300)}"
        )


def reached(definition: Definition, value: float | None) -> bool:
    metric = definition.metric
    if metric.target is None or value is None:
        return False
    return (value - metric.target) * metric.sign >= 0
