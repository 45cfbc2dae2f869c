"""A clock that moves only when a program sleeps, so that both sides read the same time."""

from __future__ import annotations

import datetime
import functools
import gc
import selectors
import time
from contextlib import suppress
from typing import Any

_START = 1_718_454_896.0
_SINCE_BOOT = 1000.0
real = time.monotonic
_slept = 0.0


def reset() -> None:
    global _slept
    _slept = 0.0


def _sleep(seconds: float) -> None:
    global _slept
    if not seconds >= 0:
        raise ValueError("sleep length must be non-negative")
    _slept += seconds


def _now() -> float:
    return _START + _slept


def _at_or_now(convert: Any, at: float | None = None) -> Any:
    return convert(_now() if at is None else at)


def stop() -> None:
    """Before the project is loaded, as it may keep the functions under names of its own."""
    for name, start in (("time", _START), ("monotonic", _SINCE_BOOT), ("perf_counter", 0.0)):
        setattr(time, name, _Reading(start, 1))
        setattr(time, f"{name}_ns", _Reading(start, 10**9))
    for name in ("localtime", "gmtime"):
        setattr(time, name, functools.partial(_at_or_now, getattr(time, name)))
    vars(time)["sleep"] = _sleep
    select = selectors.DefaultSelector.select

    def without_waiting(selector: Any, timeout: float | None = None) -> Any:
        if not (ready := select(selector, 0.001 if timeout else timeout)):
            _sleep(max(timeout or 0, 0))
        return ready

    setattr(selectors.DefaultSelector, "select", without_waiting)  # noqa: B010
    with suppress(Exception):
        _stop_datetime()


class _Reading:
    """Like a built-in function, and unlike one of Python's, it is no method inside a class."""

    def __init__(self, start: float, scale: int) -> None:
        self._start, self._scale = start, scale

    def __call__(self) -> float:
        seconds = self._start + _slept
        return seconds if self._scale == 1 else round(seconds * self._scale)


def _stop_datetime() -> None:
    """The class stays the same object: a subclass in its place would fail `isinstance`."""
    import ctypes

    def now(kind: Any, tz: Any = None) -> Any:
        return kind.fromtimestamp(_now(), tz)

    def utcnow(kind: Any) -> Any:
        return now(kind, datetime.timezone.utc).replace(tzinfo=None)  # noqa: UP017

    for kind, methods in (
        (datetime.datetime, {"now": now, "utcnow": utcnow}),
        (datetime.date, {"today": lambda kind: kind.fromtimestamp(_now())}),
    ):
        for name, method in methods.items():
            gc.get_referents(vars(kind))[0][name] = classmethod(method)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
