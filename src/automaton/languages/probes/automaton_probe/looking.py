"""What a caller can see of a value, as texts that are the same wherever the values are."""

from __future__ import annotations

import enum
import inspect
import re
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_MOST_ITEMS, _MOST_DRAWN, _MOST_LOOKS, _DEEPEST, _LONGEST = 200, 64, 150, 3, 20_000
_ATOMS = (type(None), bool, str, bytes)
_MUTABLE = (list, dict, set, bytearray, deque)


class Looker:
    """For one program. `failure` words an exception, and `owns` knows the project's classes."""

    def __init__(self, owns: Callable[[type], bool], failure: Callable[[Exception], str]) -> None:
        self._owns, self._failure = owns, failure
        self.looks: list[tuple[int, str, str]] = []
        self.aliases: list[str] = []
        self._seen: dict[int, tuple[str, object]] = {}
        self._room = _MOST_LOOKS

    def text(self, thing: Any, depth: int = 0) -> str:
        """Runs none of the project's code. A float stands between two marks."""
        kind = type(thing)
        if kind in _ATOMS:
            return _clipped(repr(thing))
        if kind is int:
            return repr(thing) if thing.bit_length() < 4000 else f"<int {thing % (2**127 - 1)}>"
        if kind is float:
            return f"\x01{thing!r}\x01"
        if kind in (list, tuple, set, frozenset, dict):
            return self._collection(thing, kind, depth)
        if self._owns(kind) or depth > 6:
            return f"<{_public_name(kind)}>"
        return self._foreign(thing, kind, depth)

    def _collection(self, thing: Any, kind: type, depth: int) -> str:
        if depth > 6:
            return "..."
        most = _MOST_ITEMS if depth < 2 else 20
        if kind is dict:
            pairs = islice(thing.items(), most)
            items = [f"{self.text(k, depth + 1)}: {self.text(v, depth + 1)}" for k, v in pairs]
        elif kind in (set, frozenset):
            items = sorted(self.text(each, depth + 1) for each in islice(thing, 50 * most))
        else:
            items = [self.text(each, depth + 1) for each in thing[:most]]
            items += [self.text(each, depth + 1) for each in thing[most:][-3:]]
        body = _clipped(", ".join(items) + f", ... of {len(thing)}" * (len(thing) > most))
        if kind is tuple:
            return f"({body}{',' * (len(thing) == 1)})"
        return (
            f"[{body}]"
            if kind is list
            else f"{{{body}}}"
            if kind is dict
            else f"{kind.__name__}({{{body}}})"
        )

    def _foreign(self, thing: Any, kind: type, depth: int) -> str:
        if isinstance(thing, type):
            return f"<class {_public_name(thing)}>"
        if hasattr(thing, "getvalue") and not thing.closed:
            return f"<file with {self.text(thing.getvalue())} at {thing.tell()}>"
        if isinstance(thing, (Iterator, AsyncIterator)):
            return "<iterator>"
        if callable(thing):
            return "<function>"
        if isinstance(thing, (BaseException, re.Pattern)) or _is_bare(kind):
            return f"<{_public_name(kind)}>"
        if hasattr(thing, "tolist") and hasattr(thing, "dtype"):
            return f"{thing.dtype}({self.text(thing.tolist(), depth + 1)})"
        for base in (dict, list, tuple):
            if isinstance(thing, base):
                return f"{kind.__name__}({self.text(base(thing), depth + 1)})"
        return _clipped(_ADDRESS.sub("", repr(thing)))

    def note(self, line: int, expression: str, get: Callable[[], Any], depth: int = 0) -> None:
        """Look at what `get` gives, and then into it."""
        self._room -= 1
        if self._room <= 0:
            if self._room == 0:
                self.looks.append((line, "...", ""))
            return
        try:
            text = self.text(thing := get())
        except Exception as error:
            self.looks.append((line, expression, self._failure(error)))
            return
        self.looks.append((line, expression, text))
        self._enter(line, expression, thing, depth)

    def _enter(self, line: int, path: str, thing: Any, depth: int) -> None:
        kind = type(thing)
        if kind in _ATOMS or kind in (int, float) or isinstance(thing, type):
            return
        if known := self._seen.get(id(thing)):
            self.aliases.append(f"{path} is {known[0]}")
            return
        if depth > _DEEPEST:
            return
        if _can_change(thing, self._owns(kind)):
            self._seen[id(thing)] = path, thing
        if self._owns(kind) or (hasattr(thing, "__dict__") and _is_bare(kind)):
            self._object(line, path, thing, depth + 1)
        elif isinstance(thing, (list, tuple, dict)):
            pairs = thing.items() if isinstance(thing, dict) else enumerate(thing)
            for key, item in list(islice(pairs, 12)):
                if type(key) in (int, *_ATOMS):
                    self._enter(line, f"{path}[{key!r}]", item, depth + 1)
        elif isinstance(thing, Iterator) and not hasattr(thing, "getvalue"):
            self.drain(line, path, thing, depth + 1)

    def _object(self, line: int, path: str, thing: Any, depth: int) -> None:
        kind = type(thing)
        for name in _attributes(thing):
            self.note(line, f"{path}.{name}", lambda n=name: getattr(thing, n), depth)  # type: ignore[misc]
        for name, view in (("repr", repr), ("str", str)):
            if getattr(kind, f"__{name}__") is not getattr(object, f"__{name}__"):
                self.note(line, f"{name}({path})", lambda v=view: _ADDRESS.sub("", v(thing)))  # type: ignore[misc]
        if hasattr(kind, "__len__"):
            self.note(line, f"len({path})", lambda: len(thing))
        if hasattr(kind, "__iter__") and not isinstance(thing, (str, bytes, enum.Enum)):
            self.drain(line, path, thing, depth)
        if isinstance(thing, Mapping):
            self.note(line, f"list({path}.values())", lambda: _drawn(thing.values()), depth)

    def drain(self, line: int, path: str, thing: Any, depth: int = 0) -> None:
        """An endless iterator shows only its start."""
        draw = _drawn_async if isinstance(thing, AsyncIterator) else _drawn
        self.note(line, f"list({path})", lambda: draw(thing), depth)


def _drawn(items: Any) -> list[Any]:
    return list(islice(items, _MOST_DRAWN))


def _drawn_async(items: Any) -> list[Any]:
    import asyncio

    async def draw() -> list[Any]:
        found = []
        async for item in items:
            found.append(item)
            if len(found) == _MOST_DRAWN:
                break
        return found

    return asyncio.run(draw())


def _attributes(thing: object) -> list[str]:
    kind = type(thing)
    computed = (property, cached_property)
    names = {name for name in getattr(thing, "__dict__", ()) if isinstance(name, str)}
    for base in kind.__mro__[:-1]:
        for name, found in vars(base).items():
            is_field = inspect.ismemberdescriptor(found) or type(found).__name__ == "_tuplegetter"
            if isinstance(found, computed) or is_field:
                names.add(name)
    return sorted(name for name in names if name[0] != "_" and name.isidentifier())


def _can_change(thing: object, is_own: bool) -> bool:
    """It does not matter which of two equal values a caller gets, unless one can be changed."""
    kind = type(thing)
    is_value = kind.__hash__ not in (None, object.__hash__) or isinstance(thing, enum.Enum)
    return isinstance(thing, _MUTABLE) or (is_own and not is_value)


def _is_bare(kind: Any) -> bool:
    return kind.__repr__ is object.__repr__


def _public_name(kind: type) -> str:
    return next(base.__name__ for base in kind.__mro__ if base.__name__[0] != "_")


def _clipped(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    import zlib

    return f"{text[:200]}... of {len(text)}, sum {zlib.crc32(text.encode(errors='replace'))}"
