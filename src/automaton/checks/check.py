"""What a check is given, and what it answers."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from automaton.checks.sealing.rules import Seals
from automaton.measure.gates.running import GateReport
from automaton.measure.sequential import Trend
from automaton.store.records import Behaviour, Comparison, Cost, Outcome, Purpose, Verdict
from automaton.store.tasks import Task
from automaton.system.secrets import redact
from automaton.system.text import plain
from automaton.workspaces.context import Context
from automaton.workspaces.shell import Shell


class Baseline(Struct):
    commit: str
    gates: GateReport = field(default_factory=GateReport)
    value: float | None = None
    broken: str | None = None
    """Why it fails its gates, which only a task may set out to repair."""


class Brief(Struct, frozen=True):
    """What an iteration sets out to do."""

    iteration: int
    baseline: Baseline
    seals: Seals
    task: Task | None

    @property
    def purpose(self) -> Purpose:
        return self.task.source if self.task else "metric"

    @property
    def task_id(self) -> int | None:
        return self.task.id if self.task else None

    def may_touch(self, path: str) -> bool:
        return self.seals.may_touch(path, self.task is not None)


class Evidence(Struct, frozen=True):
    """A candidate, and what the checks so far have shown of it."""

    commit: str
    message: str = ""
    again: bool = False
    """Whether an earlier measurement of it was inconclusive."""
    gates: GateReport = field(default_factory=GateReport)
    gated: Shell | None = None
    """Its workspace, for as long as nothing but the gates has run there."""
    proven: bool | None = None
    """Whether a check or an added test fails before and passes after; None if none can be asked."""
    trend: Trend | None = None
    comparison: Comparison | None = None
    undecided: list[str] = []
    """The measurements that came to no answer."""
    behaviour: Behaviour | None = None
    suspects: list[tuple[str, int, int]] = []
    """The parts of the baseline, as a path and two lines, whose change was objected to."""
    survived: list[str] = []
    """The fingerprints of the challenger's kept programs that have run on it."""
    number: int = 1
    """The candidate's, for a check that calls an agent."""
    cost: Cost | None = None
    """What such calls have cost, until that is added to the candidate's."""

    def passes(self, **shown: object) -> "Ruling":
        return Ruling("pass", replace(self, **shown))

    def holds(self, reason: str, detail: str) -> "Ruling":
        return Ruling("hold", self, reason, detail)

    def rejects(self, reason: str, detail: str) -> "Ruling":
        return Ruling("reject", self, reason, detail)

    def needs_gain(self, purpose: Purpose) -> bool:
        """Whether only a better metric can land it. Otherwise the metric has to be no worse."""
        return purpose == "metric" or (purpose in ("healer", "planner") and not self.proven)

    def verdict(
        self, outcome: Outcome, reason: str | None = None, detail: str | None = None
    ) -> Verdict:
        words = detail and redact(plain(detail))
        return Verdict(outcome, reason, words, self.comparison, self.gates.tests, self.behaviour)


class Ruling(Struct, frozen=True):
    decision: Literal["pass", "hold", "reject"]
    evidence: Evidence
    reason: str | None = None
    detail: str | None = None

    @property
    def objection(self) -> Verdict | None:
        """None for a pass, since only the queue can say that something has landed."""
        if self.decision == "pass":
            return None
        outcome: Outcome = "held" if self.decision == "hold" else "rejected"
        return self.evidence.verdict(outcome, self.reason, self.detail)


Check = Callable[[Context, Brief, Evidence], Ruling]
