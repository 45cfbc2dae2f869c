"""Proof that a task was done: something fails without the change and passes with it."""

from automaton.checks.check import Baseline, Brief, Evidence, Ruling
from automaton.languages import is_test
from automaton.measure.gates.running import Leeway, run_gates
from automaton.measure.measuring_lock import making_noise
from automaton.store.database import Cache
from automaton.store.doubts import DOUBTS
from automaton.store.tasks import Task
from automaton.system.git.repo import Change, Repo
from automaton.system.secrets import redact
from automaton.system.text import listing
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, prepare

_CHECK_SECONDS = 900
_FAILURE = Cache("failing-check", str)


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """Where the proof is a condition of landing, its lack is a failed gate, and can be repaired."""
    task, baseline = brief.task, brief.baseline.commit
    if not task or (task.source == "user" and not task.check):
        return found.passes()
    with making_noise(context):
        if task.check:
            return _by_check(context, task, task.check, baseline, found)
        changes = context.repo.changes(baseline, found.commit)
        added = brief.seals.sides(changes).new
        # A new test may run only once a build file names it.
        builds = [change for change in brief.seals.reviewed(changes) if change.status != "D"]
        if added and _fail_before(context, brief.baseline, [*added, *builds]):
            return found.passes(proven=True)
    if task.source != "failure":
        return found.passes(proven=False)
    if not has_tests(context.repo, baseline):
        return found.passes()
    if not added:
        return found.rejects("gate", "It adds no test that fails before and passes after.")
    return found.rejects(
        "gate",
        f"The gates pass with {listing([test.path for test in added])} but without the fix, so "
        "no added test fails before and passes after.",
    )


def _by_check(context: Context, task: Task, command: str, baseline: str, found: Evidence) -> Ruling:
    """It runs after the gates, and finds what they have built."""
    assert found.gated
    context.log.say(f"Running the task's check: {command}")
    result = found.gated.run(command, timeout=_CHECK_SECONDS, served=True)
    context.log.command("check.log", command, result)
    if not result.ok:
        return found.rejects("gate", f"The task's check `{command}` {result.explain()}")
    if changed := found.gated.workspace.modified():
        return found.rejects("gate", f"The task's check `{command}` changed {listing(changed)}.")
    proven = check_before(context, command, baseline) is not None
    if not proven and task.source in ("user", "failure"):
        return found.rejects("gate", "No check or added test fails before and passes after.")
    return found.passes(proven=proven, gated=None)


def check_before(context: Context, command: str, baseline: str) -> str | None:
    """How a task's check fails on the baseline, or None if it passes there."""
    facts = (context.digest, baseline, command)
    if known := context.loop.store.cached(_FAILURE, *facts):
        return known
    context.log.say(f"Running the task's check before any change: {command}")
    result = prepare(context, BASELINE_SLOT, baseline).run(
        command, timeout=_CHECK_SECONDS, served=True
    )
    if result.ok:
        return None
    context.loop.store.cache(_FAILURE, words := redact(result.explain()), *facts)
    return words


def has_tests(repo: Repo, commit: str) -> bool:
    return any(map(is_test, repo.files(commit)))


def _fail_before(context: Context, baseline: Baseline, added: list[Change]) -> bool:
    """A test that fails anyway, or now and then, proves nothing."""
    context.log.say("Running the added tests without the rest of the change")
    shell = prepare(context, BASELINE_SLOT, context.repo.variant(baseline.commit, add=added))
    doubtful = {*baseline.gates.failing, *context.loop.store.read(DOUBTS).flaky}
    run = run_gates(context.definition, context.log, shell, leeway=Leeway(doubtful))
    return bool(run.failure) and not (run.blamed and doubtful.issuperset(run.blamed))
