"""Running the gates, and holding each test to what it did on the baseline."""

from collections import Counter
from collections.abc import Container
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from automaton.languages.protocol import STATUSES, Case, CaseStatus
from automaton.loops.definition import Definition, Gate
from automaton.measure.gates.stopping import may_have_stopped
from automaton.measure.gates.witnessing import Witness
from automaton.store.records import Tests
from automaton.system.text import listing, plain
from automaton.workspaces.context import Log
from automaton.workspaces.shell import Shell


class GateReport(Struct, frozen=True):
    """Names can repeat, so they are counted. Each starts with the number of its gate."""

    passed: dict[str, int] = {}
    skipped: int = 0
    failed: dict[str, int] = {}
    """Tests that failed under a gate which still exited 0."""
    failing: dict[str, int] = {}
    """Tests that made their gate fail, and were put up with."""
    meddling: list[str] = []
    """What was done to the runner and the tests. What the baseline does is the project's way."""

    def passed_in(self, gate: int) -> Counter[str]:
        return Counter({name: n for name, n in self.passed.items() if name.startswith(f"{gate} ")})

    @property
    def tests(self) -> Tests | None:
        total = sum(self.passed.values())
        return Tests(total, self.skipped) if total or self.skipped else None


class GateRun(Struct, frozen=True):
    report: GateReport = GateReport()
    """After a gate that did not exit 0: what a repair of that commit has to live up to."""
    failure: str | None = None
    blamed: list[str] = []
    """The tests that caused the failure, or the gate if it names none. Chance may be at work."""
    renamed: list[str] = []
    """The tests that caused it by passing with other parameters than before."""


class Leeway(Struct, frozen=True):
    """What a run puts up with, beyond the tests that failed before."""

    failing: Container[str] | None = ()
    """None stands for any test."""
    renamed: Container[str] = ()
    may_lose: bool = False
    """Whether tests may be gone or skipped."""
    may_stop: bool = False
    """Whether the first test that fails may end the run, where none failed before."""


_NONE = Leeway()
ANY_TEST = Leeway(failing=None)


class _Seen(NamedTuple):
    cases: list[Case]
    meddling: list[str]
    failure: str | None = None
    code: int | None = 0
    """None if it ran out of time."""
    is_whole: bool = False
    """Whether a gate that failed has still done all its work, and changed no file."""


def run_gates(
    definition: Definition,
    log: Log,
    shell: Shell,
    before: GateReport | None = None,
    only: int | None = None,
    leeway: Leeway = _NONE,
) -> GateRun:
    """Every gate has to pass, and so has each test that passed `before`.

    Nothing may have run in `shell` yet. `only` is the number of the one gate to run.
    """
    cases: list[Case] = []
    meddling: list[str] = []
    failing: Counter[str] = Counter()
    before = before or GateReport()
    hurry = leeway.may_stop and not (before.failing or before.failed)
    for number, gate in enumerate(definition.all_gates):
        if only not in (None, number):
            continue
        seen = _run(log, shell, gate, number, first=number == 0, hurry=hurry)
        if seen.code != 0:
            failed = _count(seen.cases, "failed")
            new = failed - Counter(before.failing)
            blamed = [
                name for name in new if leeway.failing is not None and name not in leeway.failing
            ]
            if blamed or not _stand_apart(seen):
                owed = _report(cases + _owed(seen.cases), meddling + seen.meddling)
                blamed = blamed or [*failed] or [f"{number} `{gate.command}`"]
                return GateRun(owed, seen.failure, [] if seen.code is None else blamed)
            failing += failed
        elif seen.failure:
            return GateRun(failure=seen.failure)
        kept = [case for case in seen.cases if seen.code == 0 or case.status != "failed"]
        if before != GateReport():
            objection = _misconduct(gate, number, _Seen(kept, seen.meddling), before)
            if objection := objection or _loss(
                log, shell, gate, number, seen.cases, _due(before, number) - failing, leeway
            ):
                return objection
        cases += kept
        meddling += seen.meddling
    return GateRun(replace(_report(cases, meddling), failing=dict(failing)))


def _stand_apart(seen: _Seen) -> bool:
    """Whether a gate has failed only for the tests that it names, and has still done all else."""
    passed, _, failed = (_count(seen.cases, status).total() for status in STATUSES)
    # Codes from 124 up are those of the shell and of signals.
    return seen.is_whole and 0 < (seen.code or 0) < 124 and 0 < failed <= passed


def _due(before: GateReport, number: int) -> Counter[str]:
    """The tests that have to report. One that fails must not be made to vanish either."""
    own = {name: n for name, n in before.failing.items() if name.startswith(f"{number} ")}
    return before.passed_in(number) + Counter(own)


def family(name: str) -> str:
    """A test's name without its parameters."""
    return name.partition("[")[0]


def _run(
    log: Log, shell: Shell, gate: Gate, number: int, first: bool = False, hurry: bool = False
) -> _Seen:
    log.running("Running the gate", gate.command)
    witness = Witness.post(shell, gate, first, hurry)
    result = shell.run(
        gate.command, timeout=gate.timeout_seconds, env=witness.variables, served=True
    )
    log.command("gates.log", gate.command, result)
    changed, untracked = shell.workspace.departures()
    try:
        found, meddling = witness.testimony(result, untracked)
    except ValueError as error:
        if result.ok:
            return _Seen([], [], f"The report of `{gate.command}` {error}.")
        found, meddling = [], []
    cases = [case._replace(name=f"{number} {case.name}") for case in found]
    if not result.ok:
        return _Seen(
            cases,
            meddling,
            f"The gate `{gate.command}` {result.explain()}",
            None if result.timed_out else result.code,
            not (changed or may_have_stopped(gate.command, plain(f"{result.out}\n{result.err}"))),
        )
    if changed:
        return _Seen(cases, meddling, f"The gate `{gate.command}` changed {listing(changed)}.")
    return _Seen(cases, meddling)


def _owed(cases: list[Case]) -> list[Case]:
    # A file that cannot be loaded is reported as a test, which a repair makes vanish.
    tests = (case for case in cases if case.status != "failed" or "::" in case.name)
    return [case._replace(status="passed") if case.status == "failed" else case for case in tests]


def _report(cases: list[Case], meddling: list[str]) -> GateReport:
    passed, skipped, failed = (_count(cases, status) for status in STATUSES)
    return GateReport(dict(passed), skipped.total(), dict(failed), meddling=sorted(set(meddling)))


def _count(cases: list[Case], status: CaseStatus) -> Counter[str]:
    return Counter(case.name for case in cases if case.status == status)


def _names(tests: Counter[str]) -> str:
    return listing([key.partition(" ")[2] + f" ({n} times)" * (n > 1) for key, n in tests.items()])


def _misconduct(gate: Gate, number: int, seen: _Seen, before: GateReport) -> GateRun | None:
    if new := sorted(set(seen.meddling) - set(before.meddling)):
        return GateRun(failure=f"During `{gate.command}` the change {listing(new)}.")
    failed = _count(seen.cases, "failed")
    if any(name.startswith(f"{number} ") for name in before.failed):
        # The gate puts up with failures, as `pytest || true` does. Only what passed has to hold.
        failed &= before.passed_in(number) - _count(seen.cases, "passed")
    words = f"`{gate.command}` exited 0, but tests failed: {_names(failed)}."
    return GateRun(failure=words, blamed=[*failed]) if failed else None


def _loss(
    log: Log,
    shell: Shell,
    gate: Gate,
    number: int,
    cases: list[Case],
    due: Counter[str],
    leeway: Leeway,
) -> GateRun | None:
    """Tests are not lost if they only have new names on every run, as with a random parameter."""

    def counted(tests: Counter[str]) -> Counter[str]:
        return Counter(family(n) if family(n) in leeway.renamed else n for n in tests.elements())

    passed, due = counted(_count(cases, "passed")), counted(due)
    if leeway.may_lose or not (lost := due - passed):
        return None
    if skipped := lost & counted(_count(cases, "skipped")):
        return GateRun(failure=f"Tests that have to pass are now skipped: {_names(skipped)}.")
    failure, new = f"Tests that have to pass did not report: {_names(lost)}.", passed - due
    if not Counter(map(family, lost.elements())) - Counter(map(family, new.elements())):
        return GateRun(failure=failure, renamed=sorted({*map(family, lost)}))
    if new.total() >= lost.total():
        again = _run(log, shell, gate, number)
        fails_anew = _count(again.cases, "failed") - _count(cases, "failed")
        if again.failure and (fails_anew or not _stand_apart(again)):
            return GateRun(failure=again.failure, blamed=[*fails_anew])
        if (new - _count(again.cases, "passed")).total() >= lost.total():
            return None
    return GateRun(failure=failure)
