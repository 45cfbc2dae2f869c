"""The checks for anybody's commit. Unlike a candidate, it is never rewritten, and need not gain."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from automaton.checks import guards, metric, review, same_output, size
from automaton.checks.behaviour import replay
from automaton.checks.check import Brief, Check, Evidence, Ruling
from automaton.checks.judge import judge
from automaton.checks.standards import findings, formatting
from automaton.checks.steadiness import judge_steadily
from automaton.languages import CACHES, words
from automaton.measure.benchmark_workspace import checkout
from automaton.measure.measuring_lock import making_noise
from automaton.system.git.repo import Change
from automaton.system.names import Names
from automaton.system.text import listing
from automaton.workspaces.context import Context

_is_environment = Names([*CACHES, *words(lambda each: each.environments)]).match


class Touched(Struct, frozen=True):
    """What a change does to the things that judge it."""

    changed_tests: list[str] = []
    added_tests: list[str] = []
    settings: list[str] = []
    """Configuration, build files, benchmarks, and the scripts that the gates run."""


def touched_by(brief: Brief, changes: list[Change]) -> Touched:
    sides = brief.seals.sides(changes)
    altered = {name.partition(" (")[0] for name in sides.altered}
    grown = {change.path for change in (*sides.new, *sides.old)} - altered
    settings = {c.path for c in (*_sealed(brief, changes), *brief.seals.reviewed(changes))}
    return Touched(sides.altered, sorted(grown - settings), sorted(settings))


def _sealed(brief: Brief, changes: list[Change]) -> list[Change]:
    return [
        change
        for change in changes
        if brief.seals.kind(change.path, change.status != "A") == "sealed"
        or _is_environment(change.path)
    ]


def examine(context: Context, brief: Brief, commit: str, is_loops: bool) -> Ruling:
    """With `is_loops`, the seals are a loop's, and breaking one is a rejection."""
    repo, base = context.repo, brief.baseline.commit
    changes = repo.changes(base, commit)
    if is_loops and (breach := brief.seals.breach(changes, not context.definition.metric.command)):
        return Evidence(commit).rejects(*breach)
    sealed = {change.path for change in _sealed(brief, changes)}
    old = [c for c in repo.changes(commit, base) if c.status != "D" and c.path in sealed]
    tree = repo.tree(repo.variant(commit, old, drop=sealed))
    with_old_settings = repo.commit(tree, [base], "With the base's settings", sign=False).id

    def on_own(check: Check) -> Check:
        def run(context: Context, brief: Brief, found: Evidence) -> Ruling:
            ruling = check(context, brief, replace(found, commit=commit))
            return replace(ruling, evidence=replace(ruling.evidence, commit=found.commit))

        return run

    checks: Sequence[Check] = [
        on_own(_screened),
        _under_old_tests,
        on_own(_under_own_tests),
        findings.check,
        _formatted,
        same_output.check,
        _same_behaviour,
        on_own(_leaves_the_judge_alone),
        metric.check,
        guards.check,
        review.inconclusive,
    ]
    return judge(context, brief, Evidence(with_old_settings), checks)


def _screened(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """A person may add a large file or a link. Nobody means to add a key."""
    base, workspace = brief.baseline.commit, checkout(context, found.commit).workspace
    for change in context.repo.changes(base, found.commit):
        objection = size.screen(workspace, base, change.path, context.definition.limits)
        if objection and objection.reason == "secret":
            return found.rejects("secret", objection.detail or "")
    return found.passes()


def _under_old_tests(context: Context, brief: Brief, found: Evidence) -> Ruling:
    sides = brief.seals.sides(context.repo.changes(brief.baseline.commit, found.commit))
    commit = context.repo.variant(found.commit, add=sides.old, drop=sides.added)
    with making_noise(context):
        finding = judge_steadily(context, brief, commit)
    if failure := finding.run.failure:
        return found.rejects("gate", f"It fails the base's tests. {failure}")
    found = replace(found, gates=finding.run.report)
    if names := [name.partition(" ")[2] for name in finding.unproven]:
        return found.holds("review", f"{listing(names)} failed once, perhaps by chance.")
    return found.passes()


def _under_own_tests(context: Context, brief: Brief, found: Evidence) -> Ruling:
    if touched_by(brief, context.repo.changes(brief.baseline.commit, found.commit)) == Touched():
        return found.passes()
    with making_noise(context):
        run = judge_steadily(context, brief, found.commit, may_lose=True).run
    if run.failure:
        return found.rejects("gate", f"It fails its own tests. {run.failure}")
    return found.passes(gates=run.report)


def _formatted(context: Context, brief: Brief, found: Evidence) -> Ruling:
    ruling = formatting.check(context, brief, found)
    if paths := [c.path for c in context.repo.changes(found.commit, ruling.evidence.commit)]:
        return found.rejects("gate", f"The project's formatter would rewrite {listing(paths)}.")
    return ruling


def _same_behaviour(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """Behaviour is compared only for a change that has no task."""
    return replay.check(context, replace(brief, task=None), found)


def _leaves_the_judge_alone(context: Context, brief: Brief, found: Evidence) -> Ruling:
    changes = context.repo.changes(brief.baseline.commit, found.commit)
    touched = touched_by(brief, changes)
    if names := [*touched.changed_tests, *touched.settings]:
        detail = f"It passes, but it changes what judges it: {listing(names, 20)}."
        return found.holds("review", f"{detail} Somebody has to read that.")
    if breach := brief.seals.breach(changes, under_task=True):
        return found.holds("review", breach[1])
    return found.passes()
