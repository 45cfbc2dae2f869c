"""Running two commits against each other, one pair of runs at a time."""

import os
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from automaton.errors import CommandFailed
from automaton.loops.definition import Metric
from automaton.measure.benchmark_workspace import BenchmarkWorkspace
from automaton.measure.clocks import RunPair
from automaton.measure.metric import HAS_METER, Conditions, Run, run_once
from automaton.store.records import Failure
from automaton.system import files
from automaton.workspaces.context import Context
from automaton.workspaces.preparing import BASELINE_SLOT, CANDIDATE_SLOT

CAN_RACE = HAS_METER
_GAP_SECONDS = 3
_MOST_DISCARDED = 10
T = TypeVar("T")
_RANDOM = random.SystemRandom()


class BadBaseline(Failure):
    """The commit that a candidate is compared with gives no number."""


@contextmanager
def blaming_baseline() -> Iterator[None]:
    try:
        yield
    except CommandFailed as failure:
        raise BadBaseline("baseline", f"The project fails before any change. {failure}") from None


def new_seed() -> int:
    """It fits every language's signed integer, and no candidate can foresee it."""
    return _RANDOM.randrange(2, 2**31)


class Vigil:
    """Notices that the machine slept, or was frozen, from a gap between two looks at the date."""

    def __init__(self, clock: Callable[[], float] = time.time) -> None:
        self._clock, self._last, self._slept = clock, clock(), False

    def slept(self) -> bool:
        before, self._last = self._last, self._clock()
        self._slept |= abs(self._last - before) > _GAP_SECONDS
        return self._slept


class _Slept(Exception):
    """The pair is worth nothing, whatever came of it."""


class Pairing:
    """Both commits in their workspaces, warmed up. The caller holds the measuring lock."""

    def __init__(self, context: Context, metric: Metric, before: str, after: str) -> None:
        self._context, self._metric = context, metric
        self.seeds: list[int] = []
        self.pairs: list[RunPair] = []
        self.raced = False
        self.discarded = 0
        with blaming_baseline():
            self._sides = [BenchmarkWorkspace(context, BASELINE_SLOT, before)]
        self._sides.append(BenchmarkWorkspace(context, CANDIDATE_SLOT, after))
        _, self.warm_up = self._awake(self._warm_up)

    @property
    def values(self) -> list[tuple[float, float]]:
        return [(before.value, after.value) for before, after in self.pairs]

    def restart(self, raced: bool) -> None:
        self.raced, self.seeds, self.pairs = raced, [], []

    def take(self) -> RunPair:
        """One more pair, with a seed of its own."""
        try:
            seed, pair = self._awake(self._race if self.raced else self._in_turn)
        except (CommandFailed, BadBaseline):
            if not self.raced:
                raise
            # Both ran well alone in the warm-up, so they may need one port or one lock.
            self.raced = False
            for side in (0, 1):
                self._tidy(side)
            seed, pair = self._awake(self._in_turn)
        self.seeds.append(seed)
        self.pairs.append(pair)
        return pair

    def frozen(self, usual: float) -> float:
        """The first commit's value when its run, of `usual` seconds, is paused now and then."""
        paused = Conditions(pause=usual)
        return self._awake(lambda seed: self._alone(0, seed, paused))[1].value

    def _awake(self, run: Callable[[int], T]) -> tuple[int, T]:
        while True:
            seed = new_seed()
            try:
                return seed, run(seed)
            except _Slept:
                self.discarded += 1
            if self.discarded > _MOST_DISCARDED:
                detail = f"The machine slept or froze during {self.discarded} pairs of runs."
                raise Failure("timeout", f"{detail} Keep it awake while the loop works.")
            self._context.log.say("The machine slept during a pair, which is discarded")
            for side in (0, 1):
                self._tidy(side)

    def _warm_up(self, seed: int) -> RunPair:
        first, second = self._sides
        pair = self._run(0, seed, logged=True), self._run(1, seed, logged=True)
        first.share_build_cache(first, second)
        with blaming_baseline():
            first.warm(self._metric)
        second.warm(self._metric)
        return pair

    def _in_turn(self, seed: int) -> RunPair:
        runs = {side: self._alone(side, seed) for side in _RANDOM.sample((0, 1), 2)}
        return runs[0], runs[1]

    def _race(self, seed: int) -> RunPair:
        """Both at once on one core, where whatever disturbs one disturbs the other."""
        core = _RANDOM.choice(sorted(os.sched_getaffinity(0)))
        gate = self._context.loop.workspaces / "gate"
        files.remove(gate)
        os.mkfifo(gate)
        with ThreadPoolExecutor(2) as pool:
            started = {
                side: pool.submit(self._run, side, seed, Conditions(core=core, gate=f"{end}{gate}"))
                for side, end in zip(_RANDOM.sample((0, 1), 2), "<>", strict=True)
            }
        pair = started[0].result(), started[1].result()
        for side in (0, 1):
            self._tidy(side)
        return pair

    def _alone(self, side: int, seed: int, conditions: Conditions | None = None) -> Run:
        run = self._run(side, seed, conditions)
        self._tidy(side)
        return run

    def _run(
        self, side: int, seed: int, conditions: Conditions | None = None, logged: bool = False
    ) -> Run:
        vigil, shell = Vigil(), self._sides[side].shell
        once = partial(run_once, self._context, shell, self._metric, seed, conditions)
        try:
            with self._blaming(side):
                run = once(until=vigil.slept, logged=logged)
        except (CommandFailed, BadBaseline):
            if not vigil.slept():
                raise
        if vigil.slept():
            raise _Slept
        return run

    def _tidy(self, side: int) -> None:
        with self._blaming(side):
            self._sides[side].tidy(self._metric)

    @contextmanager
    def _blaming(self, side: int) -> Iterator[None]:
        if side:
            yield
        else:
            with blaming_baseline():
                yield
