"""Judging a change on the base, without the others that wait before it."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from automaton.checks import guards, metric, same_output
from automaton.checks.baseline.establishing import establish
from automaton.checks.baseline.surveying import known_survey
from automaton.checks.behaviour import replay as behaviour
from automaton.checks.check import Brief, Evidence
from automaton.checks.judge import judge
from automaton.checks.sealing.rules import Seals
from automaton.queue.entries import Entry
from automaton.queue.gating import Gatekeeper
from automaton.queue.replaying import replay
from automaton.store.log import logged
from automaton.store.records import Iteration
from automaton.store.wording import describe_metric
from automaton.workspaces.context import Context

_CHECKS = (same_output.check, behaviour.check, metric.check, guards.check)


class Alone(NamedTuple):
    tip: str
    evidence: Iteration | None
    """The first change's record, with what was found here."""


def judge_alone(context: Context, base: str, entries: list[Entry]) -> Alone | str:
    """The result, or why they cannot stand alone, which completes "It ..."."""
    repo, line = context.repo, replay(context.repo, base, entries)
    if line.unfit or not line.kept:
        return line.unfit[0][1] if line.unfit else "changes nothing by itself"
    if fault := Gatekeeper(context).first_fault([base, line.tip]):
        return f"fails the gates. {fault.words.splitlines()[0]}"
    record, report = logged(context.loop, entries[0].iteration), known_survey(context, line.tip)
    if not record or (line.tip == record.commit and not record.measured_on):
        return Alone(line.tip, record)
    record = replace(record, tests=report.tests if report else None, metric=None, behaviour=None)
    if len(entries) > 1 or record.purpose != "metric":
        return Alone(line.tip, record)
    seals = Seals.of(context.definition, repo, base)
    brief = Brief(record.iteration or 0, establish(context, base), seals, None)
    found = (ruling := judge(context, brief, Evidence(line.tip), _CHECKS)).evidence
    if ruling.decision != "pass":
        return f"is {ruling.reason}. {(ruling.detail or '').splitlines()[0]}"
    message = repo.message(line.tip)
    if found.comparison:
        measured = f"Metric: {describe_metric(found.comparison)}"
        message = re.sub(r"(?m)^Metric: .*$", lambda _: measured, message)
        message = re.sub(r"(?m)^Measured-On: .*\n", "", message)
    tip = repo.commit(repo.tree(line.tip), [base], message, author=entries[0].author).id
    return Alone(tip, replace(record, metric=found.comparison, behaviour=found.behaviour))
