"""The project's files that some scripts load, and what the names in them stand for."""

import posixpath
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from pygments.token import String

from automaton.checks.sealing.scripts import Scripts
from automaton.checks.stick.node_outline import DEFAULT, node_outline
from automaton.checks.stick.outline import Import, Outline, Scope, Term
from automaton.checks.stick.python_outline import python_outline
from automaton.languages.syntax import javascript
from automaton.languages.tokens import code_tokens

_DEEPEST = 12


class Symbol(NamedTuple):
    file: str
    name: str = ""
    """Empty for the file as a whole."""

    def __str__(self) -> str:
        return f"{self.name} in {self.file}" if self.name else self.file


class Modules:
    """`inline` has the programs that stand in a command itself, under made-up names."""

    def __init__(self, run: Scripts, inline: Mapping[str, str]) -> None:
        self._run, self._inline = run, inline
        self._outlines: dict[str, Outline] = {}
        self.scripts = [*sorted(run.found), *inline]

    def __getitem__(self, file: str) -> Outline:
        if file not in self._outlines:
            text = self._inline.get(file) or self._run.read(file)
            if file.endswith(javascript.SUFFIXES):
                self._outlines[file] = node_outline(file, text)
            elif self._is_python(file):
                self._outlines[file] = python_outline(text)
            else:
                self._outlines[file] = Outline(code={"": text}, modules=_strings(file, text))
        return self._outlines[file]

    @cached_property
    def loaded(self) -> list[str]:
        """The scripts first, and the nearest of the others next."""
        found = list(self.scripts)
        for file in found:
            found += [other for other in self.imported_by(file) if other not in found]
        return found

    def imported_by(self, file: str) -> list[str]:
        located = (
            self._locate(file, name) for m in self[file].modules for name in _with_parents(m)
        )
        return list(dict.fromkeys(filter(None, located)))

    def scopes(self, file: str) -> list[Scope]:
        return [*self[file].functions.values(), self[file].top]

    def function(self, symbol: Symbol) -> Scope | None:
        return self[symbol.file].functions.get(symbol.name)

    def is_class(self, symbol: Symbol) -> bool:
        return symbol.name in self[symbol.file].classes

    def is_code(self, symbol: Symbol) -> bool:
        """As opposed to a value."""
        return not symbol.name or self.is_class(symbol) or bool(self.function(symbol))

    def resolve(self, term: Term, file: str, scope: Scope, depth: int = 0) -> Symbol | None:
        """What `term` is another name for. An object stands for its class."""
        outline = self[file]
        if depth > _DEEPEST:
            return None
        if term.kind == "call":
            made = self.callee(term, file, scope, depth + 1)
            return made if made and self.is_class(made) else None
        if term.kind == "member":
            if term.dotted in outline.imports:
                return self._imported(file, outline.imports[term.dotted], depth)
            holder = self.resolve(term.parts[0], file, scope, depth + 1)
            return holder and self._member(holder, term.text, depth + 1)
        if term.kind != "name" or term.text in scope.parameters:
            return None
        if term.text == "self" and "." in scope.name:
            return Symbol(file, scope.name.partition(".")[0])
        if scope is not outline.top and term.text in scope.values:
            return self._alias(scope.values[term.text], file, scope, depth)
        return self._global(file, term.text, depth)

    def callee(self, call: Term, file: str, scope: Scope, depth: int = 0) -> Symbol | None:
        found = self.resolve(call.parts[0], file, scope, depth)
        return self._global(found.file, DEFAULT, depth) if found and not found.name else found

    def _alias(self, values: list[Term], file: str, scope: Scope, depth: int) -> Symbol | None:
        return self.resolve(values[0], file, scope, depth + 1) if values else None

    def _global(self, file: str, name: str, depth: int) -> Symbol | None:
        outline = self[file]
        if name in outline.functions or name in outline.classes:
            return Symbol(file, name)
        if name in outline.imports:
            return self._imported(file, outline.imports[name], depth)
        if name in outline.top.values:
            alias = self._alias(outline.top.values[name], file, outline.top, depth)
            return alias or (None if file in self.scripts else Symbol(file, name))
        found = (self._imported(file, Import(other, name), depth) for other in outline.taken_whole)
        return next(filter(None, found), None)

    def _member(self, holder: Symbol, name: str, depth: int) -> Symbol | None:
        if holder.name:
            method = Symbol(holder.file, f"{holder.name}.{name}")
            return method if self.function(method) else None
        inner = holder.file.endswith("__init__.py") and self._locate(holder.file, f".{name}")
        return self._global(holder.file, name, depth) or (Symbol(inner) if inner else None)

    def _imported(self, file: str, wanted: Import, depth: int) -> Symbol | None:
        if depth > _DEEPEST:
            return None
        module, name = wanted
        source = self._locate(file, module)
        if not name:
            return Symbol(source) if source else None
        if source and source != file and (found := self._global(source, name, depth + 1)):
            return found
        inner = self._locate(file, f"{module}{'' if module.endswith('.') else '.'}{name}")
        return Symbol(inner) if inner else None

    def _is_python(self, file: str) -> bool:
        first = "" if "." in posixpath.basename(file) else self._run.read(file).partition("\n")[0]
        return file.endswith(".py") or "python" in first

    def _locate(self, importer: str, module: str) -> str | None:
        folder = posixpath.dirname(importer)
        if importer.endswith(javascript.SUFFIXES):
            ways = _node_files(folder, module)
        elif self._is_python(importer):
            ways = _python_files(folder, module, sorted(self._run.import_roots, reverse=True))
        else:
            ways = _files_like(importer, module)
        return next(filter(self._run.tracked.__contains__, map(posixpath.normpath, ways)), None)


def _strings(file: str, text: str) -> list[str]:
    """In a language that is not parsed, any string may name a file to load."""
    words = (word for kind, word in code_tokens(file, text) if kind in String)
    return [] if file.endswith(".sh") else [word.strip("'\"") for word in words]


def _files_like(importer: str, name: str) -> Iterator[str]:
    suffix = posixpath.splitext(importer)[1]
    for folder in (posixpath.dirname(importer), "") if suffix else ():
        yield posixpath.join(folder, name.removesuffix(suffix).lstrip("/") + suffix)


def _with_parents(module: str) -> list[str]:
    """Python runs each package on the way to a module."""
    ends = [index for index, mark in enumerate(module) if mark == "." and module[:index].strip(".")]
    return [module] if "/" in module else [*(module[:end] for end in ends), module]


def _python_files(folder: str, module: str, roots: list[str]) -> Iterator[str]:
    name = module.lstrip(".")
    if level := len(module) - len(name):
        roots = [posixpath.join(folder, *[".."] * (level - 1))]
    for stem in (posixpath.join(root, *name.split(".")) for root in roots):
        yield from (posixpath.join(stem, "__init__.py"), f"{stem}.py")


def _node_files(folder: str, module: str) -> Iterator[str]:
    if module.startswith("."):
        yield (path := posixpath.join(folder, module))
        # TypeScript names a file by what it is compiled to.
        for stem in (path, path.removesuffix(".js"), f"{path}/index"):
            yield from (stem + suffix for suffix in javascript.SUFFIXES)
