"""The judge: a list of checks, cheapest first."""

from collections.abc import Sequence

from msgspec.structs import replace

from automaton.checks import (
    duplicates,
    gates,
    guards,
    holdout,
    hooks,
    measuring_stick,
    metric,
    out_of_sight,
    proof,
    review,
    same_output,
    seals,
    size,
)
from automaton.checks.behaviour import replay
from automaton.checks.behaviour.challenge import challenger, kept
from automaton.checks.check import Brief, Check, Evidence, Ruling
from automaton.checks.standards import findings, foreign, formatting
from automaton.errors import CommandFailed
from automaton.measure.metric import BadMetric
from automaton.workspaces.context import Context

CHECKS: list[Check] = [
    seals.check,
    foreign.check,
    size.check,
    duplicates.check,
    formatting.check,
    hooks.pre_commit,
    hooks.message,
    findings.check,
    gates.check,
    proof.check,
    same_output.check,
    replay.check,
    kept.check,
    metric.check,
    guards.check,
    out_of_sight.check,
    measuring_stick.check,
    holdout.check,
    review.inconclusive,
    review.too_good,
    review.unhelpful,
    challenger.check,
    review.wanted,
]
QUALIFYING = CHECKS[: CHECKS.index(metric.check)]
LAST = CHECKS[CHECKS.index(challenger.check) :]
"""Only for what would otherwise land, as they cost money. In a tournament that is the winner."""
MEASURING = CHECKS[len(QUALIFYING) : -len(LAST)]
FROM_THE_GATES = CHECKS[CHECKS.index(gates.check) :]


def judge(
    context: Context, brief: Brief, found: Evidence, checks: Sequence[Check] = CHECKS
) -> Ruling:
    """The first rejection, else the first hold.

    What is held can be accepted by hand, so it has to pass the later checks too, but for `LAST`.
    """
    held = None
    for index, check in enumerate(checks):
        if held and check in LAST:
            break
        try:
            ruling = check(context, brief, found)
        except CommandFailed as failure:
            return found.rejects(reason_for(failure), str(failure))
        if ruling.decision != "reject" and ruling.evidence.commit != found.commit:
            # A formatter has rewritten it, so the earlier checks have not seen what it is now.
            if not context.repo.changes(brief.baseline.commit, ruling.evidence.commit):
                return ruling
            ruling = judge(context, brief, ruling.evidence, checks[:index])
        if ruling.decision == "reject":
            return ruling
        found, held = ruling.evidence, held or (ruling if ruling.decision == "hold" else None)
    return replace(held, evidence=found) if held else found.passes()


def reason_for(failure: CommandFailed) -> str:
    return "bad-metric" if isinstance(failure, BadMetric) else "gate"
