"""The doctests of a Python file. Not with `ast`, which knows only this Python's own syntax."""

import doctest
from collections.abc import Iterator

from tree_sitter import Node

from automaton.languages.protocol import Example, Grammar, InlineTest
from automaton.languages.syntax.parsing import name_of, parse, text, walk

_DEFINITIONS = ("function_definition", "class_definition")


def doctests(grammar: Grammar, content: bytes) -> Iterator[InlineTest]:
    for node in walk(root := parse(grammar, content)):
        body = node.child_by_field_name("body") if node.type in _DEFINITIONS else None
        if string := _docstring(root if node == root else body):
            yield InlineTest(
                name_of(node) or "the module's doctest",
                string.start_byte,
                string.end_byte,
                examples=examples_in(_words(string)),
                blank=b'""',
                alone=b"def _test_%d():\n    %b" % (string.start_byte, text(string)),
            )


def _docstring(body: Node | None) -> Node | None:
    first = (
        next((each for each in body.named_children if not each.is_extra), None) if body else None
    )
    if first and first.type == "expression_statement":
        first = first.children[0]
    return first if first and first.type == "string" else None


def _words(string: Node) -> str:
    opening, closing = text(string.children[0]), text(string.children[-1])
    return text(string).removeprefix(opening).removesuffix(closing).decode(errors="replace")


def examples_in(words: str) -> tuple[Example, ...]:
    try:
        found = doctest.DocTestParser().get_examples(words.replace("\r\n", "\n"))
    except ValueError:
        return (Example(f"{words}\0", is_apart=False),)
    # One that shows no output is there for its effect on those that follow.
    return tuple(Example(f"{each.source}{each.want}\0", bool(each.want)) for each in found)
