"""Candidates that gained but came second: paid for, so tried again on top of the winner."""

from msgspec import Struct

from automaton.checks.check import Brief
from automaton.iteration.candidate import Proposal, commit_tree
from automaton.search.ranking import comparison_of, lost_to_another, merit
from automaton.store.database import Document
from automaton.store.log import history
from automaton.store.loop import Loop
from automaton.store.records import Candidate
from automaton.system.text import counted
from automaton.workspaces.context import Context

_MOST_TRIES = 2


class _Waiting(Struct):
    iteration: int = 0
    candidates: list[Candidate] = []
    tries: int = 0
    """An iteration that is killed or runs out of time leaves them waiting, but not for ever."""


_WAITING = Document("record/runners-up", _Waiting)


def remember(context: Context, brief: Brief, others: list[Proposal]) -> None:
    """Once a task is done, another way of doing it is of no use."""
    metric = context.definition.metric

    def gained(other: Proposal) -> bool:
        gains = merit(comparison_of(other), metric.sign) > metric.least_gain
        return other.is_standing or (gains and lost_to_another(other.record().verdict))

    if not brief.task and (worthy := [other.record() for other in others if gained(other)]):
        context.loop.store.write(_WAITING, _Waiting(brief.iteration, worthy))


def forget(loop: Loop) -> None:
    loop.store.write(_WAITING, _Waiting())


def rebased(context: Context, brief: Brief) -> list[Proposal]:
    """Those that merge with the baseline, as new candidates, numbered after the agents'."""
    loop = context.loop
    if brief.task or not (waiting := loop.store.read(_WAITING)).candidates:
        return []
    outcomes = {entry.iteration: entry.outcome for entry in history(loop, 20)}
    if outcomes.get(waiting.iteration) == "held":
        return []
    waiting.tries += 1
    loop.store.write(_WAITING, waiting)
    due = outcomes.get(waiting.iteration) == "landed" and waiting.tries <= _MOST_TRIES
    field: list[Proposal] = []
    for old in waiting.candidates if due else ():
        if not old.commit or not context.repo.resolve(old.commit):
            continue
        tree, conflicts = context.repo.pick(brief.baseline.commit, old.commit, f"{old.commit}^")
        number = context.definition.candidates + len(field) + 1
        new = Proposal(number=number, summary=old.summary, approach=old.approach)
        if not conflicts and (new := commit_tree(context, brief, new, tree)).commit:
            field.append(new)
    if field:
        context.log.say(
            f"Trying again {counted(len(field), 'change')} of iteration {waiting.iteration}"
        )
    else:
        forget(loop)
    return field
