"""Sending each candidate another way, and off the baseline when the loop is stuck. Pure."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from automaton.store.records import Candidate, Iteration
from automaton.store.wording import describe_metric
from automaton.system.text import one_line

FAMILIES = {
    "algorithm": "Replace the method where it counts most with one that is better in kind.",
    "less-work": "Find work that is repeated or whose result is never used, and leave it out.",
    "data-structure": "Change how the data is held, so that the common operations suit it better.",
    "common-case": "Treat the most frequent case directly, and keep the general way for the rest.",
    "library": "Let the standard library or a present dependency do what the code does by hand.",
    "batching": "Do many small operations as one, or move them out of the loop that repeats them.",
    "parameters": "Question the constants, sizes, thresholds and defaults.",
    "simplify": "Take out a layer, a conversion or a copy that does not earn its place.",
}
TASK_FAMILIES = {
    "smallest": "Make the smallest change that does the task.",
    "root-cause": "Find the underlying cause or need, and deal with it there.",
    "test-first": "Write the test that shows what is missing, edge cases included, then pass it.",
    "restructure": "First reshape the code so that the task becomes easy, then do it.",
}
_STONES = 3


class Entry(Struct, frozen=True):
    """What one candidate is told, and the commit that it builds on if not the baseline."""

    number: int
    family: str | None = None
    steering: str = ""
    start: str | None = None


def steer(
    count: int, families: Sequence[str], for_task: bool, past: Sequence[Iteration]
) -> list[Entry]:
    """One entry for each candidate. Families that landed go first, and those that did not, last."""
    if count == 1 and not families:
        return [Entry(1)]
    known = TASK_FAMILIES if for_task else FAMILIES
    tries = Counter(known.approach for entry in past for known in entry.candidates)
    wins = Counter(entry.approach for entry in past if entry.outcome == "landed")
    names = dict.fromkeys(families or known)
    order = sorted(names, key=lambda name: -(wins[name] + 1) / (tries[name] + 2))
    entries = []
    for index in range(count):
        lap, place = divmod(index, len(order))
        family = order[place]
        lines = [f"{family}: {known[family]}" if family in known else family]
        if others := [name for name in order[:count] if name != family]:
            lines.append(f"Other agents are trying these, so leave them: {'; '.join(others)}.")
        if lap:
            lines.append(f"Others share your approach. Take its opportunity number {lap + 1}.")
        entries.append(Entry(index + 1, family, "\n".join(lines)))
    return entries


def stepping_stones(past: Sequence[Iteration], baseline: str, digest: str) -> list[Candidate]:
    """The candidates on this baseline that passed every gate and came nearest to landing."""
    near = [
        candidate
        for entry in reversed(past)
        if (entry.baseline, entry.definition, entry.purpose) == (baseline, digest[:12], "metric")
        for candidate in entry.candidates
        if candidate.commit and candidate.verdict.reason in ("no-gain", "inconclusive")
    ]
    # Among equals the latest wins, so steps that gain nothing alone can add up.
    return sorted(near, key=gain_of, reverse=True)[:_STONES]


def gain_of(candidate: Candidate) -> float:
    metric = candidate.verdict.metric
    return metric.gain or 0.0 if metric else 0.0


def branch_out(entries: Sequence[Entry], stones: Sequence[Candidate], stuck: int) -> list[Entry]:
    """Have every other candidate build on a stone. A lone one does so every other iteration.

    `stuck` counts the iterations since the stall began.
    """
    changed = list(entries)
    for index, entry in enumerate(entries):
        turn, rest = divmod(stuck * len(entries) + index, 2)
        if stones and not rest:
            stone = stones[turn % len(stones)]
            steering = f"{entry.steering}\n\n{_invitation(stone)}".strip()
            changed[index] = replace(entry, start=stone.commit, steering=steering)
    return changed


def _invitation(stone: Candidate) -> str:
    metric = stone.verdict.metric
    subject = one_line(stone.summary.partition("\n")[0], 100)
    return (
        "Nothing has landed for a while. The workspace holds an earlier change (`git show HEAD`), "
        f"{subject!r}, that passed the gates but did not gain enough"
        f"{f': {describe_metric(metric)}' if metric else ''}. Build on it. "
        "The two are judged as one change, which has to beat the baseline."
    )
