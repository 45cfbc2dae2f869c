"""Records in words, the same in commits, prompts and reports."""

from automaton.loops.records import Comparison, Cost, Iteration, Tests


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


def describe_metric(metric: Comparison) -> str:
    unit = f" {metric.unit}" if metric.unit else ""
    if metric.after is None:
        return f"{number(metric.before)}{unit}"
    notes = []
    if metric.gain:
        notes.append(f"{abs(metric.gain):.1%} {'better' if metric.gain > 0 else 'worse'}")
    if metric.interval:
        notes.append(f"gain between {metric.interval[0]:.1%} and {metric.interval[1]:.1%}")
    if metric.pairs and metric.pairs > 1:
        notes.append(f"{metric.pairs} pairs")
    change = f"{number(metric.before)} -> {number(metric.after)}{unit}"
    return f"{change} ({', '.join(notes)})" if notes else change


def describe_cost(cost: Cost | None) -> str:
    if cost is None or (cost.usd == 0 and not cost.tokens):
        return "none"
    usd = "unknown" if cost.usd is None else f"${cost.usd:.{2 if cost.usd >= 0.1 else 4}f}"
    return f"{usd}, {cost.tokens:,} tokens" if cost.tokens else usd


def describe_tests(tests: Tests) -> str:
    return f"{tests.passed:,} passed, {tests.skipped:,} skipped"


def describe_outcome(iteration: Iteration) -> str:
    return f"{iteration.outcome} ({iteration.reason})" if iteration.reason else iteration.outcome
