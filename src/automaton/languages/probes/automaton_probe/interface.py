"""What the project offers its callers, and under which names."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any

from .loading import Sources

_PROTOCOLS = """
    call getitem setitem delitem contains len iter reversed next bool repr str format int float
    enter exit copy deepcopy eq ne lt le gt ge neg abs invert add sub mul truediv floordiv mod pow
    and or xor lshift rshift radd rsub rmul rand ror iadd isub imul iand ior ixor
"""
OPERATORS = {f"__{word}__" for word in _PROTOCOLS.split()}
ANY_KEYWORD = "**"


class Public:
    """An object of the project's. Its public name is known only once all modules are loaded."""

    def __init__(self, thing: object) -> None:
        self.thing = thing


class Interface:
    def __init__(self, sources: Sources) -> None:
        self.sources = sources
        self.modules: dict[str, ModuleType] = {}

    def owns(self, thing: object) -> bool:
        """Whether the project has defined this function or class."""
        return getattr(thing, "__module__", None) in self.modules

    def label(self, thing: object) -> str:
        """The class of the project's by which an object's methods are looked up."""
        own = next((kind for kind in type(thing).__mro__ if self.owns(kind)), None)
        return f"{own.__module__}:{own.__qualname__}" if own else ""

    def is_importable(self, module: ModuleType) -> bool:
        file = getattr(module, "__file__", None) or ""
        is_test = file.startswith(self.sources.root) and "site-packages" not in file
        return module.__name__ in self.modules or not (is_test or module.__name__ == "__main__")

    def path_in_library(self, thing: object) -> str | None:
        home = getattr(getattr(thing, "__objclass__", thing), "__module__", None)
        path = getattr(thing, "__qualname__", None)
        if not (isinstance(home, str) and isinstance(path, str)) or home in self.modules:
            return None
        for name in (home.lstrip("_").partition(".")[0], home):
            found: Any = (module := sys.modules.get(name))
            for part in path.split("."):
                found = getattr(found, part, None)
            if module and found is thing and self.is_importable(module):
                return f"{name}:{path}"
        return None

    def names(self) -> dict[int, tuple[str, Any]]:
        """Each public object with its shortest name, by its id."""
        found: dict[int, tuple[str, Any]] = {}
        for title in sorted(self.modules, key=lambda title: (title.count("."), title)):
            if not re.search(r"(^|\.)_(?!_main__)", title):
                for name, thing in self._exports(self.modules[title]):
                    found.setdefault(id(thing), (f"{title}:{name}", thing))
        return found

    def _exports(self, module: ModuleType) -> Iterator[tuple[str, Any]]:
        """What a module merely imports for its own use is not offered by it."""
        listed = vars(module).get("__all__")
        for name, thing in list(vars(module).items()):
            with suppress(Exception):
                if self.owns(thing) and name[0] != "_":
                    is_at_home = thing.__module__ == module.__name__ or not callable(thing)
                    if name in listed if listed else is_at_home or hasattr(module, "__path__"):
                        yield name, thing


def methods(kind: type) -> Iterator[tuple[str, Any]]:
    for name in dir(kind):
        found = inspect.getattr_static(kind, name, None)
        is_python = inspect.isfunction(getattr(found, "__func__", found))
        if (name[0] != "_" and inspect.isroutine(found)) or (name in OPERATORS and is_python):
            yield name, found


def signature(thing: Any, bound: bool, encode: Callable[[object], Any]) -> dict[str, Any]:
    """What a caller may pass, and which errors its docstring promises."""
    if isinstance(thing, (staticmethod, classmethod)):
        thing, bound = thing.__func__, isinstance(thing, classmethod)
    parameters = []
    with suppress(TypeError, ValueError):
        parameters = list(inspect.signature(thing).parameters.values())[bound:]
    return {
        "parameters": [_parameter(each, encode) for each in parameters],
        "refuses": re.findall(r"\b(?:[A-Z]\w*Error|StopIteration)\b", str(thing.__doc__)),
        "awaited": inspect.iscoroutinefunction(thing),
    }


def _parameter(each: inspect.Parameter, encode: Callable[[object], Any]) -> dict[str, Any]:
    default = None
    if each.default is not each.empty and type(each.default) is not object:
        with suppress(Exception):
            default = encode(each.default)
    hint = each.annotation
    return {
        "name": ANY_KEYWORD if each.kind is each.VAR_KEYWORD else each.name,
        "optional": each.default is not each.empty or each.kind.name.startswith("VAR"),
        "default": default,
        "positional": each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD),
        "keyword": each.kind not in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL),
        "hint": "" if hint is each.empty else hint.__name__ if type(hint) is type else str(hint),
    }
