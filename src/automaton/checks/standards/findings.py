"""A candidate may add no finding of the project's linters and type checkers."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from functools import cache

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.standards.tools import concerned, unusable, written
from automaton.errors import CommandFailed
from automaton.languages.tools.commands import Command
from automaton.languages.tools.protocol import Checker, Finding, Site
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.measuring_lock import making_noise
from automaton.system.text import counted
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare
from automaton.workspaces.tool_site import site_of

_LISTED = 15


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if not (commands := concerned(context, brief, found, Checker)):
        return found.passes()
    baseline = brief.baseline.commit
    new, old = written(context, baseline, found.commit), written(context, found.commit, baseline)
    site = site_of(checkout(context, found.commit))
    base = cache(lambda: site_of(prepare(context, BASELINE_SLOT, baseline)))
    complaints = []
    with making_noise(context):
        for command in commands:
            context.log.running("Checking", str(command))
            after, failure = list[Finding](), None
            try:
                if not (after := _findings(site, command, new)):
                    continue
            except CommandFailed as error:
                failure = error
            try:
                command.tool.probe(base().inner)
                before = _findings(base(), command, old)
            except CommandFailed as error:
                context.log.warn(unusable(command, error))
                continue
            if failure:
                complaints.append(str(failure))
            elif added := _added(before, after, {*new, *old}, _is_old_line(base(), site)):
                heading = f"`{command}` has {counted(len(added), 'new finding')}:"
                complaints.append("\n".join([heading, *map(str, added[:_LISTED])]))
    if complaints:
        return found.rejects("gate", "\n".join(["It breaks the project's standards.", *complaints]))
    return found.passes()


def _findings(site: Site, command: Command, changed: list[str]) -> list[Finding]:
    assert isinstance(command.tool, Checker)
    paths = command.among(site, changed)
    return command.findings(site, paths) if paths or command.tool.is_whole else []


def _added(
    before: list[Finding],
    after: list[Finding],
    changed: Collection[str],
    is_old_line: Callable[[Finding], bool],
) -> list[Finding]:
    """An old finding may move, also between the files that change, and its numbers may differ."""

    def kind(finding: Finding) -> tuple[str, str, str]:
        place = "" if finding.path in changed else finding.path
        return place, finding.rule, re.sub(r"\b\d+\b", "", finding.message)

    surplus = Counter(map(kind, after)) - Counter(map(kind, before))
    added = []
    for finding in sorted((each for each in after if kind(each) in surplus), key=is_old_line):
        if surplus[kind(finding)]:
            surplus[kind(finding)] -= 1
            added.append(finding)
    return sorted(added)


def _is_old_line(base: Site, site: Site) -> Callable[[Finding], bool]:
    """Among findings that read alike, this tells which to blame."""

    def is_old(finding: Finding) -> bool:
        old, new = ((side.read(finding.path) or b"").splitlines() for side in (base, site))
        return all(line in old for line in new[finding.line - 1 : finding.line])

    return is_old
