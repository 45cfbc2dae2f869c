"""Proof that a task was done: something fails without the change and passes with it."""

from automaton.judge.gates import run_gates
from automaton.judge.seals import is_test
from automaton.loops.context import Context
from automaton.loops.records import Rejection
from automaton.loops.tasks import Task
from automaton.loops.workspaces import BASELINE_SLOT, prepare
from automaton.system.git import Change
from automaton.system.shell import Shell

_CHECK_SECONDS = 900


def prove(
    context: Context, task: Task, baseline: str, added_tests: list[Change], candidate: Shell
) -> bool | None:
    """None where no proof can be asked for. `candidate` has passed the gates with its tests."""
    if task.check:
        after = candidate.run(task.check, timeout=_CHECK_SECONDS)
        context.log_command("check.log", task.check, after)
        if not after.ok:
            raise Rejection("gate", f"The task's check `{task.check}` {after.explain()}")
        before = prepare(context, BASELINE_SLOT, baseline)
        return not before.run(task.check, timeout=_CHECK_SECONDS).ok
    if task.source == "user":
        return None
    if not added_tests:
        return False if any(map(is_test, context.repo.files(baseline))) else None
    with_tests = context.repo.variant(baseline, add=added_tests)
    try:
        run_gates(context, prepare(context, BASELINE_SLOT, with_tests))
    except Rejection:
        return True
    return False
