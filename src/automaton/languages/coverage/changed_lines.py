"""Which lines of a changed file have to have run, and whether a tool's counts say so. Pure."""

from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from tree_sitter import Node

from automaton.languages.protocol import Grammar
from automaton.languages.syntax.parsing import parse, text, walk

_FUNCTIONS = (
    "function_declaration",
    "method_declaration",
    "func_literal",
    "function_item",
    "function_definition",
)
_LAYOUT = {"{", "}", "(", ")", ";", ",", "\n", "else"}


class Changed(NamedTuple):
    line: int
    token: Node
    """The first on that line that differs."""
    function: Node | None
    replaces: tuple[int, int]
    """The baseline's first and last line of that part of the change."""


def changed_lines(grammar: Grammar, old: bytes, new: bytes) -> tuple[list[Changed], list[Changed]]:
    """On each side. Comments and layout are no change."""
    sides = [_rows(parse(grammar, content)) for content in (old, new)]
    before, after = ([tuple(map(text, row)) for row in rows] for rows in sides)
    found: tuple[list[Changed], list[Changed]] = [], []
    for kind, start, end, first, last in SequenceMatcher(None, before, after, False).get_opcodes():
        blocks = _flat(sides[0][start:end]), _flat(sides[1][first:last])
        if kind != "equal" and [*map(text, blocks[0])] != [*map(text, blocks[1])]:
            near = blocks[0] or _flat(sides[0][max(start - 1, 0) : start + 1])
            replaces = (_first_line(near[0]), _first_line(near[-1])) if near else (1, 1)
            for tokens, own in zip(blocks, found, strict=True):
                code = (token for token in tokens if token.type not in _LAYOUT)
                for line, on_it in groupby(code, key=_first_line):
                    token = next(on_it)
                    function = next((n for n in _around(token) if n.type in _FUNCTIONS), None)
                    own.append(Changed(line, token, function, replaces))
    return found


def has_run(changed: Changed, counts: Mapping[int, bool]) -> bool:
    """A line without code of its own, such as the rest of a long call, goes by its statement."""
    for node in _around(changed.token):
        first, last = _first_line(node), node.end_point[0] + 1
        if counted := [line for line in range(first, last + 1) if line in counts]:
            return counts[max((n for n in counted if n <= changed.line), default=counted[0])]
        if node == changed.function or _is_conditional(node):
            break
    return False


def _first_line(node: Node) -> int:
    return node.start_point[0] + 1


def _is_conditional(node: Node) -> bool:
    """What the compiler may have left out, for another system or feature."""
    is_marked = text(node.prev_named_sibling).startswith(b"#[cfg")
    return is_marked or node.type.startswith(("preproc_if", "preproc_el"))


def _around(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _rows(root: Node) -> list[list[Node]]:
    def is_whole(node: Node) -> bool:
        return not node.child_count or node.type.endswith(("comment", "string_literal"))

    nodes = walk(root, lambda node: not is_whole(node))
    tokens = (
        n for n in nodes if is_whole(n) and not n.type.endswith("comment") and text(n).strip()
    )
    return [list(row) for _, row in groupby(tokens, key=_first_line)]


def _flat(rows: list[list[Node]]) -> list[Node]:
    return [token for row in rows for token in row]
