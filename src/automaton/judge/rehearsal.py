"""Trying a definition on the project while its owner is still there to see the result."""

from msgspec import Struct

from automaton.errors import AutomatonError
from automaton.judge.baseline import establish
from automaton.judge.seals import Seals
from automaton.judge.sight import prove_sight
from automaton.loops.context import Context
from automaton.loops.records import Failure, Tests


class Rehearsal(Struct, frozen=True, kw_only=True):
    tests: Tests | None = None
    value: float | None = None
    problem: str | None = None
    """What would make every tick fail."""
    warnings: list[str] = []


def rehearse(context: Context, commit: str) -> Rehearsal:
    """Run the gates and the metric on `commit`. The first tick reuses what this finds."""
    try:
        baseline = establish(context, commit)
        seals = Seals.of(context.definition, context.repo, commit)
        warnings = prove_sight(context, baseline, seals)
    except (Failure, AutomatonError) as problem:
        return Rehearsal(problem=str(problem))
    return Rehearsal(tests=baseline.gates.tests, value=baseline.value, warnings=warnings)
