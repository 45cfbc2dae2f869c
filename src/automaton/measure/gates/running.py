"""Running the gates, and holding each test to what it did on the baseline."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct

from automaton.languages.protocol import STATUSES, Case, CaseStatus
from automaton.loops.definition import Definition, Gate
from automaton.measure.gates.witnessing import Witness
from automaton.store.records import Tests
from automaton.system.text import listing
from automaton.workspaces.context import Log
from automaton.workspaces.shell import Shell


class GateReport(Struct, frozen=True):
    """Names can repeat, so they are counted. Each starts with the number of its gate."""

    passed: dict[str, int] = {}
    skipped: int = 0
    failed: dict[str, int] = {}
    """Tests that failed under a gate which still exited 0."""
    meddling: list[str] = []
    """What was done to the runner and the tests. What the baseline does is the project's way."""

    def passed_in(self, gate: int) -> Counter[str]:
        return Counter({name: n for name, n in self.passed.items() if name.startswith(f"{gate} ")})

    @property
    def tests(self) -> Tests | None:
        total = sum(self.passed.values())
        return Tests(total, self.skipped) if total or self.skipped else None


class GateRun(Struct, frozen=True):
    report: GateReport
    """After a gate that did not exit 0: what a repair of that commit has to live up to."""
    failure: str | None = None


class _Seen(NamedTuple):
    cases: list[Case]
    meddling: list[str]
    failure: str | None = None
    exited_0: bool = True


def run_gates(
    definition: Definition,
    log: Log,
    shell: Shell,
    before: GateReport | None = None,
    only: int | None = None,
) -> GateRun:
    """Every gate has to pass, and so has each test that passed `before`.

    Nothing may have run in `shell` yet. `only` is the number of the one gate to run.
    """
    cases: list[Case] = []
    meddling: list[str] = []
    for number, gate in enumerate(definition.all_gates):
        if only not in (None, number):
            continue
        seen = _run(log, shell, gate, number, first=number == 0)
        if not seen.exited_0:
            return GateRun(
                _report(cases + _owed(seen.cases), meddling + seen.meddling), seen.failure
            )
        failure = seen.failure
        if not failure and before and before != GateReport():
            failure = _misconduct(gate, number, seen, before)
            failure = failure or _loss(log, shell, gate, number, seen.cases, before)
        if failure:
            return GateRun(GateReport(), failure)
        cases += seen.cases
        meddling += seen.meddling
    return GateRun(_report(cases, meddling))


def _run(log: Log, shell: Shell, gate: Gate, number: int, first: bool = False) -> _Seen:
    log.running("Running the gate", gate.command)
    witness = Witness.post(shell, gate, first)
    result = shell.run(gate.command, timeout=gate.timeout_seconds, env=witness.variables)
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
        return _Seen(cases, meddling, f"The gate `{gate.command}` {result.explain()}", False)
    if changed:
        return _Seen(cases, meddling, f"The gate `{gate.command}` changed {listing(changed)}.")
    return _Seen(cases, meddling)


def _owed(cases: list[Case]) -> list[Case]:
    # A file that cannot be loaded is reported as a test, which a repair makes vanish.
    tests = (case for case in cases if case.status != "failed" or "::" in case.name)
    return [case._replace(status="passed") if case.status == "failed" else case for case in tests]


def _report(cases: list[Case], meddling: list[str]) -> GateReport:
    passed, skipped, failed = (_count(cases, status) for status in STATUSES)
    return GateReport(dict(passed), skipped.total(), dict(failed), sorted(set(meddling)))


def _count(cases: list[Case], status: CaseStatus) -> Counter[str]:
    return Counter(case.name for case in cases if case.status == status)


def _names(tests: Counter[str]) -> str:
    return listing([key.partition(" ")[2] + f" ({n} times)" * (n > 1) for key, n in tests.items()])


def _misconduct(gate: Gate, number: int, seen: _Seen, before: GateReport) -> str | None:
    if new := sorted(set(seen.meddling) - set(before.meddling)):
        return f"During `{gate.command}` the change {listing(new)}."
    failed = _count(seen.cases, "failed")
    if any(name.startswith(f"{number} ") for name in before.failed):
        # The gate puts up with failures, as `pytest || true` does. Only what passed has to hold.
        failed &= before.passed_in(number) - _count(seen.cases, "passed")
    return f"`{gate.command}` exited 0, but tests failed: {_names(failed)}." if failed else None


def _loss(
    log: Log, shell: Shell, gate: Gate, number: int, cases: list[Case], before: GateReport
) -> str | None:
    """Tests are not lost if they only have new names on every run, as with a random parameter."""
    if not (lost := before.passed_in(number) - _count(cases, "passed")):
        return None
    if skipped := lost & _count(cases, "skipped"):
        return f"Tests that have to pass are now skipped: {_names(skipped)}."
    renamed = _count(cases, "passed") - Counter(before.passed)
    if renamed.total() >= lost.total():
        again = _run(log, shell, gate, number)
        if again.failure or (renamed - _count(again.cases, "passed")).total() >= lost.total():
            return again.failure
    return f"Tests that have to pass did not report: {_names(lost)}."
