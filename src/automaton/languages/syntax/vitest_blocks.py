"""Vitest's in-source tests, which stand under `if (import.meta.vitest)`."""

from collections.abc import Iterator

from automaton.languages.protocol import Grammar, InlineTest
from automaton.languages.syntax.parsing import parse, text


def blocks(grammar: Grammar, content: bytes) -> Iterator[InlineTest]:
    for node in parse(grammar, content).children:
        condition = b"".join(text(node.child_by_field_name("condition")).split())
        if node.type == "if_statement" and condition == b"(import.meta.vitest)":
            yield InlineTest("its Vitest block", node.start_byte, node.end_byte, alone=text(node))
