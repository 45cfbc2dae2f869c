"""The check that pays a second agent call to look for a difference. Its word counts for nothing."""

from msgspec.structs import replace

from automaton.checks.behaviour.challenge import kept
from automaton.checks.behaviour.challenge.asking import Answer, ask
from automaton.checks.behaviour.challenge.trial import Findings, Trial
from automaton.checks.behaviour.replay import can_generate
from automaton.checks.check import Brief, Evidence, Ruling
from automaton.store.records import Behaviour, sum_costs
from automaton.system.text import counted, one_line
from automaton.workspaces.context import Context

UNCHALLENGED = "unchallenged"


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if not kept.is_wanted(context, brief):
        return found.passes()
    if not can_generate(context):
        return _noting(found, None, ["the challenger is not asked without a sandbox"]).passes()
    # In a tournament, a rival's fall may have left a program that this one has not met.
    if (ruling := kept.check(context, brief, found)).decision == "reject":
        return ruling
    context = context.logging_to(context.log.folder / "challenge")
    trial = Trial(context, brief.baseline.commit, found.commit)
    if not trial.changes:
        return ruling
    answer = ask(context, brief.iteration, found.number, trial)
    found = replace(ruling.evidence, gated=None, cost=sum_costs([found.cost, answer.cost]))
    findings = trial.run(answer.programs)
    if difference := findings.difference:
        kept.keep(context, difference.program)
        return found.rejects("behaviour", difference.describe())
    if why := _no_answer(answer, findings):
        found = _noting(found, None, ["the challenger gave no answer that counts"])
        return found.holds(UNCHALLENGED, f"It passed, but {why}")
    void = counted(len(findings.void), "program")
    unchecked = [f"{void} of the challenger's did not count"] if findings.void else []
    return _noting(found, findings.agreed, unchecked).passes()


def _no_answer(answer: Answer, findings: Findings) -> str | None:
    """Whoever merges unread counts on the challenge, so nothing lands for want of one."""
    if findings.agreed:
        return None
    if answer.trouble:
        return f"the challenger could not be asked. {one_line(answer.trouble, 400)}"
    if findings.void:
        return f"none of the challenger's programs counts. One {findings.void[0]}."
    if answer.found_nothing:
        return None
    return "the challenger left no program, and did not say that it found nothing."


def _noting(found: Evidence, programs: int | None, unchecked: list[str]) -> Evidence:
    known = found.behaviour or Behaviour()
    more = replace(known, challenges=programs, unchecked=[*known.unchecked, *unchecked])
    return replace(found, behaviour=more)
