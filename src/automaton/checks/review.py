"""What has passed every test, and still waits for a person. Pure."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.workspaces.context import Context

_TOO_GOOD = 0.3


def inconclusive(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if not found.undecided:
        return found.passes()
    unclear = " and ".join(found.undecided)
    return found.holds("inconclusive", f"Noise left the result of {unclear} open.")


def too_good(context: Context, brief: Brief, found: Evidence) -> Ruling:
    definition = context.definition
    unwatched = definition.land.mode == "merge" and not definition.holdout.command
    gain = found.comparison.gain if found.comparison else None
    noisy_gain = found.trend == "better" and not definition.metric.is_exact
    if unwatched and noisy_gain and (gain or 0) > _TOO_GOOD:
        detail = "With land.mode merge, a noisy gain above 30% needs a holdout or your review."
        return found.holds("suspicious", detail)
    return found.passes()


def unhelpful(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if found.needs_gain(brief.purpose) and found.trend != "better":
        return found.holds("review", "It passes the gates, but nothing shows that it helps.")
    return found.passes()


def wanted(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if context.definition.land.mode == "review":
        return found.holds("review", "It passed, and land.mode is review.")
    return found.passes()
