"""Records in words, the same in commits, prompts and reports."""

import textwrap

from automaton.store.records import (
    Behaviour,
    Comparison,
    Cost,
    Iteration,
    Tests,
    Verdict,
    lost_to_another,
    sum_costs,
)
from automaton.system.text import counted, one_line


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


def describe_behaviour(behaviour: Behaviour) -> str:
    """It never says that the two are equal, as no number of calls shows that."""
    parts = []
    if behaviour.lines is not None:
        ran = f"the changed lines ran ({one_line(behaviour.lines, 300)})"
        parts.append(ran if behaviour.lines else "the code compiles to the same")
    if behaviour.calls:
        parts.append(f"no difference found in {counted(behaviour.calls, 'call')}")
    elif behaviour.lines:
        parts.append("no call could be compared")
    if behaviour.challenges == 0:
        parts.append("the challenger reported no difference, and left no program to run")
    elif behaviour.challenges:
        parts.append(f"none found by the challenger's {counted(behaviour.challenges, 'program')}")
    return "; ".join([*parts, *(f"not checked: {why}" for why in behaviour.unchecked)])


def describe_difference(program: str, before: str, after: str) -> str:
    """Long outputs are cut to the part in which they differ."""
    pairs = enumerate(zip(before, after, strict=False))
    same = next((n for n, (old, new) in pairs if old != new), min(len(before), len(after)))
    start = max(same - 200, 0) if max(len(before), len(after)) > 500 else 0
    lines = ["This program shows it:", textwrap.indent(program.strip()[:2400], "    ")]
    for label, text in (("Before:", before), ("After: ", after)):
        part = "..." * bool(start) + text[start:][:500] + "..." * (len(text) > start + 500)
        lines.append(f"{label} {textwrap.indent(part, ' ' * 8).lstrip()}")
    return "\n".join(lines)


def describe_outcome(ending: Iteration | Verdict) -> str:
    if ending.reason == "no-gain" and lost_to_another(ending):
        return "not chosen"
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


def is_proposal(iteration: Iteration) -> bool:
    """Whether it offers something other than a commit, such as a change to another loop."""
    was_offered = iteration.outcome in ("held", "landed", "rolled-back")
    return not iteration.commit and (was_offered or iteration.reason in ("dropped", "conflict"))


def subject(iteration: Iteration) -> str:
    """What an iteration changed or, if it made no commit, what became of it."""
    is_change = iteration.commit or (is_proposal(iteration) and iteration.summary)
    text = iteration.summary if is_change else iteration.detail or iteration.summary
    return text.strip().partition("\n")[0]


def count_outcomes(iterations: list[Iteration]) -> str:
    """Such as `3 landed, 8 rejected`."""
    counts = {"landed": 0}
    for iteration in iterations:
        counts[iteration.outcome] = counts.get(iteration.outcome, 0) + 1
    return ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())


def total_cost(iterations: list[Iteration]) -> str:
    return describe_costs([iteration.cost for iteration in iterations if iteration.cost])


def describe_costs(costs: list[Cost]) -> str:
    """What they come to together. One that is unknown is never counted as free."""
    total = sum_costs(costs)
    unknown = sum(cost.usd is None for cost in costs)
    if not unknown or unknown == len(costs):
        return describe_cost(total)
    known = describe_cost(total) if total and total.usd else "nothing known"
    return f"{known}, and {unknown:,} more at an unknown cost"
