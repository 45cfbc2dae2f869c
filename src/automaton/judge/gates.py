"""Running the gates, and holding each test to what it did on the baseline."""

from collections import Counter

from msgspec import Struct

from automaton.judge.cases import STATUSES, Case, Status
from automaton.judge.witnessing import Witness
from automaton.loops.context import Context
from automaton.loops.definition import Gate
from automaton.loops.records import Rejection, Tests
from automaton.system.shell import Shell
from automaton.system.text import listing
from automaton.system.threads import meanwhile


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


class GateFailed(Rejection):
    """A gate did not exit 0. On a baseline, `standard` is what its repair has to live up to."""

    def __init__(self, detail: str, cases: list[Case], meddling: list[str]) -> None:
        super().__init__("gate", detail)
        # A file that cannot be loaded is reported as a test, which a repair makes vanish.
        tests = (case for case in cases if case.status != "failed" or "::" in case.name)
        self.cases = [c._replace(status="passed") if c.status == "failed" else c for c in tests]
        self.meddling = meddling

    @property
    def standard(self) -> GateReport:
        return _report(self.cases, self.meddling)


def run_gates(context: Context, shell: Shell, before: GateReport | None = None) -> GateReport:
    """Raises a `Rejection` unless every gate passes, and so does each test that passed `before`.

    Nothing may have run in `shell` yet.
    """
    cases: list[Case] = []
    meddling: list[str] = []
    for number, gate in enumerate(context.definition.all_gates):
        try:
            found, done = check_gate(context, shell, gate, number, before)
        except GateFailed as failure:
            failure.cases += cases
            failure.meddling += meddling
            raise
        cases += found
        meddling += done
    return _report(cases, meddling)


def check_gate(
    context: Context, shell: Shell, gate: Gate, number: int, before: GateReport | None
) -> tuple[list[Case], list[str]]:
    """Run one gate, and hold it to `before`, unless that knows of no test at all."""
    cases, meddling = _run(context, shell, gate, number, first=number == 0)
    if before and before != GateReport():
        _check_conduct(gate, number, cases, meddling, before)
        if lost := before.passed_in(number) - _count(cases, "passed"):
            _excuse(context, shell, gate, number, cases, lost, before)
    return cases, meddling


def _run(
    context: Context, shell: Shell, gate: Gate, number: int, first: bool = False
) -> tuple[list[Case], list[str]]:
    """The tests that one gate ran, and any meddling with them."""
    context.say_running("Running the gate", gate.command)
    witness = Witness.post(shell, gate, first)
    result = shell.run(gate.command, timeout=gate.timeout_seconds, env=witness.variables())
    context.log_command("gates.log", gate.command, result)
    try:
        with meanwhile(shell.workspace.modified) as modified:
            found, meddling = witness.testimony(result)
    except ValueError as error:
        if result.ok:
            raise Rejection("gate", f"The report of `{gate.command}` {error}.") from None
        found, meddling = [], []
    cases = [case._replace(name=f"{number} {case.name}") for case in found]
    if not result.ok:
        raise GateFailed(f"The gate `{gate.command}` {result.explain()}", cases, meddling)
    if changed := modified.result():
        raise Rejection("gate", f"The gate `{gate.command}` changed {listing(changed)}.")
    return cases, meddling


def _report(cases: list[Case], meddling: list[str]) -> GateReport:
    passed, skipped, failed = (_count(cases, status) for status in STATUSES)
    return GateReport(dict(passed), skipped.total(), dict(failed), sorted(set(meddling)))


def _count(cases: list[Case], status: Status) -> Counter[str]:
    return Counter(case.name for case in cases if case.status == status)


def _names(tests: Counter[str]) -> str:
    return listing([key.partition(" ")[2] + f" ({n} times)" * (n > 1) for key, n in tests.items()])


def _check_conduct(
    gate: Gate, number: int, cases: list[Case], meddling: list[str], before: GateReport
) -> None:
    if new := sorted(set(meddling) - set(before.meddling)):
        raise Rejection("gate", f"During `{gate.command}` the change {listing(new)}.")
    failed = _count(cases, "failed")
    if any(name.startswith(f"{number} ") for name in before.failed):
        # The gate puts up with failures, as `pytest || true` does. Only what passed has to hold.
        failed &= before.passed_in(number) - _count(cases, "passed")
    if failed:
        raise Rejection("gate", f"`{gate.command}` exited 0, but tests failed: {_names(failed)}.")


def _excuse(
    context: Context,
    shell: Shell,
    gate: Gate,
    number: int,
    cases: list[Case],
    lost: Counter[str],
    before: GateReport,
) -> None:
    """Raise, unless the lost tests only have new names on every run, as with a random parameter."""
    if skipped := lost & _count(cases, "skipped"):
        raise Rejection("gate", f"Tests that have to pass are now skipped: {_names(skipped)}.")
    renamed = _count(cases, "passed") - Counter(before.passed)
    if renamed.total() >= lost.total():
        again, _ = _run(context, shell, gate, number)
        if (renamed - _count(again, "passed")).total() >= lost.total():
            return
    raise Rejection("gate", f"Tests that have to pass did not report: {_names(lost)}.")
