"""Putting a listener in front of a loaded module's functions and methods."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from .interface import OPERATORS


class Site(NamedTuple):
    """`way` is function, method, class, static, new, get or set."""

    way: str
    name: str
    function: Any
    wrapper: Any
    owner: Any


Listener = Callable[[Site, "tuple[Any, ...]", "dict[str, Any]"], Any]


def wrap(function: Any, listen: Listener, way: str, name: str = "", owner: object = None) -> Any:
    def plain(*given: Any, **named: Any) -> Any:
        return listen(site, given, named)

    async def awaited(*given: Any, **named: Any) -> Any:
        return await listen(site, given, named)

    wrapper = functools.wraps(function)(awaited if inspect.iscoroutinefunction(function) else plain)
    for extra in ("cache_info", "cache_clear", "cache_parameters"):
        if hasattr(function, extra):
            setattr(wrapper, extra, getattr(function, extra))
    site = Site(way, name, function, wrapper, owner)
    return wrapper


def wrap_module(module: ModuleType, listen: Listener) -> None:
    done: dict[int, Any] = {}
    for name, thing in list(vars(module).items()):
        is_function = type(thing) is FunctionType or type(thing).__name__ == "_lru_cache_wrapper"
        if (is_function or issubclass(type(thing), type)) and thing.__module__ == module.__name__:
            if is_function and name[0] != "_":
                wrapper = done.setdefault(id(thing), wrap(thing, listen, "function", name))
                setattr(module, name, wrapper)
            elif not is_function and id(thing) not in done:
                done[id(thing)] = thing
                _wrap_class(thing, listen)


def _wrap_class(kind: type, listen: Listener) -> None:
    if issubclass(kind, type) or hasattr(kind, "_member_map_"):
        return
    for name, found in list(vars(kind).items()):
        is_offered = name[0] != "_" or name in OPERATORS or name in ("__init__", "__new__")
        if is_offered and (wrapped := _wrap_member(kind, name, found, listen)):
            with suppress(Exception):
                setattr(kind, name, wrapped)


def _wrap_member(kind: type, name: str, found: Any, listen: Listener) -> Any:
    def around(function: Any, way: str) -> Any:
        return function and wrap(function, listen, way, name, kind)

    if type(found) is FunctionType:
        return around(found, "new" if name == "__init__" else "method")
    if type(found) is staticmethod and type(found.__func__) is FunctionType:
        return staticmethod(around(found.__func__, "new" if name == "__new__" else "static"))
    if type(found) is classmethod:
        return classmethod(around(found.__func__, "class"))
    if type(found) is property:
        getter, setter = around(found.fget, "get"), around(found.fset, "set")
        return property(getter, setter, found.fdel, found.__doc__)
    return None
