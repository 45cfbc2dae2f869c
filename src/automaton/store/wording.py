"""Records in words, the same in commits, prompts and reports."""

from automaton.store.records import Comparison, Cost, Iteration, Tests, Verdict, sum_costs


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:.5g}"


def describe_metric(metric: Comparison) -> str:
    unit = f" {metric.unit}" if metric.unit else ""
    if metric.after is None:
        return f"{number(metric.before)}{unit}"
    notes = []
    if metric.gain:
        notes.append(describe_change(metric))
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


def describe_outcome(ending: Iteration | Verdict) -> str:
    return f"{ending.outcome} ({ending.reason})" if ending.reason else ending.outcome


def describe_change(metric: Comparison) -> str:
    """The shortest true account of a comparison, for a column."""
    if metric.gain:
        return f"{abs(metric.gain):.1%} {'better' if metric.gain > 0 else 'worse'}"
    if metric.after is None:
        return number(metric.before)
    if metric.after == metric.before:
        return "the same"
    return f"{number(metric.before)} -> {number(metric.after)}"


def subject(iteration: Iteration) -> str:
    """What an iteration changed or, if it made no commit, what became of it."""
    text = iteration.summary if iteration.commit else iteration.detail or iteration.summary
    return text.strip().partition("\n")[0]


def count_outcomes(iterations: list[Iteration]) -> str:
    """Such as `3 landed, 8 rejected`."""
    counts = {"landed": 0}
    for iteration in iterations:
        counts[iteration.outcome] = counts.get(iteration.outcome, 0) + 1
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def total_cost(iterations: list[Iteration]) -> str:
    """What they cost together. One whose cost is unknown is never counted as free."""
    costs = [iteration.cost for iteration in iterations if iteration.cost]
    total = sum_costs(costs)
    unknown = sum(cost.usd is None for cost in costs)
    if not unknown or unknown == len(costs):
        return describe_cost(total)
    known = describe_cost(total) if total and total.usd else "nothing known"
    return f"{known}, and {unknown:,} more at an unknown cost"
