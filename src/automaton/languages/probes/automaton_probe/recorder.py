"""Notes how tests and benchmarks call the project, each call with those that led up to it."""

from __future__ import annotations

import _thread
import itertools
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from types import CoroutineType, FunctionType
from typing import Any

from . import encoding
from .encoding import Encoder, Value, call, member
from .interface import Interface, Public
from .loading import functions, hits
from .wrapping import Site, wrap

Step = tuple[str, Value, str, str]
"""A variable's name, what it is set to, the callee, and the label of the result."""
History = tuple[Step, ...]
_LONGEST_HISTORY, _MOST_OBJECTS, _MOST_SEEDS = 24, 500, 12_000
_FIRST_CALLS, _MOST_NOVEL = 30, 90


class Callee:
    """The calls of one function that are worth keeping: the first, and those that go further."""

    def __init__(self, site: Site) -> None:
        self.site, self.calls = site, 0
        self.spots: set[str] = set()
        self.refuses: set[str] = set()
        self.seeds: list[History] = []

    @property
    def is_sampled(self) -> bool:
        """Ever fewer calls are encoded, so that a loop of a million stays fast."""
        return self.calls < 200 or self.calls % (self.calls // 20) == 0


class Recorder:
    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        self.reached: set[str] = set()
        self.callees: dict[str, Callee] = {}
        self.kinds: dict[str, type] = {}
        self.closures: dict[str, FunctionType] = {}
        self.is_doubted = False
        self._objects: dict[int, tuple[Callable[[], object], str, History]] = {}
        self._serial, self._room = itertools.count(1), _MOST_SEEDS
        self._is_busy, self._thread = False, _thread.get_ident()
        self._latest: Callee | None = None

    def flush(self) -> None:
        """What ran between calls is mostly the body of a generator that the latest has made."""
        if self._latest:
            self._latest.spots |= hits
        if not self.is_doubted:
            self.reached |= hits
        hits.clear()

    def listen(self, site: Site, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        if self._is_busy or _thread.get_ident() != self._thread:
            return site.function(*given, **named)
        caller = sys._getframe(2).f_globals.get("__name__")
        if caller in self.interface.modules or not (given or site.way in ("function", "static")):
            return site.function(*given, **named)
        self._is_busy = True
        try:
            return self._follow(site, given, named)
        finally:
            self._is_busy = False

    def _follow(self, site: Site, given: tuple[Any, ...], named: dict[str, Any]) -> Any:
        self.flush()
        key = self._key(site, given)
        callee = self.callees.get(key) or self.callees.setdefault(key, Callee(site))
        callee.calls += 1
        involved: list[object] = []
        encoded = None
        if callee.is_sampled:
            given, encoded = self._encode(site, given, named, involved)
        result = None
        try:
            result = site.function(*given, **named)
        except Exception as error:
            callee.refuses.add(type(error).__name__)
            raise
        finally:
            is_novel = not hits <= callee.spots
            self._latest = callee
            self.flush()
            if is_novel and not callee.is_sampled:
                encoded = self._encode(site, given, named, involved)[1]
            if encoded:
                made = given[0] if site.name == "__init__" else result
                result = self._keep(key, encoded, involved, made, is_novel)
        return None if site.name == "__init__" else result

    def _key(self, site: Site, given: tuple[Any, ...]) -> str:
        if site.way in ("method", "get", "set"):
            label = self.interface.label(given[0])
            return f"{label}.{site.name}{'=' * (site.way == 'set')}"
        if site.way == "function" and site.owner:
            return f"{site.owner}.__call__"
        if site.way == "function":
            return f"{site.function.__module__}:{site.name}"
        kind = self._class(site, given)
        return f"{kind.__module__}:{kind.__qualname__}" + f".{site.name}" * (site.way != "new")

    def _class(self, site: Site, given: tuple[Any, ...]) -> Any:
        """A test's own subclass may take other arguments, so the project's class stands for it."""
        if site.way == "static":
            return site.owner
        kind = given[0] if isinstance(given[0], type) else type(given[0])
        return next((base for base in kind.__mro__ if self.interface.owns(base)), site.owner)

    def _encode(
        self, site: Site, given: tuple[Any, ...], named: dict[str, Any], involved: list[object]
    ) -> tuple[tuple[Any, ...], list[Value] | None]:
        def variable(thing: object) -> Value:
            known = self._objects.get(id(thing))
            if known and known[0]() is thing:
                involved.append(thing)
                return ("variable", known[1])
            return stand_ins.get(id(thing))

        encoder, passed = Encoder(self.interface, variable), list(given)
        stand_ins: dict[int, Value] = {}
        for position, thing in enumerate(given):
            if id(thing) not in self._objects and (pair := encoding.followed(thing, encoder)):
                passed[position], stand_ins[id(thing)] = pair
        before = set(hits)
        try:
            return tuple(passed), self._statements(site, given, named, encoder)
        # It runs the project's and the tests' own code, which can raise anything.
        except Exception:
            return tuple(passed), None
        finally:
            hits.intersection_update(before)

    def _statements(
        self, site: Site, given: tuple[Any, ...], named: dict[str, Any], encode: Encoder
    ) -> list[Value]:
        if site.way == "get":
            return [member(encode(given[0]), site.name)]
        if site.way == "set":
            return [("assign", site.name, (encode(given[0]), encode(given[1])))]
        if site.way == "function":
            target = encode(site.wrapper)
        elif site.way == "new":
            target = Public(self._class(site, given))
        elif site.way == "method":
            target = member(encode(given[0]), site.name)
        else:
            target = member(Public(self._class(site, given)), site.name)
        rest = given if site.way in ("function", "static") else given[1:]
        made = call(target, *encode.arguments(rest, named))
        is_entry = site.name in ("main", "cli", "run") and site.way == "function"
        if is_entry and all(each is None for each in (*given, *named.values())):
            return [*encoding.command_line(encode), made]
        return [made]

    def _keep(
        self, key: str, values: list[Value], involved: list[object], result: Any, is_novel: bool
    ) -> Any:
        """Returns what the caller gets: a function that the project has made is followed too."""
        callee, label = self.callees[key], self.interface.label(result)
        if label:
            self.kinds.setdefault(label, next(filter(self.interface.owns, type(result).__mro__)))
        elif type(result) is FunctionType and self._is_closure(result):
            self.closures.setdefault(label := f"{key}()", result)
            result = wrap(result, self.listen, "function", "__call__", label)
        elif type(result) is CoroutineType:
            values[-1] = ("await", "", (values[-1],))
        known = [self._objects[id(thing)] for thing in involved if id(thing) in self._objects]
        earlier = {step[0]: step for _, _, history in known for step in history}
        steps: list[Step] = [(str(next(self._serial)), value, "", "") for value in values]
        steps[-1] = (*steps[-1][:2], key, label)
        history = (*(earlier[name] for name in sorted(earlier, key=int)), *steps)
        if len(history) <= _LONGEST_HISTORY:
            for thing in involved:
                self._track(thing, "", history)
            if label:
                self._track(result, steps[-1][0], history)
        room = _MOST_NOVEL if is_novel else _FIRST_CALLS
        if len(callee.seeds) < room and self._room and len(history) <= 2 * _LONGEST_HISTORY:
            callee.seeds.append(history)
            self._room -= 1
        return result

    def _is_closure(self, function: FunctionType) -> bool:
        file = function.__code__.co_filename
        return bool(function.__closure__ and self.interface.sources.path_of(file))

    def _track(self, thing: object, name: str, history: History) -> None:
        if (known := self._objects.pop(id(thing), None)) and known[0]() is thing:
            self._objects[id(thing)] = (*known[:2], history)
        elif name:
            self._objects[id(thing)] = (lambda: thing, name, history)
            with suppress(TypeError):
                self._objects[id(thing)] = (weakref.ref(thing), name, history)
        if len(self._objects) > _MOST_OBJECTS:
            del self._objects[next(iter(self._objects))]

    def note_program(self, path: str, start: Value, before: list[Value]) -> None:
        """This process is the project's command."""
        callee = self.callees[path] = Callee(Site("program", path, None, None, None))
        steps = [(str(next(self._serial)), value, "", "") for value in before]
        callee.seeds.append((*steps, (str(next(self._serial)), start, path, "")))
        callee.spots = self.reached

    def functions_of(self, callee: Callee) -> list[str]:
        return sorted({functions[spot] for spot in callee.spots if spot in functions})
