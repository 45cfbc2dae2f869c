"""Proof that a task was done: something fails without the change and passes with it."""

from automaton.judge.file_kinds import is_test
from automaton.judge.gates import run_gates
from automaton.loops import store
from automaton.loops.context import Context
from automaton.loops.records import Rejection
from automaton.loops.tasks import Task
from automaton.loops.workspaces import BASELINE_SLOT, prepare
from automaton.system.repo import Change
from automaton.system.secrets import redact
from automaton.system.shell import Shell
from automaton.system.text import listing

_CHECK_SECONDS = 900


class _FailedCheck(store.Stored):
    circumstances: list[str]
    words: str


def check_before(context: Context, check: str, baseline: str) -> str | None:
    """How a task's check fails on the baseline, or None if it passes there."""
    path, circumstances = context.loop.private / "check.json", [context.digest, baseline, check]
    known = store.read_cache(path, _FailedCheck)
    if known and known.circumstances == circumstances:
        return known.words
    context.say(f"Running the task's check before any change: {check}")
    result = prepare(context, BASELINE_SLOT, baseline).run(check, timeout=_CHECK_SECONDS)
    if result.ok:
        return None
    words = redact(result.explain())
    store.write(path, _FailedCheck(circumstances, words))
    return words


def prove(
    context: Context, task: Task, baseline: str, added_tests: list[Change], candidate: Shell
) -> bool | None:
    """None where no proof can be asked for. `candidate` has passed the gates with its tests.

    Where the proof is a condition of landing, its lack is a `Rejection`, which can be repaired.
    """
    if task.check:
        _check_after(context, task.check, candidate)
        return check_before(context, task.check, baseline) is not None
    if task.source == "user":
        return None
    if added_tests and _fail_before(context, baseline, added_tests):
        return True
    if task.source != "failure":
        return False
    if not has_tests(context, baseline):
        return None
    if not added_tests:
        raise Rejection("gate", "It adds no test file that fails before and passes after.")
    names = listing([change.path for change in added_tests])
    raise Rejection(
        "gate",
        f"The gates pass with {names} but without the fix, so no added test fails before and "
        "passes after.",
    )


def has_tests(context: Context, commit: str) -> bool:
    return any(map(is_test, context.repo.files(commit)))


def _check_after(context: Context, check: str, candidate: Shell) -> None:
    context.say(f"Running the task's check: {check}")
    result = candidate.run(check, timeout=_CHECK_SECONDS)
    context.log_command("check.log", check, result)
    if not result.ok:
        raise Rejection("gate", f"The task's check `{check}` {result.explain()}")
    if changed := candidate.workspace.modified():
        raise Rejection("gate", f"The task's check `{check}` changed {listing(changed)}.")


def _fail_before(context: Context, baseline: str, added_tests: list[Change]) -> bool:
    context.say("Running the added tests without the rest of the change")
    with_tests = context.repo.variant(baseline, add=added_tests)
    try:
        run_gates(context, prepare(context, BASELINE_SLOT, with_tests))
    except Rejection:
        return True
    return False
