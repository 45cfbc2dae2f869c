"""The findings that the `lint` template counts, for its metric and its free agents alike."""

import re
import shlex
from collections.abc import Iterable
from functools import cache

from automaton.languages.tools.commands import Command, parse_command
from automaton.languages.tools.foreign import foreign_files
from automaton.languages.tools.protocol import Checker, Finding, Site

_METER = re.compile(r"automaton\.judge\.meters lint (.*)")


def linters_of(metric: str | None) -> list[str]:
    """The commands that a metric gives to the `lint` meter."""
    return shlex.split(found[1]) if (found := _METER.search(metric or "")) else []


def counted_findings(site: Site, linters: Iterable[str]) -> list[tuple[Command, list[Finding]]]:
    """For each linter, what no earlier one has found. Raises `ValueError` for an unknown one."""
    is_foreign = cache(foreign_files(site.read))
    seen: set[Finding] = set()
    counted = []
    for command in map(parse_command, linters):
        if not isinstance(command.tool, Checker):
            raise ValueError(f"{command.tool.name} is a formatter")
        found = command.findings(site)
        fresh = [each for each in found if each not in seen and not is_foreign(each.path)]
        seen.update(fresh)
        counted.append((command, fresh))
    return counted
