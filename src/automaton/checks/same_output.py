"""Commands whose output a candidate must not change."""

import os
from itertools import zip_longest

from automaton.checks.check import Brief, Evidence, Ruling
from automaton.errors import CommandFailed
from automaton.measure.benchmark_workspace import fresh
from automaton.measure.measuring_lock import making_noise
from automaton.measure.metric import seeded
from automaton.measure.pairing import blaming_baseline, new_seed
from automaton.store.records import Failure
from automaton.system.text import listing, one_line
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT

_SECONDS = 900
_SHOWN = 120


class _NoOutput(CommandFailed):
    """The command gave nothing that can be compared."""


def check(context: Context, brief: Brief, found: Evidence) -> Ruling:
    """The seed is new each time, so that the right output cannot be learnt by heart."""
    if brief.baseline.broken or not context.definition.same_output:
        return found.passes()
    for command in context.definition.same_output:
        seed = new_seed()
        with making_noise(context):
            with blaming_baseline():
                before = _output(context, BASELINE_SLOT, brief.baseline.commit, command, seed)
            try:
                after = _output(context, CANDIDATE_SLOT, found.commit, command, seed)
            except _NoOutput as failure:
                return found.rejects("output-changed", str(failure))
        if before != after:
            words = f"With AUTOMATON_SEED={seed}, `{command}` prints something else."
            return found.rejects("output-changed", f"{words} {_difference(before, after)}")
    return found.passes(gated=None)


def require_repeatable(context: Context, commit: str) -> None:
    """An output that differs from itself would turn every candidate away."""
    for command in context.definition.same_output:
        seed = new_seed()
        first, second = (_output(context, BASELINE_SLOT, commit, command, seed) for _ in range(2))
        if first != second:
            raise Failure(
                "baseline",
                f"Two runs of `{command}` (same_output) differ with no change at all. "
                f"{_difference(first, second)}\nLeave times and addresses out of its output, and "
                "have it draw random numbers from $AUTOMATON_SEED.",
            )


def _output(context: Context, slot: str, commit: str, command: str, seed: int) -> bytes:
    context.log.running("Taking the output", command)
    shell = fresh(context, slot, commit)
    result = shell.run(command, timeout=_SECONDS, env=seeded(seed), served=True)
    context.log.command("same-output.log", command, result)
    problem = None
    if not result.ok:
        problem = result.explain()
    elif result.truncated:
        problem = "printed too much to compare. Pipe its output through `cksum`."
    elif changed := shell.workspace.modified():
        problem = f"changed {listing(changed)}."
    if problem:
        raise _NoOutput(f"The command `{command}` (same_output) {problem}")
    # The two workspaces have different paths, which is not the candidate's doing.
    return result.stdout.replace(os.fsencode(shell.workspace.folder), b"WORKSPACE")


def _difference(before: bytes, after: bytes) -> str:
    lines = zip_longest(before.splitlines(True), after.splitlines(True), fillvalue=b"")
    number, (old, new) = next((n, pair) for n, pair in enumerate(lines, 1) if pair[0] != pair[1])
    column = next(n for n, pair in enumerate(zip_longest(old, new)) if pair[0] != pair[1])
    start = max(0, column - _SHOWN // 3)
    was, now = (repr(line[start:][:_SHOWN].decode(errors="replace")) for line in (old, new))
    return one_line(f"Line {number} was {was}, and is {now}.", 4 * _SHOWN)
