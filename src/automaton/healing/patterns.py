"""The built-in rules: what no single iteration shows. Pure."""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from msgspec import Struct

from automaton.loops.definition import Definition
from automaton.store.records import Iteration
from automaton.system.text import counted, listing, one_line

REPEATS = 3
_COST_RISE = 2
_WORTH_SEEING = 0.1
_GATE = re.compile(r"The gate `(.+?)` (?:exited|timed out|changed)", re.DOTALL)

Entries = Sequence[Iteration]
Trials = Mapping[str, Sequence[bool]]
"""Whether a gate passed, for each of several runs on one commit."""


class Finding(Struct, frozen=True):
    key: str
    """The same for as long as the trouble is the same."""
    text: str
    advice: str


def find_patterns(definition: Definition, entries: Entries, trials: Trials) -> list[Finding]:
    """The troubles of these iterations, which come oldest first. The most urgent leads."""
    return [
        *_gates(entries, trials),
        *_noise(entries),
        *_rising_cost(entries),
        *_stall(definition, entries),
    ]


def _numbers(entries: Entries) -> str:
    return listing([str(entry.iteration) for entry in entries])


def gate_failures(entries: Entries) -> dict[str, list[Iteration]]:
    """The iterations in which each gate failed, by its command."""
    failures = defaultdict(list)
    for entry in entries:
        if found := entry.reason in ("gate", "baseline") and _GATE.search(entry.detail or ""):
            failures[found[1]].append(entry)
    return dict(failures)


def _gates(entries: Entries, trials: Trials) -> Iterator[Finding]:
    for command, failures in gate_failures(entries).items():
        gate, results = one_line(command), trials.get(command, ())
        if len(set(results)) > 1:
            yield Finding(
                f"flaky {gate}",
                f"The gate `{gate}` is flaky: it passed {sum(results)} of {len(results)} runs on "
                f"one commit, and failed in iterations {_numbers(failures)}.",
                "Find what it depends on beside the code, such as time, order or chance, and "
                "remove that.",
            )
        elif len(failures) >= REPEATS:
            yield Finding(
                f"gate {gate}",
                f"The gate `{gate}` fails again and again: in iterations {_numbers(failures)}.",
                "Find what these failures share, and mend that cause in the code.",
            )


def _noise(entries: Entries) -> Iterator[Finding]:
    measured = [entry for entry in entries if entry.metric and entry.metric.interval]
    blurred = [entry for entry in measured if is_blurred(entry)]
    if len(blurred) >= REPEATS and 2 * len(blurred) > len(measured):
        yield Finding(
            "noise",
            f"The metric is too noisy for its gains: {len(blurred)} of {len(measured)} "
            f"measurements could not tell a gain from a loss (iterations {_numbers(blurred)}).",
            "Make the measured work steadier. The owner can also raise metric.max_pairs and "
            "metric.max_seconds, or set metric.read to cpu or instructions.",
        )


def is_blurred(entry: Iteration) -> bool:
    assert entry.metric and entry.metric.interval
    low, high = entry.metric.interval
    return entry.reason == "inconclusive" or (low < 0 and high > _WORTH_SEEING)


def _rising_cost(entries: Entries) -> Iterator[Finding]:
    """Medians, so that one dear iteration is no trend."""
    for unit, name in (("usd", "USD"), ("tokens", "tokens")):
        costs = [amount for entry in entries if (amount := getattr(entry.cost, unit, None))]
        if len(costs) < 2 * REPEATS:
            continue
        earlier, lately = statistics.median(costs[:-REPEATS]), statistics.median(costs[-REPEATS:])
        if lately >= _COST_RISE * earlier:
            yield Finding(
                "cost",
                f"The cost of an iteration is rising: from {earlier:g} to {lately:g} {name}.",
                "Look for what agents have to read or run again and again, and make it smaller.",
            )
        return


def _stall(definition: Definition, entries: Entries) -> Iterator[Finding]:
    """Said at half of `limits.stall`, while there is still time before the loop backs off."""
    barren = list(takewhile(lambda entry: entry.outcome != "landed", reversed(entries)))
    tried = [entry for entry in barren if entry.outcome not in ("interrupted", "failed", "held")]
    if len(tried) >= min(definition.limits.stall, max(REPEATS, definition.limits.stall // 2)):
        endings = sorted({entry.reason or entry.outcome for entry in tried})
        yield Finding(
            "stall",
            f"The loop has stalled: nothing landed in {counted(len(barren), 'iteration')} "
            f"({listing(endings)}).",
            "Work toward the goal in a part of the code, and in a way, that has not been tried.",
        )
