"""Finding an iteration's best candidate."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from automaton.checks.check import Brief
from automaton.checks.judge import LAST
from automaton.iteration.candidate import Proposal, may_be_repaired, settle, vet
from automaton.measure.calibration import known_calibration
from automaton.queue import journal
from automaton.search import runners_up
from automaton.search.arena import Arena, ThisMachine, for_candidate
from automaton.search.ranking import dropped, ends_the_finals, merit, outranked, rank
from automaton.search.steering import Entry, branch_out, steer, stepping_stones
from automaton.search.successive_halving import first_pairs, run_heats
from automaton.store.log import history
from automaton.store.records import Comparison, Verdict
from automaton.store.state import load_state
from automaton.system.git.private import PrivateRepo
from automaton.system.text import counted
from automaton.workspaces.context import Context

_REMEMBERED = 50


def compete(context: Context, brief: Brief) -> Proposal:
    """The candidate that speaks for the iteration, judged."""
    with _arena(context, brief) as arena:
        field: list[Proposal] = []
        if waiting := runners_up.rebased(context, brief):
            field = _judge(context, brief, arena, waiting, repair=False)
            runners_up.forget(context.loop)
        if not any(each.is_standing for each in field):
            field = _judge(context, brief, arena, _propose(context, brief, arena), repair=True)
        best, *others = field
        if best.is_standing:
            runners_up.remember(context, brief, others)
            for other in (other for other in others if other.is_standing):
                journal.note(context.loop, outranked(other, best).record())
        return best


@contextmanager
def _arena(context: Context, brief: Brief) -> Iterator[Arena]:
    if not context.definition.cluster.address:
        yield ThisMachine(context, brief)
        return
    from automaton.search.cluster.connection import connect
    from automaton.search.cluster.coordinator import Cluster

    with connect(context) as connection:
        yield Cluster(context, brief, connection)


def _propose(context: Context, brief: Brief, arena: Arena) -> list[Proposal]:
    definition = context.definition
    if definition.agent.is_free:
        return arena.propose([Entry(number + 1) for number in range(definition.candidates)])
    entries = _entries(context, brief)
    turned_away: list[Proposal] = []
    if definition.strategy == "planned":
        from automaton.search.planning import plan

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
    context: Context, brief: Brief, arena: Arena, candidates: Sequence[Proposal], repair: bool
) -> list[Proposal]:
    """Every candidate, with its verdict, the best first."""
    field = [settle(context, brief, known) for known in _without_twins(context.repo, candidates)]
    running, out = _split(field)
    noisy = brief.baseline.value is not None and not context.definition.metric.is_exact
    needs_heats = noisy and len(running) > 1
    running, stopped = _split(arena.admit(running, repair, final=not needs_heats))
    if needs_heats and running:
        running = _heats_and_finals(context, brief, arena, running)
        field = rank([*out, *stopped, *running], context.definition.metric.sign)
    else:
        field = _winner_first(context, brief, [*out, *stopped, *running])
    # One that fell to the challenger is repaired only if no rival can take its place.
    fallen = (each for each in field if each.verdict and each.verdict.reason == "behaviour")
    hope = next((each for each in fallen if may_be_repaired(context.definition, each)), None)
    if not (repair and hope) or field[0].is_standing:
        return field
    others = [each for each in field if each is not hope]
    return _winner_first(context, brief, [*arena.admit([hope], repair, final=True), *others])


def _winner_first(context: Context, brief: Brief, field: Sequence[Proposal]) -> list[Proposal]:
    """The leader meets the last checks, and so does the next for as long as they fall."""
    best, *others = rank(field, context.definition.metric.sign)
    if best.verdict or (best := _last_checks(context, brief, best)).is_standing:
        return [best, *others]
    return _winner_first(context, brief, [best, *others])


def _last_checks(context: Context, brief: Brief, candidate: Proposal) -> Proposal:
    """Always on this machine, which has the money and the challenger's kept programs."""
    if candidate.verdict or not candidate.evidence:
        return candidate
    candidate = replace(candidate, evidence=replace(candidate.evidence, number=candidate.number))
    return vet(for_candidate(context, candidate.number), brief, candidate, LAST, repair=False)


def _split(field: Sequence[Proposal]) -> tuple[list[Proposal], list[Proposal]]:
    running = [candidate for candidate in field if not candidate.verdict]
    return running, [candidate for candidate in field if candidate.verdict]


def _without_twins(repo: PrivateRepo, candidates: Sequence[Proposal]) -> Sequence[Proposal]:
    """The same change is judged once, however many agents came up with it."""
    if len(candidates) == 1:
        return candidates
    firsts: dict[str, int] = {}
    field = []
    for candidate in candidates:
        if candidate.commit and not candidate.verdict:
            first = firsts.setdefault(repo.tree(candidate.commit), candidate.number)
            if first != candidate.number:
                twin = Verdict("rejected", "duplicate", f"Candidate {first} is the same change.")
                candidate = replace(candidate, verdict=twin)
        field.append(candidate)
    return field


def _heats_and_finals(
    context: Context, brief: Brief, arena: Arena, running: Sequence[Proposal]
) -> list[Proposal]:
    field = {candidate.number: candidate for candidate in running}
    seen: dict[int, Comparison] = {}

    def race(numbers: Sequence[int], pairs: int) -> list[float | None]:
        context.log.say(f"A heat of {len(numbers)} candidates, with {counted(pairs, 'pair')} each")
        results = arena.race([field[number] for number in numbers], pairs)
        for number, result in zip(numbers, results, strict=True):
            if isinstance(result, Verdict):
                field[number] = settle(context, brief, replace(field[number], verdict=result))
            else:
                seen[number] = result
        sign = context.definition.metric.sign
        return [None if isinstance(result, Verdict) else merit(result, sign) for result in results]

    decided = None
    for number, _, _ in run_heats(list(field), race, *_heat_sizes(context)):
        if decided is None:
            field[number] = _last_checks(context, brief, arena.measure(field[number]))
            decided = number if ends_the_finals(field[number].verdict) else None
            continue
        # So few pairs prove nothing against it, so it is not remembered as a failure.
        field[number] = dropped(field[number], seen[number], decided)
        journal.note(context.loop, field[number].record())
    return list(field.values())


def _heat_sizes(context: Context) -> tuple[int, float]:
    """The first heat's pairs, and how many fit in the half of the time that the final leaves."""
    metric, known = context.definition.metric, known_calibration(context)
    pairs = min(first_pairs(known.noise if known else 0, metric.resolution), metric.max_pairs)
    if not known or not known.pair_seconds:
        return pairs, math.inf
    return pairs, (context.scope.deadline - time.monotonic()) / 2 / known.pair_seconds
