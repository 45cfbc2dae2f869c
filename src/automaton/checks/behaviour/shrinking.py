"""Programs that are smaller than a given one. Pure but for the dice."""

from collections.abc import Iterator
from random import Random

from automaton.checks.behaviour import trees
from automaton.checks.behaviour.trees import NUMBERS, ROWS, TEXTS, with_parts
from automaton.languages.replaying.protocol import Program, Value

_SINGLE, _STACKED = 120, 80


def smaller(program: Program, dice: Random) -> list[Program]:
    """The smallest first. Some take several steps at once, since each round starts a process."""
    single = list(_reductions(program))
    found = set(single if len(single) <= _SINGLE else dice.sample(single, _SINGLE))
    for _ in range(_STACKED if single else 0):
        further = dice.choice(single)
        for _ in range(dice.choice((1, 1, 2, 3, 5)) if len(single) < 600 else 0):
            further = dice.choice(list(_reductions(further)) or [further])
        found.add(further)
    size = trees.size(program)
    return sorted((each for each in found if each and trees.size(each) < size), key=trees.size)


def _reductions(program: Program) -> Iterator[Program]:
    for index, step in enumerate(program):
        yield from filter(None, (trees.without(program, index), program[: index + 1]))
        for path, value in trees.walk(step.value):
            for less in _lesser(value, is_whole=not path):
                yield trees.with_value(program, index, trees.put(step.value, path, less))


def _lesser(value: Value, is_whole: bool) -> Iterator[Value]:
    kind, parts = value.kind, value.parts
    if kind in NUMBERS and abs(old := trees.amount(value)) < 1e300:
        options = (0, 1, int(old) // 10, int(old)) if kind == "int" else (0.0, round(old, 2))
        yield from (trees.number(each) for each in options if each != old)
    elif kind in TEXTS:
        yield from (Value(kind, value.text[:a] + value.text[b:]) for a, b in _cuts(len(value.text)))
    elif kind in (*ROWS, "dict"):
        width = 2 if kind == "dict" else 1
        for start, end in _cuts(len(parts) // width):
            yield with_parts(value, parts[: start * width] + parts[end * width :])
    elif kind == "times":
        yield from (parts[0], Value(kind, str(int(value.text) // 10), parts))
    elif kind in ("call", "new"):
        for at in range(1, len(parts)):
            if parts[at].kind == "keyword" or at == len(parts) - 1:
                yield with_parts(value, parts[:at] + parts[at + 1 :])
        # A subclass or an iterator may not be needed.
        yield from (
            ()
            if is_whole
            else (part for part in parts[1:][-1:] if part.kind in (*ROWS, *TEXTS, "dict"))
        )


def _cuts(length: int) -> Iterator[tuple[int, int]]:
    for width in sorted({length, length // 2, length // 4, max(length // 10, 1)} - {0}):
        yield from ((start, start + width) for start in range(0, length, width))
