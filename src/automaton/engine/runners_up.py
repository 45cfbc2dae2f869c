"""Candidates that gained but came second: paid for, so tried again on top of the winner."""

from pathlib import Path

from msgspec.structs import replace

from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED
from automaton.engine.ranking import has_passed, lost_to_another, merit
from automaton.engine.snapshot import commit_tree
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.log import history
from automaton.loops.loop import Loop
from automaton.loops.records import Candidate
from automaton.system import files
from automaton.system.text import counted

_MOST_TRIES = 2


class _Waiting(store.Stored):
    iteration: int
    candidates: list[Candidate]
    tries: int = 0
    """An iteration that is killed or runs out of time leaves them waiting, but not for ever."""


def _file(loop: Loop) -> Path:
    return loop.folder / "runners-up.json"


def remember(context: Context, brief: Brief, others: list[Candidate]) -> None:
    """Once a task is done, another way of doing it is of no use."""
    metric = context.definition.metric

    def gained(other: Candidate) -> bool:
        gain = merit(other.verdict.metric, metric.sign)
        return has_passed(other) or (lost_to_another(other.verdict) and gain > metric.least_gain)

    if not brief.task and (worthy := list(filter(gained, others))):
        store.write(_file(context.loop), _Waiting(brief.iteration, worthy))


def forget(loop: Loop) -> None:
    files.remove(_file(loop))


def rebased(context: Context, brief: Brief) -> list[Candidate]:
    """Those that merge with the baseline, as new candidates, numbered after the agents'."""
    loop = context.loop
    if brief.task or not (waiting := store.read_cache(_file(loop), _Waiting)):
        return []
    outcomes = {entry.iteration: entry.outcome for entry in history(loop, 20)}
    if outcomes.get(waiting.iteration) == "held":
        return []
    waiting.tries += 1
    store.write(_file(loop), waiting)
    due = outcomes.get(waiting.iteration) == "landed" and waiting.tries <= _MOST_TRIES
    field: list[Candidate] = []
    for old in waiting.candidates if due else ():
        if not old.commit or not context.repo.resolve(old.commit):
            continue
        tree, conflicts = context.repo.merge(brief.baseline.commit, old.commit)
        number = context.definition.candidates + len(field) + 1
        new = replace(old, number=number, verdict=UNJUDGED, commit=None, cost=None)
        if not conflicts and (new := commit_tree(context, brief, new, tree)).commit:
            field.append(new)
    if field:
        context.say(
            f"Trying again {counted(len(field), 'change')} of iteration {waiting.iteration}"
        )
    else:
        forget(loop)
    return field
