"""Judging one commit, top to bottom. All that this writes is in the user's cache folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from automaton import paths
from automaton.checks.baseline.advice import remedy_for
from automaton.checks.baseline.establishing import establish
from automaton.checks.baseline.isolation_check import check_isolation
from automaton.checks.check import Brief, Evidence, Ruling
from automaton.checks.sealing.rules import Seals
from automaton.errors import AutomatonError, OutOfTime
from automaton.iteration.admission import open_context
from automaton.judging.examining import Touched, examine, touched_by
from automaton.judging.subject import Subject, choose, tree_on_base, uncommitted
from automaton.judging.terms import NAME, terms
from automaton.loops.definition import Definition
from automaton.store.loop import Loop
from automaton.store.records import Behaviour, Comparison, Ended, Tests
from automaton.store.state import POSITION, Position
from automaton.store.tasks import Task
from automaton.system import files
from automaton.system.git.project import Project
from automaton.system.scope import Scope
from automaton.system.text import fingerprint, plain
from automaton.system.workspace import Workspace
from automaton.workspaces.context import Context, Say


class Judgement(Struct, frozen=True, kw_only=True):
    passed: bool
    outcome: Literal["passed", "held", "rejected", "no-change"]
    reason: str | None = None
    detail: str | None = None
    base: str
    commit: str
    uncommitted: bool = False
    """Whether the checkout's uncommitted work, on top of `commit`, is what was judged."""
    files: list[str] = []
    touched: Touched = field(default_factory=Touched)
    gates: list[str] = []
    standards: list[str] = []
    tests: Tests | None = None
    metric: Comparison | None = None
    behaviour: Behaviour | None = None
    warnings: list[str] = []
    logs: str | None = None


@dataclass(frozen=True)
class _Bench(Loop):
    """Stands in for a loop. What is judged may be anybody's, so it shares no repository and no
    build cache with the project's loops."""

    @property
    def builder(self) -> Path:
        return self.private

    @property
    def folder(self) -> Path:
        return self.private / "definition"

    @property
    def repository(self) -> Path:
        return self.private / "repository.git"


def judge_commit(
    here: Path,
    revision: str | None,
    base: str | None,
    loop_name: str | None,
    settings: Sequence[str],
    say: Say,
) -> Judgement:
    project = Project.containing(here)
    scratch = paths.cache_dir() / "judge" / fingerprint(str(project.root))
    bench = _Bench(NAME, project.root, scratch)
    busy = files.Busy("Another --judge is at work in this project.", "Try again when it has ended.")
    with files.locked(bench.lock("tick"), 3600, busy), Scope(bench.private).active() as scope:
        files.remove(bench.logs(1).parent)
        files.empty_folder(folder := bench.workspaces / "checkout")
        repo = open_context(bench, Definition(name=NAME), scope, say).repo
        own = Workspace(repo, folder, nested_at=project.root)
        subject = choose(project, revision, base, [] if revision else uncommitted(own))
        loop = None if loop_name is None else Loop(loop_name, project.root)
        definition, warnings = terms(project, subject.base, here, loop, settings)
        context = open_context(bench, definition, scope, say)
        context.log.warn(*warnings)
        try:
            with scope.limited(definition.limits.iteration_seconds):
                return _judged(context, subject, *tree_on_base(own, subject), loop is not None)
        except Ended as ended:
            raise AutomatonError("The change could not be judged.", str(ended)) from None
        except OutOfTime:
            remedy = "Allow more with --set limits.iteration_seconds=SECONDS."
            raise AutomatonError("Judging the change took too long.", remedy) from None


def _judged(
    context: Context, subject: Subject, tree: str, conflicts: list[str], is_loops: bool
) -> Judgement:
    repo, definition, base = context.repo, context.definition, subject.base
    changes = repo.changes(base, tree)
    blank = Judgement(
        passed=True,
        outcome="no-change",
        base=base,
        commit=subject.commit,
        uncommitted=bool(subject.paths),
        files=[plain(change.path) for change in changes],
        gates=[gate.command for gate in definition.all_gates],
        standards=definition.standards.tools,
    )
    if conflicts:
        detail = f"It conflicts with the base in {', '.join(conflicts)}."
        return _with_ruling(blank, Evidence(subject.commit).rejects("conflict", detail))
    if not changes:
        return replace(blank, detail="The base has all of it, so there is nothing to judge.")
    context.loop.store.write(POSITION, Position(followed=base))
    baseline, seals = establish(context, base, may_be_broken=True), Seals.of(definition, repo, base)
    if not baseline.broken:
        context.log.warn(*check_isolation(context, baseline, seals))
    if failing := len(baseline.gates.failing):
        context.log.warn(f"Tests that fail on the base are not held against it: {failing:,}.")
    brief = Brief(1, baseline, seals, Task(id=0, text="Anybody's change", source="user"))
    commit = repo.commit(tree, [base], "The change", sign=False).id
    ruling = examine(context.logging_to(context.loop.logs(1)), brief, commit, is_loops)
    if baseline.broken and ruling.reason == "gate":
        raise AutomatonError(
            f"The project fails with the change and without it. {baseline.broken}",
            remedy_for(baseline.broken),
        )
    return replace(
        _with_ruling(blank, ruling),
        touched=touched_by(brief, changes),
        warnings=context.log.warnings,
        logs=str(context.loop.logs(1).parent),
    )


def _with_ruling(blank: Judgement, ruling: Ruling) -> Judgement:
    verdict = ruling.objection or ruling.evidence.verdict("landed")
    return replace(
        blank,
        passed=ruling.decision == "pass",
        outcome="passed" if ruling.decision == "pass" else verdict.outcome,
        reason=verdict.reason,
        detail=verdict.detail,
        tests=verdict.tests,
        metric=verdict.metric,
        behaviour=verdict.behaviour,
    )
