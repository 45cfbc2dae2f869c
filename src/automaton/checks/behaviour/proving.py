"""From a program on which the sides seem to differ, to the smallest on which they surely do."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from automaton.checks.behaviour import trees
from automaton.checks.behaviour.comparing import Gap, first_gap, in_words, seen
from automaton.checks.behaviour.shrinking import smaller
from automaton.checks.behaviour.sides import Batch, Side, on_both
from automaton.languages.replaying.protocol import Answer, Line, Program, Replayer

_MOST_SUSPECTS, _REPEATS, _TRIES = 40, 5, 2
_PATIENCE, _SHRINKING_SECONDS = 2.0, 4.0


class Difference(NamedTuple):
    program: Program
    source: str
    before: str
    after: str
    hits: tuple[set[str], set[str]]


class Trial(NamedTuple):
    program: Program
    lines: list[Line]
    before: Answer
    after: Answer
    gap: Gap | None


@dataclass(frozen=True)
class Bench:
    """Runs programs on both sides."""

    replayer: Replayer
    before: Side
    after: Side
    control: Callable[[], Side]
    """The baseline in a folder of its own, for results that depend on where they were made."""
    refusals: Mapping[str, Sequence[str]]
    tolerance: float
    keeps_types: Callable[[Program, Program], bool]

    def written(self, programs: Sequence[Program]) -> dict[Program, list[Line]]:
        found = {}
        for program in programs:
            with suppress(ValueError):
                found[program] = self.replayer.lines(program, self.refusals)
        return found

    def tried(self, programs: Mapping[Program, list[Line]], batch: Batch) -> list[Trial]:
        """Of as many of the first as there was time for."""
        if not programs:
            return []
        answers = on_both(self.before, self.after, batch._replace(programs=[*programs.values()]))
        return [
            Trial(program, lines, *pair, first_gap(*pair, self.tolerance))
            for (program, lines), pair in zip(programs.items(), answers, strict=False)
        ]


def prove(bench: Bench, suspects: list[Program], seed: int, dice: Random) -> Difference | None:
    """`seed` is that of the batch in which they differed."""
    suspects = sorted(suspects, key=trees.size)
    half = _MOST_SUSPECTS // 2
    chosen = suspects[:half] + dice.sample(suspects[half:], min(half, len(suspects[half:])))
    batch = Batch((), _PATIENCE, _PATIENCE, seed, alone=True)
    for trial in _steady(bench, chosen, batch)[:_TRIES]:
        if found := _certain(bench, trial, seed):
            least = _least(bench, trial, batch._replace(patience=0.3), dice)
            return (least is not trial and _certain(bench, least, seed)) or found
    return None


def _steady(bench: Bench, programs: list[Program], batch: Batch) -> list[Trial]:
    """Those that differ on their own too, at a place where the baseline repeats itself."""
    trials = [trial for trial in bench.tried(bench.written(programs), batch) if trial.gap]
    if not trials:
        return []
    again = bench.before.run(
        batch._replace(programs=[t.lines for t in trials], seed=batch.seed + 1)
    )
    return [
        trial
        for trial, answer in zip(trials, again, strict=False)
        if trial.gap and seen(answer, trial.gap) == trial.gap.before
    ]


def _least(bench: Bench, trial: Trial, batch: Batch, dice: Random) -> Trial:
    end = time.monotonic() + _SHRINKING_SECONDS
    while (left := end - time.monotonic()) > 0:
        programs = bench.written(
            [p for p in smaller(trial.program, dice) if bench.keeps_types(trial.program, p)]
        )
        trials = bench.tried(programs, batch._replace(seconds=left))
        # With less patience, a slow program would pass for one that does not finish.
        alike = (t for t in trials if t.gap and t.after.unfinished == trial.after.unfinished)
        if not (less := next(alike, None)):
            break
        trial = less
    return trial


def _certain(bench: Bench, trial: Trial, seed: int) -> Difference | None:
    """In new processes the baseline always answers alike, and never as the candidate does."""
    repeats = 1 if trial.after.unfinished else _REPEATS
    batch = Batch([trial.lines] * repeats, _PATIENCE, _PATIENCE, seed)
    runs = on_both(bench.before, bench.after, batch)
    if not runs or not (gap := first_gap(*runs[0], bench.tolerance)):
        return None
    answers = [before for before, _ in runs]
    for number, side in enumerate((lambda: bench.before, bench.control), 1):
        answers += (more := side().run(batch._replace(seed=seed + number)))
        if seen(more[0], gap) != gap.before:
            return None
    if any(seen(answer, gap) == gap.after for answer in answers):
        return None
    is_inside = 0 <= gap.line < len(trial.lines)
    lines = trial.lines[: gap.line + 1] if is_inside else trial.lines
    expression = gap.expression or (lines[-1].name if is_inside else "")
    source = bench.replayer.shown(lines, expression)
    hits = set(runs[0][0].hits), set(runs[0][1].hits)
    return Difference(trial.program, source, in_words(gap.before), in_words(gap.after), hits)
