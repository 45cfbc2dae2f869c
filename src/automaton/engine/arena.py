"""Where a tournament's candidates are made and judged. This machine is the default."""

import dataclasses
from collections.abc import Sequence
from typing import Protocol

from msgspec.structs import replace

from automaton.engine import vetting
from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED, propose
from automaton.engine.steering import Entry
from automaton.judge.comparing import compare_commits
from automaton.judge.judging import Qualified
from automaton.loops.context import Context
from automaton.loops.records import Candidate, Comparison, Ended, Rejection, Verdict
from automaton.system.threads import side_by_side


class Arena(Protocol):
    """A candidate that is still in the running has the verdict `UNJUDGED`."""

    def propose(self, entries: Sequence[Entry]) -> list[Candidate]:
        """Have the agents work, side by side."""

    def admit(self, candidates: Sequence[Candidate], repair: bool, final: bool) -> list[Candidate]:
        """Seals, hooks and gates. With `final`, each that passes is measured at once."""

    def race(self, candidates: Sequence[Candidate], pairs: int) -> list[Comparison | Verdict]:
        """Each against the baseline, or the verdict on one whose metric does not work."""

    def measure(self, candidate: Candidate) -> Candidate:
        """The final of one that was admitted."""

    def qualified(self, candidate: Candidate) -> Qualified:
        """What the gates showed of one that was admitted."""


def for_candidate(context: Context, number: int) -> Context:
    """Where there are several, each has its own folder of logs and its number on what it says."""
    if context.definition.candidates == 1:
        return context
    return dataclasses.replace(
        context,
        logs=context.logs / f"candidate-{number}",
        say=lambda text: context.say(f"[{number}] {text}"),
    )


def enter(context: Context, brief: Brief, entry: Entry) -> Candidate:
    """One agent's work. What ends it, such as the last of the budget, ends no other's."""
    try:
        candidate = propose(context, brief, entry.number, entry.steering, entry.start)
    except Ended as ended:
        candidate = Candidate(number=entry.number, verdict=ended.verdict)
    return replace(candidate, approach=candidate.approach or entry.family)


class ThisMachine:
    """Agents work at the same time. Judging takes turns, so that no measurement is disturbed."""

    def __init__(self, context: Context, brief: Brief) -> None:
        self.context, self.brief = context, brief
        self._passed: dict[int, Qualified] = {}

    def propose(self, entries: Sequence[Entry]) -> list[Candidate]:
        def work(entry: Entry) -> Candidate:
            return enter(for_candidate(self.context, entry.number), self.brief, entry)

        return side_by_side(work, entries)

    def admit(self, candidates: Sequence[Candidate], repair: bool, final: bool) -> list[Candidate]:
        return [self._admit(candidate, repair, final) for candidate in candidates]

    def _admit(self, candidate: Candidate, repair: bool, final: bool) -> Candidate:
        context = for_candidate(self.context, candidate.number)
        candidate, qualified = vetting.admit(context, self.brief, candidate, repair=repair)
        if not qualified:
            return candidate
        self._passed[candidate.number] = qualified
        if final:
            return vetting.measure(context, self.brief, candidate, qualified)
        return replace(candidate, verdict=UNJUDGED)

    def race(self, candidates: Sequence[Candidate], pairs: int) -> list[Comparison | Verdict]:
        return [self._race(candidate, pairs) for candidate in candidates]

    def _race(self, candidate: Candidate, pairs: int) -> Comparison | Verdict:
        assert candidate.commit
        context = for_candidate(self.context, candidate.number)
        try:
            return compare_commits(context, self.brief.baseline.commit, candidate.commit, pairs)
        except Rejection as rejection:
            return rejection.verdict

    def measure(self, candidate: Candidate) -> Candidate:
        context = for_candidate(self.context, candidate.number)
        return vetting.measure(context, self.brief, candidate, self.qualified(candidate))

    def qualified(self, candidate: Candidate) -> Qualified:
        return self._passed[candidate.number]
