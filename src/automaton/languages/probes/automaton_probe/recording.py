"""Starts the recorder in a process, and writes down what it has found when that ends."""

from __future__ import annotations

import atexit
import inspect
import json
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from . import encoding, loading
from .encoding import Encoder, Unrecordable, member
from .interface import Interface, Public, methods, signature
from .recorder import Recorder
from .wrapping import wrap_module

_FOLDER = Path(__file__).parents[1]
_ORDER = json.loads((_FOLDER / "order.json").read_bytes())
_SOURCES = loading.Sources(_ORDER["root"], _ORDER["sources"], _FOLDER / "marked")
_INTERFACE = Interface(_SOURCES)
_RECORDER = Recorder(_INTERFACE)
_IMPORT_PATH: dict[str, None] = {}


def start() -> None:
    loading.install(_SOURCES, lambda _: True, loaded=_loaded)
    is_script = _SOURCES.path_of(sys.argv[0])
    command_line = []
    if is_script or sys.argv[0] == "-m":
        command_line = encoding.command_line(Encoder(_INTERFACE, lambda _: None))
    if is_script:
        sys.settrace(_run_marked)
    atexit.register(_finish, command_line)


def _loaded(module: ModuleType) -> None:
    _INTERFACE.modules[module.__name__] = module
    _IMPORT_PATH.update(dict.fromkeys(map(os.path.realpath, sys.path)))
    if _ORDER["calls"]:
        wrap_module(module, _RECORDER.listen)


def _run_marked(frame: FrameType, *_: object) -> None:
    """No loader loads a script, so at its first step the marked copy runs in its place."""
    file = frame.f_code.co_filename
    if frame.f_globals.get("__name__") == "__main__" and (path := _SOURCES.path_of(file)):
        sys.settrace(None)
        exec(_SOURCES.marked(file, path, ()), frame.f_globals)
        raise SystemExit


def begin_test(nodeid: str) -> None:
    _RECORDER.flush()
    _RECORDER.is_doubted = " ".join(nodeid.split()) in _ORDER["doubted"]


def _finish(command_line: list[Any]) -> None:
    _RECORDER.flush()
    if not _RECORDER.reached:
        return
    name = f"{os.getpid()}-{os.urandom(4).hex()}"
    _IMPORT_PATH.update(dict.fromkeys(map(os.path.realpath, sys.path)))
    own = [path for path in _IMPORT_PATH if f"{path}{os.sep}".startswith(_SOURCES.root)]
    found: dict[str, Any] = {
        "reached": list(_RECORDER.reached),
        "interpreter": sys.executable,
        "import_path": [path for path in own if "site-packages" not in path],
    }
    (_FOLDER / f"{name}.reach").write_bytes(_json(found, {}))
    if _ORDER["calls"]:
        _note_program(command_line)
        names = _INTERFACE.names()
        with (_FOLDER / f"{name}.calls").open("wb") as calls:
            calls.writelines(_lines(names))


def _note_program(command_line: list[Any]) -> None:
    main = sys.modules.get("__main__")
    if command_line and (path := _SOURCES.path_of(getattr(main, "__file__", None))):
        module = getattr(getattr(main, "__spec__", None), "name", "").removesuffix(".__main__")
        _RECORDER.note_program(path, ("program", module or path), command_line)


def _of_closures() -> Iterator[tuple[str, dict[str, Any]]]:
    """A decorator may give the function that it returns others as attributes."""
    for label, function in _RECORDER.closures.items():
        for name, found in vars(function).items():
            if name[0] != "_" and inspect.isroutine(found):
                yield f"{label}.{name}", _signature(found, False) | {"owner": label, "member": name}


def _lines(names: dict[int, tuple[str, Any]]) -> Iterator[bytes]:
    """One for each callee. Whatever needs a private name is left out."""
    entries = dict([*_offered(names), *_of_closures()])
    for key, callee in _RECORDER.callees.items():
        entry = entries.setdefault(key, {})
        if callee.site.owner and callee.site.way == "function":
            entry |= _signature(callee.site.function, False)
            entry |= {"owner": callee.site.owner, "member": "__call__"}
        entry["refuses"] = [*entry.get("refuses", ()), *callee.refuses]
        entry["reaches"] = [*entry.get("reaches", ()), *_RECORDER.functions_of(callee)]
        entry["seeds"] = [seed for seed in callee.seeds if _json(seed, names)]
    for key, entry in entries.items():
        for parameter in entry.get("parameters", ()):
            if not _json(parameter, names):
                parameter["default"] = None
        if line := _json({"key": key, **entry}, names):
            yield line + b"\n"


def _offered(names: dict[int, tuple[str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """All that can be called, whether or not a test does."""
    kinds = dict(_RECORDER.kinds)
    for path, thing in names.values():
        target = {"target": encoding.name(path)}
        if isinstance(thing, type):
            kinds[label := f"{thing.__module__}:{thing.__qualname__}"] = thing
            own = _signature(thing, False) | {"reaches": _home(vars(thing).get("__init__"))}
            yield label, own | target | {"gives": label}
        elif inspect.isfunction(thing):
            yield f"{thing.__module__}:{thing.__name__}", _signature(thing, False) | target
    for label, kind in kinds.items():
        for name, found in methods(kind):
            entry = _signature(found, True) | {"owner": label, "member": name}
            if isinstance(found, (classmethod, staticmethod)) and id(kind) in names:
                entry |= {"owner": "", "target": member(Public(kind), name)}
            yield f"{label}.{name}", entry


def _signature(thing: Any, bound: bool) -> dict[str, Any]:
    found = signature(thing, bound, Encoder(_INTERFACE, lambda _: None))
    return found | {"reaches": _home(getattr(thing, "__func__", thing))}


def _home(function: Any) -> list[str]:
    with suppress(AttributeError, ValueError):
        function = inspect.unwrap(function)
        path = _SOURCES.path_of(function.__code__.co_filename)
        return [f"{path}:{function.__qualname__.replace('.<locals>', '')}"] if path else []
    return []


def _json(content: object, names: dict[int, tuple[str, Any]]) -> bytes:
    def named(public: Public) -> object:
        if id(public.thing) not in names:
            raise Unrecordable
        return encoding.name(names[id(public.thing)][0])

    try:
        return json.dumps(content, default=named, ensure_ascii=False).encode(errors="replace")
    except (Unrecordable, RecursionError):
        return b""
