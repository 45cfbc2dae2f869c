"""The share of a sample of wrong operators that the tests notice, in any language with a parser.

Each is written into its file in turn, and the gate runs. The sample depends on the source alone,
so the number is exact.
"""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from automaton.errors import AutomatonError
from automaton.languages import grammar_of, words
from automaton.languages.syntax.parsing import parse, text, walk
from automaton.measure.meters.project import foreign, product_files, reading, run
from automaton.system.names import Names
from automaton.system.text import fingerprint, one_line

SECONDS = 1000
_PAIRS = ("== !=", "=== !==", "< >=", "> <=", "&& ||", "true false", "+ -")
_OPPOSITE = {a: b for pair in map(str.split, _PAIRS) for a, b in (pair, pair[::-1])}
_NUMBERS = ("number", "int_literal", "integer_literal", "number_literal", "decimal_integer_literal")
_NO_PRODUCT = Names(words(lambda each: f"{each.configuration} {each.benchmarks}"))


class Mutant(NamedTuple):
    path: str
    start: int
    line: int
    old: str
    code: str

    def __str__(self) -> str:
        change = f"`{self.old}` may become `{_OPPOSITE[self.old]}`"
        return f"{self.path}:{self.line}: {change} in {one_line(self.code, 100)}"


def mutants(command: str, suffixes: str, most: str = "40") -> Iterator[str]:
    if not most.isdecimal() or not int(most):
        raise AutomatonError(f"{most!r} is no number of operators.", "Give one, such as 40.")
    if not (sample := _sample(suffixes.split(), int(most))):
        raise AutomatonError("The source has no operator to break.", "Set metric.command.")
    end = time.monotonic() + SECONDS
    # A test that reads the source would seem to notice every change.
    with _written({m.path: Path(m.path).read_bytes() + b"\n// unchanged\n" for m in sample}):
        control = run(command)
    if not control.ok:
        raise AutomatonError(
            f"With a comment at the end of each source file, `{command}` {control.explain()}",
            "No test may read the source. Give a linter or a formatter a gate of its own.",
        )
    unnoticed = []
    for number, mutant in enumerate(sample):
        if time.monotonic() > end:
            raise AutomatonError(
                f"The tests took more than {SECONDS} s, with {len(sample) - number} runs to go.",
                f"Lower the last word of metric.command, now {most}, or leave out slow tests.",
            )
        content, new = Path(mutant.path).read_bytes(), f" {_OPPOSITE[mutant.old]} ".encode()
        broken = content[: mutant.start] + new + content[mutant.start + len(mutant.old) :]
        with _written({mutant.path: broken}):
            unnoticed += [mutant] * run(command, timeout=3 * control.wall + 5).ok
    return reading(map(str, sorted(unnoticed)), round(100 - 100 * len(unnoticed) / len(sample), 4))


@contextmanager
def _written(contents: dict[str, bytes]) -> Iterator[None]:
    before = {path: Path(path).read_bytes() for path in contents}
    try:
        for path, content in contents.items():
            Path(path).write_bytes(content)
        yield
    finally:
        for path, content in before.items():
            Path(path).write_bytes(content)


def _sample(suffixes: list[str], most: int) -> list[Mutant]:
    """By a hash of each one's own line, so that an edit elsewhere leaves it in the sample."""
    is_foreign, seen, ranked = foreign(), Counter[tuple[str, str]](), []
    for path in product_files(*suffixes):
        for mutant in () if is_foreign(path) or _NO_PRODUCT.match(path) else _in_file(path):
            seen[key := (path, mutant.code)] += 1
            ranked.append((fingerprint(f"{key} {seen[key]}", 16), mutant))
    return [mutant for _, mutant in sorted(ranked)[:most]]


def _in_file(path: str) -> Iterator[Mutant]:
    if not (owner := grammar_of(path)):
        return
    (language, grammar), content = owner, Path(path).read_bytes()
    tests, lines = language.inline_tests(grammar, content), content.split(b"\n")
    for node in filter(_can_break, walk(parse(grammar, content))):
        if not any(test.start <= node.start_byte < test.end for test in tests):
            row = node.start_point[0]
            code = lines[row].strip().decode(errors="replace")
            yield Mutant(path, node.start_byte, row + 1, text(node).decode(), code)


def _can_break(node: Node) -> bool:
    """Text can be added but not taken away, so a sum needs a number in sight."""
    if node.type not in _OPPOSITE or not (parent := node.parent):
        return False
    if node.type in ("true", "false"):
        return parent.type != "literal_type"
    is_sum = node.type[0] in "+-"
    has_number = any(child.type in _NUMBERS for child in parent.children)
    return parent.type == "binary_expression" and (has_number or not is_sum)
