"""Where a tournament's candidates are made and judged. This machine is the default."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from msgspec.structs import replace

from automaton.checks.check import Brief
from automaton.checks.judge import MEASURING, QUALIFYING, reason_for
from automaton.errors import CommandFailed
from automaton.iteration.candidate import Proposal, propose, vet
from automaton.measure.comparing import compare_commits
from automaton.search.steering import Entry
from automaton.store.records import Comparison, Ended, Verdict
from automaton.workspaces.context import Context


class Arena(Protocol):
    """A proposal that is still in the running has no verdict."""

    def propose(self, entries: Sequence[Entry]) -> list[Proposal]:
        """Have the agents work, side by side."""

    def admit(self, candidates: Sequence[Proposal], repair: bool, final: bool) -> list[Proposal]:
        """Seals, hooks and gates. With `final`, each that passes is measured at once."""

    def race(self, candidates: Sequence[Proposal], pairs: int) -> list[Comparison | Verdict]:
        """Each against the baseline, or the verdict on one whose metric does not work."""

    def measure(self, candidate: Proposal) -> Proposal:
        """The final of one that was admitted."""


def for_candidate(context: Context, number: int) -> Context:
    """Where there are several, each has its own folder of logs and its number on what it says."""
    if context.definition.candidates == 1:
        return context
    log = context.log
    return context.logging_to(
        log.folder / f"candidate-{number}", lambda text: log.say(f"[{number}] {text}")
    )


def enter(context: Context, brief: Brief, entry: Entry) -> Proposal:
    """One agent's work. What ends it, such as the last of the budget, ends no other's."""
    try:
        candidate = propose(context, brief, entry.number, entry.steering, entry.start)
    except Ended as ended:
        candidate = Proposal(number=entry.number, verdict=ended.verdict)
    return replace(candidate, approach=candidate.approach or entry.family)


def parked(proposal: Proposal) -> Proposal:
    """The next candidate takes over the workspace in which the gates ran."""
    return replace(proposal, evidence=proposal.evidence and replace(proposal.evidence, gated=None))


class ThisMachine:
    """Agents work at the same time. Judging takes turns, so that no measurement is disturbed."""

    def __init__(self, context: Context, brief: Brief) -> None:
        self.context, self.brief = context, brief

    def propose(self, entries: Sequence[Entry]) -> list[Proposal]:
        def work(entry: Entry) -> Proposal:
            return enter(for_candidate(self.context, entry.number), self.brief, entry)

        return side_by_side(work, entries)

    def admit(self, candidates: Sequence[Proposal], repair: bool, final: bool) -> list[Proposal]:
        checks = [*QUALIFYING, *MEASURING] if final else QUALIFYING
        return [
            parked(vet(for_candidate(self.context, each.number), self.brief, each, checks, repair))
            for each in candidates
        ]

    def race(self, candidates: Sequence[Proposal], pairs: int) -> list[Comparison | Verdict]:
        return [self._race(candidate, pairs) for candidate in candidates]

    def _race(self, candidate: Proposal, pairs: int) -> Comparison | Verdict:
        assert candidate.commit
        context = for_candidate(self.context, candidate.number)
        try:
            return compare_commits(context, self.brief.baseline.commit, candidate.commit, pairs)
        except CommandFailed as failure:
            return Verdict("rejected", reason_for(failure), str(failure))

    def measure(self, candidate: Proposal) -> Proposal:
        context = for_candidate(self.context, candidate.number)
        return vet(context, self.brief, candidate, MEASURING, repair=False)


T = TypeVar("T")


R = TypeVar("R")


def side_by_side(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """A stop ends the processes, and so the threads."""
    if len(items) < 2:
        return [work(item) for item in items]
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))
