"""Trying a definition on the project while its owner is still there to see the result."""

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.judge.baseline import establish
from automaton.judge.calibrating import calibrated
from automaton.judge.seals import Seals
from automaton.judge.sight import prove_sight
from automaton.loops.context import Context
from automaton.loops.records import Failure, Tests


class Rehearsal(Struct, frozen=True, kw_only=True):
    tests: Tests | None = None
    value: float | None = None
    unit: str | None = None
    calibration: list[str] = []
    """How noisy the metric is, what it can prove, and what would help."""
    problem: str | None = None
    """What would make every tick fail."""
    warnings: list[str] = []


def rehearse(context: Context, commit: str) -> Rehearsal:
    """Run the gates and the metric on `commit`. The first tick reuses what this finds."""
    try:
        baseline = establish(context, commit)
        seals = Seals.of(context.definition, context.repo, commit)
        warnings = prove_sight(context, baseline, seals)
        calibration = calibrated(context, commit, baseline.value)
    except (Failure, AutomatonError) as problem:
        return Rehearsal(problem=str(problem))
    # The plan shows the context's warnings too, and a first calibration has put its own there.
    unsaid = [warning for warning in calibration.warnings() if warning not in context.warnings]
    return Rehearsal(
        tests=baseline.gates.tests,
        value=baseline.value,
        unit=calibration.unit,
        calibration=[*calibration.findings(), *calibration.advice()] if calibration.pairs else [],
        warnings=[*warnings, *unsaid],
    )
