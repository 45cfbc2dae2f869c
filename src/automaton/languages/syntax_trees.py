"""The syntax trees of JavaScript and TypeScript."""

from collections.abc import Iterator

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    (".js", ".mjs", ".cjs", ".jsx"): tree_sitter_javascript.language,
    (".ts", ".mts", ".cts"): tree_sitter_typescript.language_typescript,
    (".tsx",): tree_sitter_typescript.language_tsx,
}
NODE_SUFFIXES = tuple(suffix for suffixes in _GRAMMARS for suffix in suffixes)


def parse_node(name: str, text: str) -> Node:
    grammar = next(each for suffixes, each in _GRAMMARS.items() if name.endswith(suffixes))
    return Parser(Language(grammar())).parse(text.encode()).root_node


def descendants(node: Node) -> Iterator[Node]:
    """In the order of the source, and `node` first."""
    waiting = [node]
    while waiting:
        yield (found := waiting.pop())
        waiting += reversed(found.children)


def text_of(node: Node | None) -> str:
    return ((node and node.text) or b"").decode()
