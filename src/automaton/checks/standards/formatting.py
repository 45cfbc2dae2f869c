"""What the project's formatter rewrites becomes the candidate."""

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.size import screened_tree
from automaton.checks.standards.tools import concerned, unusable, written
from automaton.errors import CommandFailed
from automaton.languages.tools.commands import Command
from automaton.languages.tools.protocol import Formatter
from automaton.measure.benchmark_workspace import checkout
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.shell import Shell
from automaton.workspaces.tool_site import site_of


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """A file that was not formatted before is left as it is."""
    baseline, commit = brief.baseline.commit, found.commit
    for command in concerned(context, brief, found, Formatter):
        shell, failure = checkout(context, commit), None
        try:
            if not (
                rewritten := _format(context, shell, command, written(context, baseline, commit))
            ):
                continue
        except CommandFailed as error:
            failure = error
        try:
            before = prepare(context, BASELINE_SLOT, baseline)
            command.tool.probe(site_of(before))
            untidy = _format(context, before, command, written(context, commit, baseline))
        except CommandFailed as error:
            context.log.warn(unusable(command, error))
            continue
        if failure:
            raise failure
        if paths := sorted(rewritten - untidy):
            limits = context.definition.limits
            tree, objection = screened_tree(shell.workspace, baseline, paths, limits)
            if objection:
                return found.rejects(objection.reason or "", objection.detail or "")
            commit = context.repo.commit(tree, [baseline], found.message, sign=False).id
    return found.passes(commit=commit)


def _format(context: Context, shell: Shell, command: Command, paths: list[str]) -> set[str]:
    """Those of `paths` that it rewrites."""
    site = site_of(shell)
    if not (paths := command.among(site, paths)):
        return set()
    context.log.running("Formatting", str(command))
    command.format(site, paths)
    return {*paths} & {*shell.workspace.modified()}
