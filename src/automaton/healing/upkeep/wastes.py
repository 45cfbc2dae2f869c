"""The kinds of waste that a loop's records show: how each is found, mended and measured. Pure."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import mean
from typing import NamedTuple

import msgspec

from automaton.healing.patterns import REPEATS, gate_failures, is_blurred
from automaton.healing.upkeep.gate_logs import GateLog
from automaton.loops.definition import Definition
from automaton.store.records import Iteration
from automaton.store.wording import total_cost
from automaton.system.text import counted, duration, listing, one_line
from automaton.system.workspace import literal_pattern

_DAY = 86400
_FRUITLESS = 5
_MORE_MEASURING = 4
_SLOW_SECONDS = 0.5

Entries = Sequence[Iteration]


class Evidence(NamedTuple):
    """A stretch of one loop's iterations, oldest first, under one definition."""

    definition: Definition
    entries: Entries
    gates: Callable[[Iteration], list[GateLog]]


class Finding(NamedTuple):
    changes: dict[str, object]
    """The new value of each key."""
    headline: str
    evidence: str
    saving: str


class Waste(NamedTuple):
    find: Callable[[Evidence], Finding | None]
    measure: Callable[[Evidence], float | None]
    """Lower is better. None while there is too little to tell."""
    words: str
    """The measure in words, with a field for its value."""


def _named(entries: Entries) -> str:
    return f"iterations {listing([str(entry.iteration) for entry in entries], 8)}"


def _loss(entries: Entries) -> str:
    time = duration(sum(entry.seconds or 0 for entry in entries))
    is_paid = any(entry.cost and entry.cost.usd for entry in entries)
    return f"{time} and {total_cost(list(entries))}" if is_paid else time


def _share(some: Entries, among: Entries) -> float | None:
    return len(some) / len(among) if len(among) >= REPEATS else None


def _calls(seen: Evidence) -> tuple[Entries, Entries]:
    """The iterations whose agent was cut off, and all in which one worked."""
    cut = [
        entry
        for entry in seen.entries
        if entry.reason == "timeout" and " timed out after " in (entry.detail or "")
    ]
    return cut, [e for e in seen.entries if e in cut or e.outcome not in ("failed", "interrupted")]


def _cut_off(seen: Evidence) -> Finding | None:
    (cut, calls), old = _calls(seen), seen.definition.agent.timeout_seconds
    if len(cut) < REPEATS or 3 * len(cut) < len(calls):
        return None
    new = math.ceil(2 * old)
    changes: dict[str, object] = {"agent.timeout_seconds": new}
    # A call may be followed by a repair, and the judge needs its time too.
    if (room := seen.definition.limits.iteration_seconds) < 2.5 * new:
        changes["limits.iteration_seconds"] = math.ceil(room + 2 * (new - old))
    return Finding(
        changes,
        f"raise {' and '.join(changes)}, so that a call has {duration(new)}",
        f"{len(cut)} of {counted(len(calls), 'call')} were cut off after {old:g} s, and their work "
        f"was thrown away ({_named(cut)}).",
        f"up to {_loss(cut)} in every {counted(len(calls), 'iteration')}.",
    )


def _verdicts(seen: Evidence) -> tuple[Entries, Entries]:
    """The changes that the owner has turned down, and all that reached them."""
    dropped = [
        entry
        for entry in seen.entries
        if entry.reason == "dropped"
        or (entry.detail or "").startswith(("Dropped by the user", "The user took it back"))
    ]
    return dropped, [e for e in seen.entries if e in dropped or e.outcome == "landed"]


def _dropped(seen: Evidence) -> Finding | None:
    (dropped, offered), definition = _verdicts(seen), seen.definition
    if len(dropped) < REPEATS or 2 * len(dropped) <= len(offered):
        return None
    evidence = f"You dropped {len(dropped)} of its {len(offered)} changes ({_named(dropped)})."
    saving = f"up to {_loss(dropped)}, and your time to read {counted(len(dropped), 'change')}."
    kept = {path for entry in offered if entry not in dropped for path in entry.files}
    touched = Counter(path for entry in dropped for path in entry.files if path not in kept)
    if kept and (paths := [path for path, times in touched.items() if times >= REPEATS]):
        evidence += f" They touched {listing(paths)}, which no change that you kept did."
        sealed = [*definition.sealed, *map(literal_pattern, paths)]
        return Finding({"sealed": sealed}, f"add {listing(paths)} to sealed", evidence, saving)
    if definition.limits.waiting == 1:
        return None
    changes: dict[str, object] = {"limits.waiting": 1}
    headline = "set limits.waiting to 1, so that it learns your verdict before it goes on"
    if definition.land.mode == "merge":
        changes["land.mode"] = "branch"
        headline = f"set land.mode to branch, and {headline}"
    return Finding(changes, headline, evidence, saving)


def _measurements(seen: Evidence) -> tuple[Entries, Entries]:
    measured = [entry for entry in seen.entries if entry.metric and entry.metric.interval]
    return list(filter(is_blurred, measured)), measured


def _noisy(seen: Evidence) -> Finding | None:
    (blurred, measured), metric = _measurements(seen), seen.definition.metric
    if len(blurred) < REPEATS or 2 * len(blurred) <= len(measured):
        return None
    pairs = max(entry.metric.pairs or 0 for entry in blurred if entry.metric)
    changes: dict[str, object] = {}
    if (wanted := _MORE_MEASURING * pairs) > metric.max_pairs:
        changes["metric.max_pairs"] = wanted
    if pairs < metric.max_pairs:
        changes["metric.max_seconds"] = seconds = math.ceil(_MORE_MEASURING * metric.max_seconds)
        room = seen.definition.limits.iteration_seconds
        changes["limits.iteration_seconds"] = math.ceil(room + seconds - metric.max_seconds)
    return Finding(
        changes,
        f"raise {' and '.join(changes)}, for four times as many measurements",
        f"The metric is too noisy for its gains: {len(blurred)} of {len(measured)} verdicts could "
        f"not tell a gain from none, with up to {counted(pairs, 'pair')} ({_named(blurred)}).",
        f"up to {_loss(blurred)}, as four times the pairs halve the uncertainty.",
    )


def _gate_seconds(seen: Evidence) -> float | None:
    failed = [entry for entry in seen.entries if entry.reason == "gate"]
    times = [sum(run.seconds for run in runs) for entry in failed if (runs := seen.gates(entry))]
    return mean(times) if times else None


def _slow_gate_first(seen: Evidence) -> Finding | None:
    rejected = [entry for entry in seen.entries if entry.reason == "gate"]
    commands = [gate.command for gate in seen.definition.all_gates]
    for command, failures in gate_failures(rejected).items():
        is_usual = len(failures) >= REPEATS and 3 * len(failures) >= 2 * len(rejected)
        if not is_usual or command not in commands[1:]:
            continue
        runs = [run for entry in failures for run in seen.gates(entry)]
        own = [run.seconds for run in runs if run.command == command.rstrip()]
        place = commands.index(command)
        ahead = {each.rstrip() for each in commands[:place]}
        waited = sum(run.seconds for run in runs if run.command in ahead)
        if not own or waited / len(failures) < _SLOW_SECONDS or waited < 2 * sum(own):
            continue
        gates = msgspec.to_builtins(seen.definition.gates)
        return Finding(
            {"gates": [gates.pop(place), *gates]},
            f"put `{one_line(command, 60)}` first in gates",
            f"It takes {mean(own):.1f} s and failed in {_named(failures)}, each time after "
            f"{waited / len(failures):.1f} s in the gates ahead of it.",
            f"{waited / len(failures):.1f} s for each change that it turns away.",
        )
    return None


def _in_vain(entries: Entries) -> Entries:
    lost = (entry for entry in entries if entry.outcome in ("no-change", "rejected"))
    paid = (entry for entry in lost if entry.cost and entry.cost.usd)
    return [entry for entry in paid if entry.reason not in ("conflict", "dropped")]


def _usd(entries: Entries) -> float:
    return sum(entry.cost.usd or 0 for entry in entries if entry.cost)


def _a_day(definition: Definition, usd: float) -> float:
    """What iterations that cost so much come to, at the loop's schedule and within its cap."""
    cap = definition.limits.usd_per_day
    return min(usd * _DAY / definition.schedule.interval_seconds, math.inf if cap is None else cap)


def _lost_a_day(seen: Evidence) -> float | None:
    """Not by the clock, or a burst of ticks by hand would pass for the loop's rate."""
    if len(paid := [entry for entry in seen.entries if entry.cost]) < REPEATS:
        return None
    share = _usd(_in_vain(paid)) / _usd(paid) if _usd(paid) else 0
    return share * _a_day(seen.definition, _usd(paid) / len(paid))


def _nothing_kept(seen: Evidence) -> Finding | None:
    definition, entries = seen.definition, seen.entries
    kept = [i for i, entry in enumerate(entries) if entry.outcome in ("landed", "held")]
    lost = _in_vain(entries[max(kept, default=-1) + 1 :])
    # A loop that has kept something lately gets more patience.
    if len(lost) < (2 if kept else 1) * _FRUITLESS:
        return None
    each = _usd(lost) / len(lost)
    if (rate := _a_day(definition, each)) <= each:
        return None
    return Finding(
        {"schedule.interval_seconds": _DAY},
        f"set schedule.interval_seconds to {_DAY}, for one try a day",
        f"It has spent {total_cost(list(lost))} with nothing kept ({_named(lost)}).",
        f"up to ${rate - each:.2f} a day.",
    )


WASTES = {
    "cut-off": Waste(_cut_off, lambda seen: _share(*_calls(seen)), "{:.0%} of calls cut off"),
    "dropped": Waste(_dropped, lambda seen: _share(*_verdicts(seen)), "{:.0%} of changes dropped"),
    "noise": Waste(
        _noisy, lambda seen: _share(*_measurements(seen)), "{:.0%} of verdicts left open"
    ),
    "gate-order": Waste(_slow_gate_first, _gate_seconds, "{:.1f} s of gates for each failure"),
    "nothing-kept": Waste(_nothing_kept, _lost_a_day, "${:.2f} a day for nothing, at its schedule"),
}
"""A particular cause comes before the general one, which it may explain."""
