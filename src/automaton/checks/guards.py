"""Metrics that must not get worse."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.errors import CommandFailed
from automaton.loops.definition import Guard
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.comparing import Measured, compare
from automaton.measure.metric import measure_baseline
from automaton.measure.pairing import BadBaseline
from automaton.measure.sequential import Rule
from automaton.store.state import POSITION
from automaton.store.wording import describe_metric
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT


def try_guards(context: Context, commit: str) -> None:
    """Raises `CommandFailed` unless each gives a number."""
    for guard in context.definition.guards:
        measure_baseline(context, fresh(context, BASELINE_SLOT, commit), guard)


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    undecided = list(found.undecided)
    for number, guard in enumerate(context.definition.guards, 1):
        name = guard.name or f"`{guard.command}`"
        apart = context.logging_to(context.log.folder / f"guard-{number}")
        try:
            reference, measured = _measure(apart, guard, name, brief.baseline.commit, found)
        except CommandFailed as failure:
            return found.rejects("guard", str(failure))
        if measured and (measured.finding.trend == "worse" or measured.clocks == "slower"):
            waits = ", but it waits longer" if measured.clocks == "slower" else ""
            return found.rejects(
                "guard",
                f"The guard {name} went from {describe_metric(measured.finding.comparison)} since "
                f"{reference[:12]}{waits}; its tolerance is {guard.tolerance * 100:g}%.",
            )
        if measured and measured.finding.trend == "open":
            undecided.append(f"the guard {name}")
    return found.passes(undecided=undecided)


def _measure(
    context: Context, guard: Guard, name: str, baseline: str, found: Evidence
) -> tuple[str, Measured | None]:
    """Against the loop's first baseline, so that many small losses cannot add up."""
    origin = context.loop.store.read(POSITION).origin or baseline
    rule = Rule.of(guard, guard.tolerance, found.again)
    # A guard that was added later may not work on the first baseline, or on a broken one.
    for reference in dict.fromkeys((origin, baseline)):
        try:
            return reference, compare(context, guard, reference, found.commit, rule)
        except BadBaseline:
            context.log.warn(f"The guard {name} gives no number on {reference[:12]}.")
    return baseline, None
