"""Iterations as text: one line each in the log, and in full for a tick or `--show`."""

from automaton.loops.loop import Loop
from automaton.loops.records import Iteration
from automaton.loops.wording import describe_cost, describe_metric, describe_outcome, describe_tests
from automaton.system.text import one_line


def log_line(entry: Iteration) -> str:
    when = f"{entry.started.astimezone():%m-%d %H:%M}" if entry.started else ""
    what = entry.summary.partition("\n")[0] if entry.commit else entry.detail or ""
    change = f"  {describe_metric(entry.metric)}" if entry.metric else ""
    return (
        f"{entry.iteration:>4}  {when}  {describe_outcome(entry):<24}{one_line(what, 72)}{change}"
    )


def render_iteration(loop: Loop, entry: Iteration) -> str:
    title = f"Iteration {entry.iteration}" if entry.iteration else "Tick"
    facts = {
        "Change": entry.commit and entry.summary.partition("\n")[0],
        "Commit": entry.commit and entry.commit[:12],
        "Metric": entry.metric and describe_metric(entry.metric),
        "Tests": entry.tests and describe_tests(entry.tests),
        "Cost": entry.cost and describe_cost(entry.cost),
    }
    lines = [f"{title} of {loop.name}: {describe_outcome(entry)}"]
    lines += [f"  {label:<8}{value}" for label, value in facts.items() if value]
    notes = [*(entry.detail or "").splitlines(), *(f"Warning: {text}" for text in entry.warnings)]
    lines += [f"  {note}" for note in notes]
    if entry.outcome == "held":
        lines.append(f"  Accept it with {loop.command('apply', entry.iteration)}.")
    return "\n".join(lines)
