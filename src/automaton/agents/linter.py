"""The free agent for any linter that the metric counts: its own safe fixes, one rule at a time."""

from itertools import islice

from automaton.agents.calls.fixable import MOST_FILES, counted_by_rule
from automaton.agents.protocol import Call, Reply
from automaton.errors import CommandFailed
from automaton.languages.tools.counting import linters_of
from automaton.store.records import Cost, Failure
from automaton.system.text import counted
from automaton.workspaces.tool_site import site_of

_FREE = Cost(0.0, 0)


class LinterAgent:
    def work(self, call: Call) -> Reply:
        if not linters_of(call.context.definition.metric.command):
            problem = "The linter agent needs the metric of the template lint.\nName another agent."
            return Reply(cost=_FREE, ended=Failure("setup", problem))
        try:
            return _fix(call)
        except (CommandFailed, ValueError) as failure:
            return Reply(cost=_FREE, ended=Failure("agent", str(failure)))
        finally:
            # What a build has left is no part of the change.
            call.shell.workspace.clean(keep=call.shell.furnished)


def _fix(call: Call) -> Reply:
    site = site_of(call.shell, call.context.definition.agent.timeout_seconds)
    # Candidates that work side by side each start with another rule.
    for command, findings in islice(counted_by_rule(call, site), call.candidate - 1, None):
        paths = sorted({finding.path for finding in findings})[:MOST_FILES]
        command.fix(site, [each for each in findings if each.path in paths])
        if fixed := {*paths} & {*call.shell.workspace.modified()}:
            rule = findings[0].rule
            summary = (
                f"Fix the findings of the rule `{rule}`\n\n"
                f"Applies the safe fix of {command.tool.name} in {counted(len(fixed), 'file')}."
            )
            return Reply(summary, _FREE, approach=rule)
    return Reply(
        "The linter has no safe fix left in the files that may change.", _FREE, exhausted=True
    )


AGENT = LinterAgent()
