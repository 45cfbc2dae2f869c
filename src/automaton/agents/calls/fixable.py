"""Which findings a free agent may try to fix, and in which order."""

from collections.abc import Iterable, Iterator

from automaton.agents.protocol import Call
from automaton.languages.tools.commands import Command
from automaton.languages.tools.counting import counted_findings, linters_of
from automaton.languages.tools.protocol import Finding, Linter, Site
from automaton.loops.neighbours import neighbours
from automaton.store.log import history
from automaton.store.records import Iteration
from automaton.store.refusals import REFUSALS
from automaton.workspaces.context import Context

MOST_FILES = 25
_OF_ITS_FILES = ("behaviour", "unproven")


def counted_by_rule(call: Call, site: Site) -> Iterator[tuple[Command, list[Finding]]]:
    """For a metric that is the `lint` meter. Its first linter's rules come first."""
    linters = linters_of(call.context.definition.metric.command)
    for command, findings in counted_findings(site, linters):
        if isinstance(command.tool, Linter):
            for group in by_rule(call, filter(command.tool.can_fix, findings)):
                yield command, group


def by_rule(call: Call, findings: Iterable[Finding]) -> list[list[Finding]]:
    """Those that are open to the agent, the rule with the most first."""
    past = history(call.context.loop, last=500)
    refused, unproven = _refused(call.context, past), _unproven(call.context, past)
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        is_open = finding.rule not in refused and (finding.rule, finding.path) not in unproven
        if is_open and call.may_change(finding.path):
            groups.setdefault(finding.rule, []).append(finding)
    return sorted(groups.values(), key=lambda group: (-len(group), group[0].rule))


def _unproven(context: Context, past: list[Iteration]) -> set[tuple[str | None, str]]:
    """A fix that changes behaviour in one file, or that nothing runs, may do for another."""
    return {
        (entry.approach, path)
        for entry in past
        if entry.reason in _OF_ITS_FILES and entry.definition == context.digest[:12]
        for path in entry.files
    }


def _refused(context: Context, past: list[Iteration]) -> set[str | None]:
    """The rules that were taken back, or that did not land under this definition."""
    others = neighbours(context.loop, context.definition.base)
    rules = {entry.approach for entry in past if entry.outcome == "rolled-back"}
    for loop in (context.loop, *others):
        rules |= {refusal.approach for refusal in loop.store.read(REFUSALS).refused}
    return rules | {
        entry.approach
        for entry in past
        if entry.outcome in ("rejected", "held")
        and entry.reason not in ("conflict", *_OF_ITS_FILES)
        and entry.definition == context.digest[:12]
    }
