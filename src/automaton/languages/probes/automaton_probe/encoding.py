"""An argument as the expression that builds it again."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import functools
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from types import FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any, Optional

from .definitions import definition
from .interface import Interface, Public

Value = Any
"""A kind, a text and parts. A `Public` stands for a name that is not known yet."""
NONE, SPY = ("none",), ("spy",)
_MOST_ITEMS, _MOST_NODES, _LONGEST_TEXT = 40, 400, 4000
_CLOCK_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")
Attempt = Optional[Value]  # noqa: UP045


class Unrecordable(Exception):
    pass


def name(path: str) -> Value:
    return ("name", path)


def call(target: Value, *arguments: Value) -> Value:
    return ("call", "", (target, *arguments))


def member(owner: Value, attribute: str) -> Value:
    return ("member", attribute, (owner,))


class Encoder:
    """For one call. `variable` knows the objects that earlier calls have made."""

    def __init__(self, interface: Interface, variable: Callable[[object], Attempt]) -> None:
        self._interface, self._variable, self._nodes = interface, variable, 0

    def __call__(self, thing: Any) -> Value:
        self._nodes += 1
        if self._nodes > 3 * _MOST_NODES:
            raise Unrecordable
        ways = (self._plain, self._variable, self._named, self._standard, self._built, self._state)
        for way in ways:
            if (value := way(thing)) is not None:
                return value
        raise Unrecordable

    def arguments(self, given: Iterable[object], named: dict[str, object]) -> list[Value]:
        keywords = [("keyword", key, (self._argument(each),)) for key, each in named.items()]
        return [*map(self._argument, given), *keywords]

    def _argument(self, thing: object) -> Value:
        try:
            return self(thing)
        except Unrecordable:
            if not callable(thing) or isinstance(thing, type):
                raise
            self._nodes = 0
            return SPY

    def _items(self, items: Iterable[object], width: int = 1) -> tuple[Value, ...]:
        """Of a large collection only the start is kept."""
        found: list[Value] = []
        for item in islice(items, width * _MOST_ITEMS):
            if self._nodes > _MOST_NODES and found and len(found) % width == 0:
                break
            found.append(self(item))
        return tuple(found)

    def _plain(self, thing: Any) -> Attempt:
        kind = type(thing)
        if thing is None:
            return NONE
        if kind in (bool, int, float):
            return (kind.__name__, repr(thing).lower())
        if kind is str:
            return _file(thing) or ("str", thing[:_LONGEST_TEXT])
        if kind is bytes:
            return ("bytes", thing[:_LONGEST_TEXT].decode("latin-1"))
        if kind in (list, tuple, set):
            return (kind.__name__, "", self._items(thing))
        if kind is dict:
            return ("dict", "", self._items((each for pair in thing.items() for each in pair), 2))
        return None

    def _named(self, thing: Any) -> Attempt:
        if isinstance(thing, ModuleType):
            return name(f"{thing.__name__}:") if self._interface.is_importable(thing) else None
        if isinstance(thing, enum.Enum):
            return member(self(type(thing)), thing.name) if thing.name.isidentifier() else None
        if isinstance(thing, MethodType):
            return member(self(thing.__self__), thing.__name__)
        if type(thing).__module__ == "unittest.mock":
            return SPY
        if self._interface.owns(thing) and isinstance(thing, (type, FunctionType)):
            return Public(thing)
        if path := self._interface.path_in_library(thing):
            return name(path)
        if isinstance(thing, (type, FunctionType)) and (found := definition(thing)):
            title, source, needs = found
            bound = [("bind", key, (self(each),)) for key, each in needs.items()]
            return ("define", f"{title}\n{source}", bound)
        return None

    def _standard(self, thing: Any) -> Attempt:
        kind = type(thing)
        if kind in (datetime.datetime, datetime.date, datetime.time):
            fields = [getattr(thing, field) for field in _CLOCK_FIELDS if hasattr(thing, field)]
            zone = {"tzinfo": thing.tzinfo} if getattr(thing, "tzinfo", None) else {}
            return call(self(kind), *self.arguments(fields, zone))
        if kind in (io.StringIO, io.BytesIO):
            return call(name(f"io:{kind.__name__}"), self(thing.getvalue()))
        if kind is re.Pattern:
            return call(name("re:compile"), self(thing.pattern), ("code", str(thing.flags & ~32)))
        if kind is functools.partial:
            return call(self(kind), *self.arguments([thing.func, *thing.args], thing.keywords))
        if isinstance(thing, Path):
            return call(name("pathlib:Path"), self(os.fspath(thing)))
        if kind is bytearray:
            return call(self(kind), self(bytes(thing)))
        if kind.__name__ == "ndarray":
            items = self(thing[:_MOST_ITEMS].tolist())
            return call(name("numpy:array"), items, ("code", repr(str(thing.dtype))))
        return None

    def _built(self, thing: Any) -> Attempt:
        """What its class makes again from public parts."""
        kind = type(thing)
        if isinstance(thing, tuple) and hasattr(thing, "_fields"):
            return call(self(kind), *map(self, thing))
        if dataclasses.is_dataclass(thing) and not isinstance(thing, type):
            fields = (field.name for field in dataclasses.fields(thing) if field.init)
            return call(self(kind), *self.arguments((), {f: getattr(thing, f) for f in fields}))
        if self._interface.owns(kind):
            return None
        try:
            reduced: list[Any] = [*thing.__reduce_ex__(2), None, None, None]
        except Exception:
            return None
        maker, arguments, state, items, pairs = reduced[:5]
        content = [dict(pairs)] if pairs else [list(items)] if items else []
        if getattr(maker, "__name__", "") == "__newobj__":
            maker, *arguments = arguments
        elif kind.__name__ == "deque":
            arguments, content = (list(thing), thing.maxlen), []
        return None if state else call(self(maker), *map(self, [*arguments, *content]))

    def _state(self, thing: Any) -> Attempt:
        """A change may rename the private parts of the project's objects, so those are not set."""
        state = getattr(thing, "__dict__", None)
        is_own = self._interface.owns(type(thing))
        if is_own and (state is None or callable(thing) or any(key[0] == "_" for key in state)):
            return Public(thing)
        if state is None or isinstance(thing, (type, FunctionType, ModuleType)):
            return None
        if any(base.__module__ == "unittest.case" for base in type(thing).__mro__):
            return None
        return ("object", "", (self(type(thing)), self(dict(state))))


def _file(text: str) -> Attempt:
    """A test's small file travels with the call."""
    if not (re.fullmatch(r"[^\0\n]{1,300}\.\w{1,8}|/tmp/[^\0\n]{1,300}", text) and "/" in text):
        return None
    path = Path(text)
    try:
        if path.is_file() and path.stat().st_size <= _LONGEST_TEXT:
            return ("file", path.name, (("bytes", path.read_bytes().decode("latin-1")),))
    except OSError:
        return None
    return ("str", path.name) if "pytest-of-" in text else None


def followed(thing: object, encoder: Encoder) -> tuple[object, Value] | None:
    """A generator cannot be read ahead. This one notes its items as the project takes them."""
    if not isinstance(thing, GeneratorType):
        return None
    items: list[Value] = []

    def following() -> Iterator[object]:
        for item in thing:
            if len(items) < _MOST_ITEMS:
                try:
                    items.append(encoder(item))
                except Exception:
                    items.append(NONE)
            yield item

    return following(), call(name("builtins:iter"), ("list", "", items))


def command_line(encoder: Encoder) -> list[Value]:
    """What a program's entry point reads in place of arguments."""
    words = ("list", "", (("code", repr(Path(sys.argv[0]).name)), *map(encoder, sys.argv[1:])))
    found = [("assign", "argv", (name("sys:"), words))]
    if isinstance(sys.stdin, io.StringIO):
        found.append(("assign", "stdin", (name("sys:"), encoder(sys.stdin))))
    return found
