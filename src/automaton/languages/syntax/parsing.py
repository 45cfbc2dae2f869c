"""Loading a grammar, and marking the parts of a file that its query names."""

import importlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from automaton.languages.protocol import Grammar

_QUERIES = Path(__file__).with_name("queries")


@cache
def _language(grammar: Grammar) -> Language:
    return Language(getattr(importlib.import_module(grammar.module), grammar.function)())


@cache
def _query(grammar: Grammar) -> Query:
    texts = ((_QUERIES / f"{name}.scm").read_text("utf-8") for name in grammar.queries.split())
    return Query(_language(grammar), "\n".join(texts))


def parse(grammar: Grammar, content: bytes) -> Node:
    return Parser(_language(grammar)).parse(content).root_node


def marks(grammar: Grammar, root: Node) -> dict[str, set[Node]]:
    """The nodes of each capture of the grammar's queries."""
    captures = QueryCursor(_query(grammar)).captures(root)
    return defaultdict(set, {name: set(nodes) for name, nodes in captures.items()})


def walk(root: Node, enters: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """Each node before its children, in the order of the text."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if enters(node):
            waiting += reversed(node.children)


def text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def name_of(node: Node) -> str:
    """The names of the definitions that hold `node`, and its own, joined by dots."""
    names = []
    place: Node | None = node
    while place:
        names.append(text(place.child_by_field_name("name")).decode(errors="replace"))
        place = place.parent
    return ".".join(filter(None, reversed(names)))
