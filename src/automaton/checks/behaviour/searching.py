"""The search for a difference: the recorded calls, then variations of those that come closest."""

import time
from collections import Counter
from contextlib import suppress
from random import Random
from typing import NamedTuple

from msgspec import Struct, field

from automaton.checks.behaviour import trees
from automaton.checks.behaviour.comparing import counts
from automaton.checks.behaviour.edit import Edit
from automaton.checks.behaviour.proving import Bench, Difference, Trial, prove
from automaton.checks.behaviour.sides import Batch
from automaton.checks.behaviour.varying import Compared, Varier
from automaton.languages.replaying.protocol import Program

_FIRST_BATCH, _LARGEST_BATCH, _BATCH_SECONDS = 400, 3000, 1.2
_ENOUGH = 6000
"""So many programs in a row that ran nothing new end the search early."""
_MOST_KEPT = 1500


class Search(Struct):
    calls: int = 0
    """In the programs that count and that have met the change."""
    reached: tuple[set[str], set[str]] = field(default_factory=lambda: (set(), set()))
    difference: Difference | None = None


class _Parent(NamedTuple):
    program: Program
    compared: Compared
    signs: frozenset[str]
    path: int
    size: int


class _Pace(NamedTuple):
    """Each batch starts a process, and only between batches can the search learn."""

    size: int = _FIRST_BATCH
    seconds: float = _BATCH_SECONDS
    patience: float = 0.5

    def after(self, count: int, is_whole: bool, took: float, left: float) -> "_Pace":
        overhead = max(took - self.seconds, 0.2)
        return _Pace(
            size=min(max(2 * self.size if is_whole else int(1.2 * count), 50), _LARGEST_BATCH),
            seconds=min(left - overhead, max(_BATCH_SECONDS, 3 * overhead)),
            # It never grows, since programs that use it up would else make it grow further.
            patience=min(max(0.04, 10 * took / count), self.patience),
        )


class Searcher:
    def __init__(self, bench: Bench, varier: Varier, edit: Edit, dice: Random) -> None:
        self._bench, self._varier, self._edit, self._dice = bench, varier, edit, dice
        self._found = Search()
        self._parents: list[_Parent] = []
        self._paths: Counter[int] = Counter()
        self._signs: Counter[str] = Counter()
        self._tried: set[int] = set()
        self._since_news = 0
        self._watched = [
            {
                f"{path}:{number}"
                for path, outlines in edit.outlines.items()
                for number, spot in enumerate(outlines[side].spots)
                if f"{path}:{spot.function}" in edit.focus
            }
            for side in (0, 1)
        ]

    def search(self, kept: list[Program], end: float) -> Search:
        """`kept` have shown a difference before. One batch runs even if `end` has passed."""
        seeds, pace = list(dict.fromkeys(self._varier.seeds)), _Pace()
        self._dice.shuffle(seeds)
        waiting = [*kept, *sorted(seeds, key=lambda seed: seed[-1].callee not in self._varier.hot)]
        while True:
            began, share = time.monotonic(), pace.size // 2 if self._parents else pace.size
            known, waiting = waiting[:share], waiting[share:]
            programs = self._bench.written([*known, *self._new(pace.size - len(known))])
            batch = Batch((), pace.seconds, pace.patience, self._dice.randrange(2**31))
            if not (trials := self._bench.tried(programs, batch)):
                return self._found
            now = time.monotonic()
            pace = pace.after(len(trials), len(trials) == len(programs), now - began, end - now)
            done = {trial.program for trial in trials}
            waiting[:0] = [each for each in known if each in programs and each not in done]
            for trial in trials:
                self._learn(trial)
            if suspects := [trial.program for trial in trials if trial.gap]:
                self._found.difference = prove(self._bench, suspects, batch.seed, self._dice)
            is_over = pace.seconds <= 0 or time.monotonic() >= end or self._since_news >= _ENOUGH
            if self._found.difference or is_over:
                return self._found

    def _new(self, count: int) -> list[Program]:
        """A parent's weight grows with how rare its way through the changed code is."""
        parents, dice, found = self._parents, self._dice, []
        weights = [
            (0.02 + sum(self._signs[sign] ** -0.5 for sign in parent.signs) ** 0.5)
            / (self._paths[parent.path] ** 0.3 * (300 + parent.size))
            for parent in parents
        ]
        chosen = dice.choices(parents, weights, k=2 * count) if parents else [None] * (2 * count)
        for parent in chosen:
            # A recording is data from unreviewed code, and may be no program at all.
            with suppress(ValueError, LookupError, ArithmeticError):
                if parent and (dice.random() < 0.93 or not self._varier.hot):
                    program = self._varier.varied(parent.program, parent.compared)
                else:
                    program = self._varier.invented()
                if program and (mark := hash(program)) not in self._tried:
                    self._tried.add(mark)
                    found.append(program)
            if len(found) >= count:
                break
        return found

    def _learn(self, trial: Trial) -> None:
        self._since_news += 1
        if not counts(trial.before):
            return
        hits, signs, path = (set(trial.before.hits), set(trial.after.hits)), set(), set()
        for side, own in enumerate(hits):
            self._found.reached[side].update(own)
            signs |= {f"{side}{hit}" for hit in own & self._edit.signs[side]}
            path |= {f"{side}{hit}" for hit in own if "@" in hit or hit in self._watched[side]}
        if signs:
            self._found.calls += sum(bool(step.callee) for step in trial.program)
        if path - self._signs.keys():
            self._since_news = 0
        self._signs.update(path)
        self._paths[mark := hash(frozenset(path))] += 1
        seen = self._paths[mark]
        is_wanted = seen <= 3 or (signs and seen < 200 and seen % 10 == 0)
        if is_wanted and (size := trees.size(trial.program)) < 8000:
            compared = [*trial.before.compared, *trial.after.compared]
            parent = _Parent(trial.program, compared, frozenset(path if signs else ()), mark, size)
            if len(self._parents) < _MOST_KEPT:
                self._parents.append(parent)
            else:
                self._parents[self._dice.randrange(_MOST_KEPT)] = parent
