"""Finding an iteration's best candidate."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from automaton.engine import journal, runners_up
from automaton.engine.arena import Arena, ThisMachine
from automaton.engine.brief import Brief
from automaton.engine.candidate import UNJUDGED
from automaton.engine.heats import first_pairs, run_heats
from automaton.engine.ranking import dropped, ends_the_finals, has_passed, merit, outranked, rank
from automaton.engine.steering import Entry, branch_out, steer, stepping_stones
from automaton.engine.vetting import settle
from automaton.judge.calibrating import known_calibration
from automaton.judge.judging import Qualified
from automaton.loops.context import Context
from automaton.loops.log import history
from automaton.loops.records import Candidate, Comparison, Verdict
from automaton.loops.state import load_state
from automaton.system.text import counted

_REMEMBERED = 50


def compete(context: Context, brief: Brief) -> tuple[Candidate, Qualified | None]:
    """The candidate that speaks for the iteration, with its verdict."""
    with _arena(context, brief) as arena:
        field: list[Candidate] = []
        if waiting := runners_up.rebased(context, brief):
            field = _judge(context, brief, arena, waiting, repair=False)
            runners_up.forget(context.loop)
        if not any(map(has_passed, field)):
            field = _judge(context, brief, arena, _propose(context, brief, arena), repair=True)
        best, *others = rank(field, context.definition.metric.sign)
        if not has_passed(best):
            return best, None
        runners_up.remember(context, brief, others)
        for other in filter(has_passed, others):
            journal.note(context.loop, outranked(other, best))
        return best, arena.qualified(best)


@contextmanager
def _arena(context: Context, brief: Brief) -> Iterator[Arena]:
    if not context.definition.cluster.address:
        yield ThisMachine(context, brief)
        return
    from automaton.engine.cluster.connection import connect
    from automaton.engine.cluster.coordinator import Cluster

    with connect(context) as connection:
        yield Cluster(context, brief, connection)


def _propose(context: Context, brief: Brief, arena: Arena) -> list[Candidate]:
    definition = context.definition
    if definition.agent.is_free:
        return arena.propose([Entry(number + 1) for number in range(definition.candidates)])
    entries = _entries(context, brief)
    turned_away: list[Candidate] = []
    if definition.strategy == "planned":
        from automaton.engine.planning import plan

        entries, turned_away = plan(context, brief, entries)
    return [*arena.propose(entries), *turned_away]


def _entries(context: Context, brief: Brief) -> list[Entry]:
    definition = context.definition
    stuck = -1 if brief.task else load_state(context.loop).stall - definition.limits.stall
    if definition.candidates == 1 and not definition.families and stuck < 0:
        return [Entry(1)]
    past = history(context.loop, _REMEMBERED)
    entries = steer(definition.candidates, definition.families, brief.task is not None, past)
    if stuck < 0:
        return entries
    return branch_out(entries, stepping_stones(past, brief.baseline.commit, context.digest), stuck)


def _judge(
    context: Context, brief: Brief, arena: Arena, candidates: Sequence[Candidate], repair: bool
) -> list[Candidate]:
    """Every candidate, with its verdict."""
    field = [
        known if known.verdict == UNJUDGED else settle(context, brief, known, known.verdict)
        for known in _without_twins(context, candidates)
    ]
    running, out = _split(field)
    noisy = brief.baseline.value is not None and not context.definition.metric.is_exact
    needs_heats = noisy and len(running) > 1
    running, stopped = _split(arena.admit(running, repair, final=not needs_heats))
    return [*out, *stopped, *(_heats_and_finals(context, brief, arena, running) if running else ())]


def _split(field: Sequence[Candidate]) -> tuple[list[Candidate], list[Candidate]]:
    running = [candidate for candidate in field if candidate.verdict == UNJUDGED]
    return running, [candidate for candidate in field if candidate.verdict != UNJUDGED]


def _without_twins(context: Context, candidates: Sequence[Candidate]) -> Sequence[Candidate]:
    """The same change is judged once, however many agents came up with it."""
    if len(candidates) == 1:
        return candidates
    firsts: dict[str, int] = {}
    field = []
    for candidate in candidates:
        if candidate.commit and candidate.verdict == UNJUDGED:
            first = firsts.setdefault(context.repo.tree(candidate.commit), candidate.number)
            if first != candidate.number:
                twin = Verdict("rejected", "duplicate", f"Candidate {first} is the same change.")
                candidate = replace(candidate, verdict=twin)
        field.append(candidate)
    return field


def _heats_and_finals(
    context: Context, brief: Brief, arena: Arena, running: Sequence[Candidate]
) -> list[Candidate]:
    field = {candidate.number: candidate for candidate in running}
    seen: dict[int, Comparison] = {}

    def race(numbers: Sequence[int], pairs: int) -> list[float | None]:
        context.say(f"A heat of {len(numbers)} candidates, with {counted(pairs, 'pair')} each")
        results = arena.race([field[number] for number in numbers], pairs)
        for number, result in zip(numbers, results, strict=True):
            if isinstance(result, Verdict):
                field[number] = settle(context, brief, field[number], result)
            else:
                seen[number] = result
        sign = context.definition.metric.sign
        return [None if isinstance(result, Verdict) else merit(result, sign) for result in results]

    decided = None
    for number, _, _ in run_heats(list(field), race, *_heat_sizes(context)):
        if decided is None:
            field[number] = arena.measure(field[number])
            decided = number if ends_the_finals(field[number].verdict) else None
            continue
        # So few pairs prove nothing against it, so it is not remembered as a failure.
        field[number] = dropped(field[number], seen[number], decided)
        journal.note(context.loop, field[number])
    return list(field.values())


def _heat_sizes(context: Context) -> tuple[int, float]:
    """The first heat's pairs, and how many fit in the half of the time that the final leaves."""
    metric, known = context.definition.metric, known_calibration(context)
    pairs = min(first_pairs(known.noise if known else 0, metric.resolution), metric.max_pairs)
    if not known or not known.pair_seconds:
        return pairs, math.inf
    return pairs, (context.scope.deadline - time.monotonic()) / 2 / known.pair_seconds
