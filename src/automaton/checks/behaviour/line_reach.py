"""Reach where calls are not recorded: the language's own tool counts the lines that gates run."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from automaton.checks.baseline.surveying import stamp
from automaton.checks.behaviour.edit import Place
from automaton.checks.behaviour.recording import exercises
from automaton.errors import CommandFailed
from automaton.languages import LANGUAGES, grammar_of
from automaton.languages.coverage.protocol import Lines
from automaton.languages.protocol import Language
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.metric import seeded
from automaton.store.database import Cache
from automaton.system import files
from automaton.system.text import one_line
from automaton.workspaces.context import Context
from automaton.workspaces.tool_site import site_of


class Counts(Struct, frozen=True):
    lines: Lines = {}
    obstacle: str | None = None


class Reach(NamedTuple):
    ran: list[Place]
    unreached: tuple[list[Place], list[Place]]
    """On the baseline, and on the candidate."""
    suspects: list[tuple[str, int, int]]
    outside: list[Place]
    """Changed lines that are in no function, so that no count says whether they matter."""


# A candidate that lands is the next baseline.
_COUNTS = Cache("line-counts", Counts, kept=4)


def metered(paths: Iterable[str]) -> list[tuple[Language, list[str]]]:
    """The languages that count lines, each with its own of `paths`."""
    paths = list(paths)
    owned = ((each, tuple(each.suffixes.split())) for each in LANGUAGES)
    found = ((each, [p for p in paths if p.endswith(suffixes)]) for each, suffixes in owned)
    return [(language, own) for language, own in found if own and language.line_meter()]


def counts(context: Context, language: Language, commit: str) -> Counts:
    store, facts = context.loop.store, (stamp(context), language.name, context.repo.tree(commit))
    if (found := store.cached(_COUNTS, *facts)) is None:
        found = _count(context, language, commit)
        # A missing tool may be there by the next tick.
        if not found.obstacle:
            store.cache(_COUNTS, found, *facts)
    return found


def _count(context: Context, language: Language, commit: str) -> Counts:
    context.log.say(f"Finding which lines of {language.name} the tests run")
    shell, meter = checkout(context, commit), language.line_meter()
    assert meter
    files.empty_folder(folder := shell.workspace.exchange / "lines")
    variables = {**shell.variables(shell.network), **shell.extra, **seeded(1)}
    meter.listen(folder, variables)
    for command, seconds in exercises(context.definition):
        result = shell.run(command, timeout=seconds, env=variables, served=True)
        context.log.command("recording.log", command, result)
    site, why = site_of(shell), "no gate builds and runs it where that can be seen"
    try:
        lines = {path: own for path, own in meter.lines(site, folder).items() if path in site.files}
    except CommandFailed as failure:
        lines, why = {}, one_line(str(failure), 200)
    if any(has_run for own in lines.values() for has_run in own.values()):
        return Counts(lines)
    return Counts(obstacle=f"the lines of {language.name} that run are not counted: {why}")


def reach(
    context: Context, language: Language, baseline: str, commit: str, paths: list[str]
) -> Reach:
    from automaton.languages.coverage.changed_lines import changed_lines, has_run

    found, lines = (
        Reach([], ([], []), [], []),
        cache(lambda at: counts(context, language, at).lines),
    )
    for path in paths:
        owner = grammar_of(path)
        assert owner
        texts = [context.repo.read(side, path) or b"" for side in (baseline, commit)]
        sides = changed_lines(owner[1], *texts)
        for side, changed, unreached in zip(
            (baseline, commit), sides, found.unreached, strict=True
        ):
            is_shown = changed is (sides[1] or sides[0])
            for each in changed:
                place = Place(path, each.line, "")
                if not each.function:
                    found.outside.extend([place] * is_shown)
                elif has_run(each, lines(side).get(path, {})):
                    found.ran.extend([place] * is_shown)
                else:
                    unreached.append(place)
                    found.suspects.append((path, *each.replaces))
    return found
