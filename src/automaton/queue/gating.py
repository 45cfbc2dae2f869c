"""Running the gates on a combination of changes that nobody has judged, and finding a culprit."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field

from automaton.checks.baseline.establishing import known_baseline
from automaton.checks.baseline.surveying import known_survey, survey
from automaton.checks.steadiness import FLAKY_RUNS
from automaton.loops.trust import require_approval
from automaton.measure.gates.running import GateRun
from automaton.measure.measuring_lock import making_noise
from automaton.queue.branch import Branch
from automaton.queue.entries import is_own, read_queue
from automaton.queue.obstacles import files_in_the_way
from automaton.queue.rebuilding import follow_base
from automaton.queue.replaying import Line, replay
from automaton.store.doubts import DOUBTS, note_flaky
from automaton.store.state import POSITION, load_state
from automaton.store.waits import RED_BASE
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT

_WHOLE = ""
"""Among the names of failed tests, it stands for a failure that cannot be put up with."""


@dataclass(frozen=True)
class Fault:
    index: int
    """How many of the line's changes it takes to fail. With none, the base fails by itself."""
    words: str


@dataclass
class Gatekeeper:
    """Remembers what failed, which no cache does: the cause may be gone by the next tick."""

    context: Context
    slot: str = BASELINE_SLOT
    has_landed: bool = False
    """Whether the commits hold only the base and what has landed."""
    _runs: dict[str, GateRun] = field(default_factory=dict)

    def first_fault(self, commits: list[str]) -> Fault | None:
        """`commits` are a base and what stands on it. None if the last is as good as the base.

        It is found by bisection. A test that fails on the base is held against no change.
        """
        base, tip, last = commits[0], commits[-1], len(commits) - 1
        wrong = self._failures(tip) if last else set()
        while wrong:
            index = 0
            if not (self._base_is_likely(wrong) and self._shows(base, wrong)):
                index = bisect_left(commits, True, 0, last, key=lambda at: self._shows(at, wrong))
            if index == 0 and _WHOLE not in self._failures(base):
                wrong -= self._failures(base)
            elif index < last or self._repeats(tip, wrong):
                return Fault(index, self._words(commits[index], wrong))
            else:
                # A gate that broke off by chance may have hidden tests that fail for good.
                wrong = self._failures(tip) if _WHOLE in wrong else set()
        return None

    def sift(self, line_without: Callable[[dict[str, str]], Line]) -> tuple[Line, Fault | None]:
        """Leave out each culprit in turn. A fault remains if it is the base's or a person's."""
        context, left_out = self.context, dict[str, str]()
        while fault := self.first_fault((line := line_without(left_out)).commits):
            entry = line.kept[fault.index - 1][0]
            if not fault.index or not is_own(context.repo, context.loop, entry):
                break
            left_out[entry.commit] = f"fails. {fault.words}".removesuffix(".")
        return line, fault

    def _base_is_likely(self, wrong: set[str]) -> bool:
        loop = self.context.loop
        return (
            wrong <= {*loop.store.read(DOUBTS).failing} or load_state(loop).waiting_for == RED_BASE
        )

    def _shows(self, commit: str, wrong: set[str]) -> bool:
        return bool(self._failures(commit) & {*wrong, _WHOLE})

    def _repeats(self, commit: str, wrong: set[str]) -> bool:
        """A failure that only the tip has shown may be chance."""
        first = self._runs[commit]
        again = self._failures(commit, anew=True)
        if not (second := self._runs[commit]).failure:
            note_flaky(
                self.context.loop, {*first.blamed, *first.report.failing} - {*second.report.failing}
            )
        return bool(again & {*wrong, _WHOLE})

    def _failures(self, commit: str, anew: bool = False) -> set[str]:
        """A flaky test counts only if it fails in every one of its runs."""
        if anew or commit not in self._runs:
            doubts = self.context.loop.store.read(DOUBTS)
            flaky = doubts.flaky.keys() - {*doubts.failing}
            for attempt in range(FLAKY_RUNS):
                run = self._runs[commit] = self._run(commit, anew or attempt > 0)
                if flaky.isdisjoint([*run.blamed, *run.report.failing]):
                    break
        run = self._runs[commit]
        return {_WHOLE} if run.failure else {*run.report.failing}

    def _run(self, commit: str, anew: bool) -> GateRun:
        context = self.context
        if not context.definition.all_gates:
            return GateRun()
        if not anew and (report := known_survey(context, commit)):
            return GateRun(report)
        require_approval(context.loop, context.definition)
        context.log.say(f"Checking the changes that wait, up to {commit[:12]}")
        with making_noise(context):
            return survey(context, commit, self.slot, self.has_landed)

    def _words(self, commit: str, wrong: set[str]) -> str:
        run = self._runs[commit]
        names = [name.partition(" ")[2] for name in run.report.failing if name in wrong]
        return run.failure or f"These tests fail: {listing(names)}."


def keep_up(context: Context) -> tuple[str, Fault | None]:
    """Follow the base, and turn away each change that fails there. Returns the branch's tip."""
    loop, repo, branch = context.loop, context.repo, Branch.of(context)
    tip, base = follow_base(branch), loop.store.read(POSITION).followed or ""
    if tip == base or ((known := known_baseline(context, tip)) and not known.gates.failing):
        return tip, None
    entries = read_queue(repo, loop, branch.base, tip, base)
    keeper = Gatekeeper(context, has_landed=True)
    line, fault = keeper.sift(lambda out: replay(repo, base, entries, out, sign=False))
    if not line.unfit:
        return tip, fault
    follow_base(branch, {entry.commit: why for entry, why in line.unfit})
    return keep_up(context)


def merge_if_asked(context: Context, commit: str) -> str | None:
    """Under `land.mode: merge`, put the branch's tip on the base. Returns any objection."""
    if context.definition.land.mode != "merge" or context.loop.scratch:
        return None
    if (base := context.loop.store.read(POSITION).followed or "") == commit:
        return None
    if fault := Gatekeeper(context).first_fault([base, commit]):
        return fault.words
    branch = Branch.of(context)
    if not (objection := branch.advance_base(base, commit)):
        return None
    return str(files_in_the_way(branch, base, commit, objection) or objection)
