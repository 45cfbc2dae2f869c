"""Running the gates, and reading them test by test where the runner can report that."""

from collections import Counter
from xml.etree import ElementTree

from msgspec import Struct

from automaton.loops.context import Context
from automaton.loops.definition import Gate
from automaton.loops.records import Rejection, Tests
from automaton.system.files import read_untrusted
from automaton.system.shell import Shell
from automaton.system.text import listing

_REPORT_LIMIT = 64 * 2**20


class GateReport(Struct, frozen=True):
    passed: dict[str, int] = {}
    """How often each test passed: names can repeat."""
    skipped: int = 0

    @property
    def tests(self) -> Tests | None:
        total = sum(self.passed.values())
        return Tests(total, self.skipped) if total or self.skipped else None


def run_gates(context: Context, shell: Shell, before: GateReport | None = None) -> GateReport:
    """Raises a `Rejection` unless every gate passes, and so does each test that passed `before`."""
    passed: Counter[str] = Counter()
    skipped = 0
    for number, gate in enumerate(context.definition.all_gates):
        for case in run_gate(context, shell, gate, number):
            if case.find("skipped") is not None:
                skipped += 1
            elif case.find("failure") is None and case.find("error") is None:
                passed[f"{case.get('classname')}::{case.get('name')}"] += 1
    if missing := sorted(Counter(before.passed if before else {}) - passed):
        raise Rejection("gate", f"Tests that passed before no longer do: {listing(missing)}.")
    return GateReport(dict(passed), skipped)


def run_gate(context: Context, shell: Shell, gate: Gate, number: int) -> list[ElementTree.Element]:
    context.say(f"Running the gate: {gate.command}")
    workspace, name = shell.workspace, f"junit-{number}.xml"
    env = {"PYTEST_ADDOPTS": f"--junitxml='{workspace.exchange / name}'"}
    result = shell.run(gate.command, timeout=gate.timeout_seconds, env=env)
    context.log_command("gates.log", gate.command, result)
    if not result.ok:
        raise Rejection("gate", f"The gate `{gate.command}` {result.explain()}")
    if changed := workspace.modified():
        raise Rejection("gate", f"The gate `{gate.command}` changed {listing(changed)}.")
    place = (workspace.tree, gate.junit) if gate.junit else (workspace.exchange, name)
    try:
        report = ElementTree.fromstring(read_untrusted(*place, _REPORT_LIMIT) or b"<none/>")
    except ElementTree.ParseError as error:
        raise Rejection("gate", f"The report of `{gate.command}` is not XML: {error}.") from None
    return list(report.iter("testcase"))
