"""The tools that a loop's `standards` name, and whether they can run."""

from automaton.checks.check import Brief, Evidence
from automaton.errors import CommandFailed
from automaton.languages.tools.commands import Command, parse_command, toolboxes
from automaton.languages.tools.protocol import Tool
from automaton.system.text import one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.tool_site import site_of

_FILES = ("100644", "100755")


def concerned(context: Context, brief: Brief, found: Evidence, kind: type[Tool]) -> list[Command]:
    """The commands of this kind that read a file which the candidate changes."""
    standards = context.definition.standards
    versions = (toolboxes()[name].version_checker(v) for name, v in standards.oldest.items())
    changes = context.repo.changes(brief.baseline.commit, found.commit)
    return [
        command
        for command in (*map(Command, filter(None, versions)), *map(parse_command, standards.tools))
        if isinstance(command.tool, kind)
        and any(change.path.endswith(tuple(command.tool.suffixes.split())) for change in changes)
    ]


def written(context: Context, before: str, after: str) -> list[str]:
    """The files that differ and that `after` has. A link is none."""
    return [change.path for change in context.repo.changes(before, after) if change.mode in _FILES]


def unusable(command: Command, failure: CommandFailed) -> str:
    return f"The standard `{command}` is not checked: {one_line(str(failure), 300)}"


def missing_tools(context: Context, commit: str) -> list[str]:
    """Warnings for the plan."""
    if not (tools := context.definition.standards.tools):
        return []
    site, warnings = site_of(prepare(context, BASELINE_SLOT, commit)), []
    for command in map(parse_command, tools):
        try:
            command.tool.probe(site.inner)
        except CommandFailed as failure:
            warnings.append(unusable(command, failure))
    return warnings
