"""Metrics that must not get worse."""

from automaton.judge.comparing import compare
from automaton.judge.metric import measure_baseline
from automaton.judge.pairing import BadBaseline
from automaton.judge.sequential import Rule
from automaton.judge.station import fresh
from automaton.loops.context import Context
from automaton.loops.definition import Guard
from automaton.loops.records import Rejection
from automaton.loops.state import load_state
from automaton.loops.wording import describe_metric
from automaton.loops.workspaces import BASELINE_SLOT


def try_guards(context: Context, commit: str) -> None:
    """Raises a `Rejection` unless each gives a number."""
    for guard in context.definition.guards:
        measure_baseline(context, fresh(context, BASELINE_SLOT, commit), guard)


def ask_guards(context: Context, baseline: str, candidate: str, again: bool) -> list[str]:
    """The guards that stay undecided. Raises a `Rejection` for one that is broken."""
    undecided = []
    for number, guard in enumerate(context.definition.guards, 1):
        name = guard.name or f"`{guard.command}`"
        apart = context.logging_to(context.logs / f"guard-{number}")
        try:
            holds = _holds(apart, guard, name, baseline, candidate, again)
        except Rejection as rejection:
            raise Rejection("guard", str(rejection)) from None
        if holds is None:
            undecided.append(f"the guard {name}")
    return undecided


def _holds(
    context: Context, guard: Guard, name: str, baseline: str, candidate: str, again: bool
) -> bool | None:
    """Against the loop's first baseline, so that many small losses cannot add up."""
    origin = load_state(context.loop).origin or baseline
    rule = Rule.of(guard, guard.tolerance, again)
    # A guard that was added later may not work on the first baseline, or on a broken one.
    for reference in dict.fromkeys((origin, baseline)):
        try:
            measured = compare(context, guard, reference, candidate, rule)
        except BadBaseline:
            context.warnings.append(f"The guard {name} gives no number on {reference[:12]}.")
            continue
        if measured.finding.trend == "worse" or measured.clocks == "slower":
            waits = ", but it waits longer" if measured.clocks == "slower" else ""
            raise Rejection(
                "guard",
                f"The guard {name} went from {describe_metric(measured.finding.comparison)} since "
                f"{reference[:12]}{waits}; its tolerance is {guard.tolerance * 100:g}%.",
            )
        return None if measured.finding.trend == "open" else True
    return True
