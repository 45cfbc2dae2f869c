"""Reach and replay: each changed line has to have run, and no call may tell the sides apart."""

import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import PurePosixPath
from random import Random

from msgspec import Struct, field

from automaton.checks.behaviour.edit import Edit, Place, describe
from automaton.checks.behaviour.line_reach import Reach, counts, metered, reach
from automaton.checks.behaviour.proving import Bench, Difference
from automaton.checks.behaviour.recording import baseline_recording, reached_by_tests, sources
from automaton.checks.behaviour.searching import Search, Searcher
from automaton.checks.behaviour.sides import Side
from automaton.checks.behaviour.varying import Varier
from automaton.checks.check import Brief, Evidence, Ruling
from automaton.languages import LANGUAGES, is_source
from automaton.languages.replaying.protocol import Outline, Program, Replayer
from automaton.measure.measuring_lock import making_noise
from automaton.store.database import Document
from automaton.store.records import Behaviour
from automaton.store.wording import describe_difference
from automaton.system.text import listing, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT, CONTROL_SLOT

_MOST_KEPT = 50


class _Kept(Struct):
    programs: dict[str, list[Program]] = {}
    """For each language, those that have shown a difference."""


_KEPT = Document("record/differences", _Kept)


class _Finding(Struct):
    edit: Edit
    search: Search
    unreached: tuple[list[Place], list[Place]] = field(default_factory=lambda: ([], []))

    @property
    def reach(self) -> Reach:
        missed = [*self.unreached[0], *self.unreached[1]]
        places = (self.edit.after or self.edit.before).values()
        ran = [place for place in places if place not in missed]
        return Reach(ran, self.unreached, _around(self.edit, missed), [])


def applies(context: Context, brief: Brief) -> bool:
    """What the user asks for, or a failure calls for, is meant to change behaviour."""
    is_wanted = context.definition.same_behaviour.enabled and not brief.baseline.broken
    return is_wanted and brief.purpose not in ("user", "failure")


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if not applies(context, brief):
        return found.passes()
    baseline, findings, unchecked = brief.baseline.commit, [], []
    paths = [c.path for c in context.repo.changes(baseline, found.commit) if is_source(c.path)]
    with making_noise(context):
        for replayer in replayers(paths):
            own = {*sources(context, replayer, baseline), *sources(context, replayer, found.commit)}
            if not (changed := [path for path in paths if path in own]):
                continue
            paths = [path for path in paths if path not in own]
            if why := obstacle(context, replayer, baseline):
                unchecked.append(why)
                continue
            findings.append(_examine(context, replayer, baseline, found.commit, changed))
            if difference := findings[-1].search.difference:
                _keep(context, replayer, difference.program)
                return _differs(found, findings[-1].edit, difference)
        reaches = [finding.reach for finding in findings]
        for language, changed in metered(paths):
            if why := counts(context, language, baseline).obstacle:
                unchecked.append(why)
            else:
                reaches.append(reach(context, language, baseline, found.commit, changed))
    if outside := describe(place for each in reaches for place in each.outside):
        unchecked.append(f"what uses {one_line(outside, 200)}, which is outside any function")
    unchecked += [f"nothing records the calls of {listing(paths)}"] if paths else []
    unchecked += [NO_SANDBOX] if findings and not can_generate(context) else []
    return _conclusion(found, reaches, sum(each.search.calls for each in findings), unchecked)


NO_SANDBOX = "calls are not replayed without a sandbox"


def can_generate(context: Context) -> bool:
    """A call that nobody wrote may delete files."""
    return context.sandbox.name != "none" and sys.platform != "win32"


def replayers(paths: Iterable[str]) -> list[Replayer]:
    suffixes = {PurePosixPath(path).suffix for path in paths}
    wanted = (each for each in LANGUAGES if suffixes.intersection(each.suffixes.split()))
    return list(filter(None, (language.replayer() for language in wanted)))


def obstacle(context: Context, replayer: Replayer, commit: str) -> str | None:
    if baseline_recording(context, replayer, commit).interpreter:
        return None
    return f"no gate runs the project's {replayer.name} code where it can be recorded"


def obstacles(context: Context, commit: str, may_change: Callable[[str], bool]) -> list[str]:
    """For the plan: what will not be checked. The first tick reuses the recordings."""
    if not context.definition.same_behaviour.enabled:
        return []
    paths = [path for path in context.repo.files(commit) if is_source(path) and may_change(path)]
    able = [each for each in replayers(paths) if {*sources(context, each, commit)} & {*paths}]
    with making_noise(context):
        found = [obstacle(context, replayer, commit) for replayer in able]
        found += [counts(context, language, commit).obstacle for language, _ in metered(paths)]
    covered = {suffix for replayer in replayers(paths) for suffix in replayer.suffixes}
    others = sorted({PurePosixPath(path).suffix for path in paths} - covered - {".pyi"})
    found += [f"nothing records the calls of {listing(others)} files"] if others else []
    found += [NO_SANDBOX] if able and not can_generate(context) else []
    return list(filter(None, found))


def _examine(
    context: Context, replayer: Replayer, baseline: str, commit: str, paths: list[str]
) -> _Finding:
    recording, settings = (
        baseline_recording(context, replayer, baseline),
        context.definition.same_behaviour,
    )
    end = time.monotonic() + settings.max_seconds
    before = Side(context, replayer, recording, BASELINE_SLOT, baseline, paths)
    after = Side(context, replayer, recording, CANDIDATE_SLOT, commit, paths)
    files = [(p, context.repo.read(side, p) or b"") for p in paths for side in (baseline, commit)]
    outlines, edit, unread = before.outlines(files), Edit(), []
    for path, old, new in zip(paths, outlines[::2], outlines[1::2], strict=True):
        edit.add(path, old or Outline(), new or Outline())
        unread += [] if new else [Place(path, 1, "")]
    search = Search()
    if edit.focus and can_generate(context):
        context.log.say("Comparing calls on both sides")
        before.watched = after.watched = sorted(edit.focus)
        refusals = {key: callee.refuses for key, callee in recording.callees.items()}
        varier = Varier(dice := Random(), replayer, recording.callees, edit)
        control = cache(lambda: Side(context, replayer, recording, CONTROL_SLOT, baseline, paths))
        bench = Bench(
            replayer, before, after, control, refusals, settings.tolerance, varier.keeps_types
        )
        searcher = Searcher(bench, varier, edit, dice)
        kept = context.loop.store.read(_KEPT).programs.get(replayer.name, [])
        if (search := searcher.search(kept, end)).difference:
            return _Finding(edit, search)
    old_lines = edit.before.keys() - recording.reached - search.reached[0] - before.loaded
    new_lines = edit.after.keys() - search.reached[1] - after.loaded
    if new_lines:
        new_lines -= reached_by_tests(context, replayer, commit, after.changed)
    unreached = [edit.before[n] for n in old_lines], [*unread, *(edit.after[n] for n in new_lines)]
    return _Finding(edit, search, unreached)


def _keep(context: Context, replayer: Replayer, program: Program) -> None:
    with context.loop.store.editing(_KEPT) as kept:
        earlier = kept.programs.get(replayer.name, [])
        kept.programs[replayer.name] = list(dict.fromkeys([program, *earlier]))[:_MOST_KEPT]


def _differs(found: Evidence, edit: Edit, difference: Difference) -> Ruling:
    sides = zip((edit.before, edit.after), difference.hits, strict=True)
    met = [place for places, hits in sides for name, place in places.items() if name in hits]
    detail = describe_difference(difference.source, difference.before, difference.after)
    found = found.passes(gated=None, suspects=_around(edit, met)).evidence
    return found.rejects(
        "behaviour", f"It passes the tests, but a caller sees a difference.\n{detail}"
    )


def _conclusion(found: Evidence, reaches: list[Reach], calls: int, unchecked: list[str]) -> Ruling:
    old, new = ([place for each in reaches for place in each.unreached[n]] for n in (0, 1))
    ran = describe(place for each in reaches for place in each.ran) if reaches else None
    if not ran and (old or new):
        # An empty list would say that no line had to run.
        ran = None
    behaviour = Behaviour(ran, calls, unchecked) if reaches or unchecked else None
    suspects = [part for each in reaches for part in each.suspects]
    ruling = found.passes(gated=None, behaviour=behaviour, suspects=suspects)
    if not (old or new):
        return ruling
    sides = (("before the change", old), ("after it" if old else "after the change", new))
    lines = "; ".join(f"{describe(places)} {when}" for when, places in sides if places)
    detail = (
        f"No test and no generated call runs these lines, so nothing shows what they do: {lines}."
    )
    return ruling.evidence.holds("unproven", detail)


def _around(edit: Edit, places: list[Place]) -> list[tuple[str, int, int]]:
    """The baseline's lines of the function that each place is in, or else of its file."""
    found = []
    for place in set(places):
        if place.path in edit.outlines:
            whole = place.function and edit.outlines[place.path][0].functions.get(place.function)
            found.append((place.path, *(whole[:2] if whole else (1, sys.maxsize))))
    return found
