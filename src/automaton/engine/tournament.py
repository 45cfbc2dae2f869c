"""Finding an iteration's best candidate."""

from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED, propose
from automaton.engine.vetting import admit, measure, settle
from automaton.judge.judging import Qualified
from automaton.loops.context import Context
from automaton.loops.records import Candidate


def compete(context: Context, brief: Brief) -> tuple[Candidate, Qualified | None]:
    """The candidate that speaks for the iteration, with its verdict."""
    candidate = propose(context, brief, 1)
    if candidate.verdict != UNJUDGED:
        return settle(context, brief, candidate, candidate.verdict), None
    candidate, qualified = admit(context, brief, candidate)
    return (measure(context, brief, candidate, qualified) if qualified else candidate), qualified
