"""Runs and dry runs in words: what they may use, how far they are, and what came of them."""

from pathlib import Path

from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.runs import Budget, Run
from automaton.loops.scores import Score, describe_scores
from automaton.loops.wording import describe_cost, describe_metric, describe_outcome, describe_tests
from automaton.system.text import counted, duration, one_line

_PATCH_LINES = 200


def describe_budget(budget: Budget) -> str:
    ends = [
        duration(budget.seconds) if budget.seconds else None,
        counted(budget.iterations, "iteration") if budget.iterations else None,
        None if budget.usd is None else f"${budget.usd:.2f}",
        "the first landing" if budget.until_landed else None,
    ]
    named = list(filter(None, ends))
    return f"It stops after {' or '.join(named)}{', whichever is first' * (len(named) > 1)}."


def progress_line(run: Run, record: Iteration) -> str:
    clock = (
        f"{int(run.seconds) // 3600}:{int(run.seconds) // 60 % 60:02}:{int(run.seconds) % 60:02}"
    )
    what = record.summary.partition("\n")[0] if record.commit else record.detail or ""
    facts = [
        f"{clock}  {record.iteration or '-':>3}  {describe_outcome(record)}",
        one_line(what, 72),
        describe_metric(record.metric) if record.metric else None,
        describe_cost(record.cost) if record.cost and record.cost.usd else None,
    ]
    return "  ".join(filter(None, facts))


def render_run(loop: Loop, run: Run, scores: list[Score]) -> str:
    facts = {
        "Work": f"{counted(run.iterations, 'iteration')} in {duration(run.seconds)}",
        "Landed": str(run.landed),
        "Cost": describe_cost(run.cost),
        "Tags": ", ".join(run.tags),
    }
    lines = [f"Run {run.id} of {loop.name} stopped ({run.reason}). {run.detail}"]
    lines += [f"  {label:<8}{value}" for label, value in facts.items()]
    lines += [f"  {line}" for line in describe_scores(scores) if run.iterations]
    if run.landed:
        lines.append(f"Read {loop.command('report')}; take the work with {loop.command('apply')}.")
    return "\n".join(lines)


def render_dry_run(loop: Loop, record: Iteration, patch: str, logs: Path | None) -> str:
    """It names no commit and no iteration, as neither exists afterwards."""
    lines = patch.splitlines()
    if len(lines) > _PATCH_LINES:
        lines[_PATCH_LINES:] = [f"[{len(lines) - _PATCH_LINES:,} more lines: --json has them all]"]
    facts = {
        "Change": record.commit and record.summary.partition("\n")[0],
        "Metric": record.metric and describe_metric(record.metric),
        "Tests": record.tests and describe_tests(record.tests),
        "Cost": record.cost and describe_cost(record.cost),
        "Logs": logs,
    }
    lines.append(f"Dry run of {loop.name}: a tick would end {describe_outcome(record)}.")
    lines += [f"  {label:<8}{value}" for label, value in facts.items() if value]
    notes = [*(record.detail or "").splitlines(), *(f"Warning: {w}" for w in record.warnings)]
    return "\n".join([*lines, *(f"  {note}" for note in notes), "Nothing was changed."])
