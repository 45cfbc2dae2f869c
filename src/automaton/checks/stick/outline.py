"""A source file, reduced to where its values come from. The same for every language."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

COLLECTING = frozenset(("append", "extend", "add", "update", "push"))
"""The methods that put their arguments into their object."""


class Term(NamedTuple):
    """An expression.

    A `member` is the part of a value that `text` names, and a `field` is such a part in a
    `record`, or a named argument. The first part of a `call` is what is called.
    """

    kind: Literal["literal", "name", "member", "call", "operation", "record", "field"]
    text: str = ""
    parts: tuple["Term", ...] = ()

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def dotted(self) -> str:
        return f"{self.parts[0].dotted}.{self.text}" if self.kind == "member" else self.text


class Import(NamedTuple):
    module: str
    name: str = ""
    """Empty for the module itself."""


@dataclass(eq=False)
class Scope:
    """A function with those inside it, or the top of a file. The order of events is not kept."""

    name: str = ""
    parameters: list[str] = field(default_factory=list)
    values: dict[str, list[Term]] = field(default_factory=lambda: defaultdict(list))
    """All that is assigned to each name."""
    results: list[Term] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)

    def walk(self) -> Iterator[Term]:
        return (inner for term in self.terms for inner in term.walk())


@dataclass
class Outline:
    top: Scope = field(default_factory=Scope)
    functions: dict[str, Scope] = field(default_factory=dict)
    """A method is there as `Class.method`."""
    classes: set[str] = field(default_factory=set)
    imports: dict[str, Import] = field(default_factory=dict)
    """By the name that each gets here."""
    taken_whole: list[str] = field(default_factory=list)
    """The modules of which every name is imported."""
    modules: list[str] = field(default_factory=list)
    """All that it may load."""
    patched: list[Term] = field(default_factory=list)
    """The objects to whose members it assigns."""
    code: dict[str, str] = field(default_factory=lambda: defaultdict(str))
    """Without comments or layout: what binds each name at the top, and under "" the whole file."""


def record(values: dict[str, Term]) -> Term:
    return Term("record", "", tuple(Term("field", key, (value,)) for key, value in values.items()))
