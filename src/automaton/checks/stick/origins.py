"""Which of the project's functions and values an expression is made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from automaton.checks.stick.modules import Modules, Symbol
from automaton.checks.stick.outline import Scope, Term


@dataclass(eq=False)
class Frame:
    """A scope, with what its callers pass for each parameter."""

    modules: Modules
    file: str
    scope: Scope
    given: dict[str, list[tuple[Term, "Frame"]]] = field(default_factory=dict)

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.file, self.scope.name)

    def resolve(self, term: Term) -> Symbol | None:
        return self.modules.resolve(term, self.file, self.scope)

    def callee(self, call: Term) -> Symbol | None:
        return self.modules.callee(call, self.file, self.scope)

    def take(self, call: Term, caller: "Frame") -> None:
        for index, argument in enumerate(call.parts[1:]):
            names = self.scope.parameters[index : index + 1]
            for name in [argument.text] if argument.kind == "field" else names:
                self.given.setdefault(name, []).append((argument, caller))

    def assigned(self, name: str) -> list[tuple[Term, "Frame"]]:
        """A script's globals are followed like variables. Those of other files are symbols."""
        top = self.modules[self.file].top
        if name in self.scope.values or name in self.scope.parameters:
            return [(value, self) for value in self.scope.values.get(name, ())]
        if self.file in self.modules.scripts and name in top.values:
            return Frame(self.modules, self.file, top).assigned(name)
        return []

    def origins(self, term: Term, nearest: bool = False) -> set[Symbol]:
        """Those outside the scripts. `nearest` leaves out what a project's function was given."""
        return set(self._origins(term, nearest, set()))

    def _origins(self, term: Term, nearest: bool, seen: set[tuple[Scope, str]]) -> Iterator[Symbol]:
        symbol = self.callee(term) if term.kind == "call" else self.resolve(term)
        if symbol and symbol.file not in self.modules.scripts:
            yield symbol
            if nearest or term.kind != "call":
                return
        sources = [(part, self) for part in term.parts]
        if term.kind == "name" and (self.scope, term.text) not in seen:
            seen.add((self.scope, term.text))
            sources = [*self.assigned(term.text), *self.given.get(term.text, ())]
        elif symbol and (inner := self.modules.function(symbol)) and (inner, "") not in seen:
            seen.add((inner, ""))
            if symbol.file in self.modules.scripts:
                sources += [(r, Frame(self.modules, symbol.file, inner)) for r in inner.results]
        for source, frame in sources:
            yield from frame._origins(source, nearest, seen)

    def uses(self) -> set[Symbol]:
        """The project's functions, classes and values that the scope names."""
        named = (term for term in self.scope.walk() if term.kind in ("name", "member"))
        return {symbol for symbol in map(self.resolve, named) if symbol and symbol.name}


def frames_of(modules: Modules, files: list[str]) -> list[Frame]:
    return [Frame(modules, file, scope) for file in files for scope in modules.scopes(file)]


def calls_in(frames: list[Frame]) -> list[tuple[Term, Frame]]:
    return [(term, each) for each in frames for term in each.scope.walk() if term.kind == "call"]
