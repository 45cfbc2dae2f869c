"""What a period has cost, by the role in which the agent was called."""

import math
from collections import defaultdict

from automaton.reports.period import Period
from automaton.store.calls import calls_since
from automaton.store.healing import healer_notes
from automaton.store.loop import Loop
from automaton.store.records import Cost, Iteration, sum_costs
from automaton.store.wording import describe_cost, describe_costs

Spending = dict[str, list[Cost]]
_ROUNDING = 1e-6


def spending_of(loop: Loop, period: Period) -> Spending:
    """Where a call was not noted by itself, the record of its iteration or its look stands in."""
    entries, run = period.entries, period.run
    if not entries and period.opens is None:
        return {}
    starts = (entry.started.timestamp() for entry in entries if entry.started)
    opens = next(starts, 0) if period.opens is None else period.opens
    closes = run.ended.timestamp() if run and run.ended else math.inf
    numbers = {entry.iteration or 0 for entry in entries}
    first, last = min(numbers, default=0), max(numbers, default=0)

    def belongs(moment: float, number: int) -> bool:
        """Ticks that came while a run was stopped are not that run's."""
        return opens <= moment <= closes and (number in numbers or not first < number < last)

    spending: Spending = defaultdict(list)
    noted: dict[tuple[int, bool], list[Cost]] = defaultdict(list)
    for call in calls_since(loop, opens):
        noted[call.iteration, call.role == "healer"].append(call.cost)
        if belongs(call.started, call.iteration):
            spending[call.role].append(call.cost)
    for entry in entries:
        if rest := _not_noted(entry, noted.get((entry.iteration or 0, False), [])):
            spending["work"].append(rest)
    for note in healer_notes(loop):
        is_noted = (note.iteration, True) in noted
        if note.cost and not is_noted and belongs(note.time.timestamp(), note.iteration):
            spending["healer"].append(note.cost)
    return dict(spending)


def _not_noted(entry: Iteration, noted: list[Cost]) -> Cost | None:
    if not entry.cost or not (known := sum_costs(noted)):
        return entry.cost
    rest = entry.cost.beyond(known)
    return rest if (rest.usd or 0) > _ROUNDING else None


def all_costs(spending: Spending) -> list[Cost]:
    return [cost for costs in spending.values() for cost in costs]


def by_role(spending: Spending) -> dict[str, Cost]:
    """The dearest first."""
    sums = {role: sum_costs(costs) or Cost() for role, costs in spending.items()}
    return dict(sorted(sums.items(), key=lambda pair: -(pair[1].usd or 0)))


def describe_spending(spending: Spending) -> str:
    """Such as `$1.82 (healer $1.50, work $0.32)`."""
    words = describe_costs(all_costs(spending))
    if spending.keys() <= {"work"}:
        return words
    parts = (f"{role} {describe_cost(Cost(cost.usd))}" for role, cost in by_role(spending).items())
    return f"{words} ({', '.join(parts)})"
