"""Whether test code has only gained tests, cases and imports. Pure.

A grammar's queries say what is what:

    @block     holds statements or definitions, and may gain some
    @table     holds cases, and may gain some
    @import    may gain names
    @prefix    belongs to the statement after it, as an attribute does
    @apart     a body that does not run where it stands
    @binds     what a statement defines or assigns to
    @jump      leaves the block
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from tree_sitter import Node

from automaton.languages.protocol import Grammar
from automaton.languages.syntax.parsing import marks, parse, text, walk

Unit = list[Node]
_PUNCTUATION = {b"(", b")", b"{", b"}", b",", b";"}
_REDIRECTS = {b"as", b".", b"::", b":"}
_CHECKS = re.compile(rb"(?i)(self\.|t\.|let |var |const )?(assert|expect|want|require)")
_BENCHMARK = re.compile(rb"(?i)bench")
_LONGEST_NAME = 200


def only_adds(grammar: Grammar, before: bytes, after: bytes, is_data: bool = False) -> bool:
    """Whether all of `before` is still there, and nothing new stands in its way.

    Data, such as a snapshot, may be in another language, and is read only after its last line.
    """
    old, new = parse(grammar, before), parse(grammar, after)
    if new.has_error and (is_data or not old.has_error):
        return False
    return _Growth(grammar, old, new, is_data).keeps(old, new)


class _Growth:
    def __init__(self, grammar: Grammar, old: Node, new: Node, is_data: bool) -> None:
        self._hooks, self._is_data = set(grammar.hooks.encode().split()), is_data
        self._old, self._new = marks(grammar, old), marks(grammar, new)

    def keeps(self, old: Node, new: Node) -> bool:
        if text(old) == text(new):
            return True
        if old.type != new.type or _is_atom(old) or _is_atom(new) or self._is_benchmark(old):
            return False
        if new in self._new["import"]:
            return self._imports_more(old, new)
        olds, news = _units(old, self._old["prefix"]), _units(new, self._new["prefix"])
        if (added := self._insertions(olds, news)) is None:
            return False
        code = [(place, unit) for place, unit in added if not unit[-1].is_extra]
        if code and new in self._new["block"]:
            return not any(self._interferes(unit, olds, place) for place, unit in code)
        return not code or self._is_table(new)

    def _insertions(self, olds: list[Unit], news: list[Unit]) -> list[tuple[int, Unit]] | None:
        """The new units, each with the number of old ones before it. None if an old one is lost."""
        unchanged = {_text(unit) for unit in olds} & {_text(unit) for unit in news}
        added, place = [], 0
        for unit in news:
            old = olds[place] if place < len(olds) else []
            if old and _text(old) in unchanged:
                is_kept = _text(old) == _text(unit)
            else:
                is_kept = len(old) == len(unit) and all(map(self.keeps, old, unit))
            if is_kept:
                place += 1
            else:
                added.append((place, unit))
        return added if place == len(olds) else None

    def _interferes(self, unit: Unit, olds: list[Unit], place: int) -> bool:
        """Whether it skips old statements, hooks into them, or redefines a name that they use."""
        run = [node for part in unit for node in walk(part, lambda n: n not in self._new["apart"])]
        if not (self._new["jump"].isdisjoint(run) and self._hooks.isdisjoint(_names(run))):
            return True
        bound = {text(node) for node in run if node in self._new["binds"]} - {b"_"}
        later = chain(filter(self._is_deferred, olds[:place]), olds[place:])
        return bool(bound) and not bound.isdisjoint(_names(_nodes(later)))

    def _is_deferred(self, old: Unit) -> bool:
        """A function runs after all that stands beside it."""
        return self._is_data or not self._old["apart"].isdisjoint(_nodes([old]))

    def _imports_more(self, old: Node, new: Node) -> bool:
        wanted, extra = _tokens(old), set()
        for token in _tokens(new):
            if wanted[:1] == [token]:
                del wanted[0]
            else:
                extra.add(token)
        *_, root = _upwards(old)
        return not wanted and extra.isdisjoint({*_REDIRECTS, *_names(walk(root))})

    def _is_table(self, node: Node) -> bool:
        """A list within a case, or within an assertion, is an expectation."""
        _, *above = _upwards(node)
        for inner, outer in pairwise([node, *above]):
            if outer in self._new["table"]:
                return False
            if outer in self._new["block"]:
                return node in self._new["table"] and not _CHECKS.match(text(inner))
        return False

    def _is_benchmark(self, node: Node) -> bool:
        """One more statement there can stop the clock."""
        if node not in self._old["apart"] or not (function := node.parent):
            return False
        return bool(_BENCHMARK.search(text(function)[: node.start_byte - function.start_byte]))


def _is_atom(node: Node) -> bool:
    """Whether its children are not all of it, as with the escapes in a string."""
    parts = b"".join(b"".join(text(child).split()) for child in node.children)
    return "string" in node.type or parts != b"".join(text(node).split())


def _units(node: Node, prefixes: set[Node]) -> list[Unit]:
    """Its children, each together with the prefixes that belong to it."""
    units: list[Unit] = []
    is_open = False
    for child in node.children:
        if child.type == "," or not text(child).strip():
            continue
        units += [] if is_open else [[]]
        units[-1].append(child)
        is_open = child in prefixes or (is_open and child.is_extra)
    return units


def _text(unit: Unit) -> tuple[bytes, ...]:
    return tuple(map(text, unit))


def _nodes(units: Iterable[Unit]) -> Iterator[Node]:
    return (node for unit in units for part in unit for node in walk(part))


def _names(nodes: Iterable[Node]) -> set[bytes]:
    """Whatever could be assigned to, such as `double` or `calc.double`."""
    short = (node for node in nodes if node.end_byte - node.start_byte < _LONGEST_NAME)
    return {text(node) for node in short if "string" not in node.type}


def _tokens(node: Node) -> list[bytes]:
    atoms = filter(_is_atom, walk(node, lambda each: not _is_atom(each)))
    return [text(atom) for atom in atoms if not atom.is_extra and text(atom) not in _PUNCTUATION]


def _upwards(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent
