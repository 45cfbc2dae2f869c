"""Runs a batch of small programs, and writes down what each has seen. It compares nothing."""

from __future__ import annotations

import builtins
import dis
import functools
import io
import json
import operator
import os
import random
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from . import clock, loading, spots
from .looking import Looker

_FOLDER = Path(__file__).parents[1]
_MEMORY, _FILE_BYTES, _MOST_PRINTED, _MOST_ANSWERED = 2**30, 2**26, 20_000, 7 * 2**20
_RAISE = dis.opmap["RAISE_VARARGS"]
_LOOKUPS = re.compile(r"\w\[|\.(pop\w*|remove|index)\(|\bnext\(")


class _TooSlow(BaseException):
    pass


class _Bytes(io.BytesIO):
    def write(self, content: Any) -> int:
        return super().write(content) if self.tell() < _MOST_PRINTED else len(content)

    def close(self) -> None:
        """A command may close its output, which the next program needs too."""


class _Output(io.TextIOWrapper):
    def __init__(self) -> None:
        self._bytes = _Bytes()
        super().__init__(self._bytes, "utf-8", "backslashreplace", write_through=True)

    def take(self) -> str:
        content = self._bytes.getvalue()
        self._bytes.seek(0)
        self._bytes.truncate()
        return content.decode(errors="replace")


class _Operands:
    """How close the watched comparisons have come, by which the search finds a boundary."""

    def __init__(self) -> None:
        self.left: dict[str, Any] = {}
        self.pairs: dict[str, list[tuple[str, str]]] = {}

    def __call__(self, place: str, position: int, value: Any) -> Any:
        left, self.left[place] = self.left.get(place, self), value
        kinds = (str,) if type(value) is str else (int, float)
        if position and type(left) in kinds and type(value) in kinds:
            order = f"{place}.{position}{'=' if left == value else '<' if left < value else '>'}"
            if order not in loading.hits:
                loading.hits.add(order)
                if all(len(x) < 100 if type(x) is str else abs(x) < 1e100 for x in (left, value)):
                    self.pairs[order] = [(type(x).__name__, str(x)) for x in (left, value)]
        return value


class _Runner:
    def __init__(self, order: dict[str, Any]) -> None:
        self._order, self._operands = order, _Operands()
        self._sources = loading.Sources(order["root"], order["sources"], _FOLDER / "marked")
        self._out, self._err = _Output(), _Output()
        self._place = Path(tempfile.gettempdir(), "here")
        self._source, self._refusals = "", ()
        self._owns = functools.lru_cache(maxsize=1000)(self._is_own)
        vars(builtins)[spots.OPERAND] = self._operands
        loading.install(self._sources, set(order["changed"]).__contains__, set(order["watched"]))

    def _is_own(self, kind: type) -> bool:
        modules = (sys.modules.get(base.__module__) for base in kind.__mro__)
        return any(self._sources.path_of(getattr(module, "__file__", None)) for module in modules)

    def load(self, statements: list[str]) -> list[str]:
        """Imports take their time before any program's time runs. Returns what they reached."""
        self._reset()
        for statement in statements:
            with suppress(Exception, SystemExit):
                exec(statement, {})
        return list(loading.hits)

    def _reset(self) -> None:
        self._place.mkdir(exist_ok=True)
        os.chdir(self._place)
        sys.argv, sys.stdin, sys.stdout, sys.stderr = [""], io.StringIO(), self._out, self._err
        self._out.take(), self._err.take()
        warnings.simplefilter("always")
        warnings.showwarning = _show_warning
        clock.reset()
        random.seed(0)
        loading.hits.clear()
        self._operands.pairs.clear()

    def answer(self, lines: list[Any]) -> dict[str, Any]:
        self._reset()
        looker, patience = Looker(self._owns, self._failure), self._order["patience"]
        # The second timer ends the process, for a call that never comes back to Python.
        signal.setitimer(signal.ITIMER_PROF, 3 * patience + 0.5)
        signal.setitimer(signal.ITIMER_REAL, patience, patience)
        is_slow = False
        try:
            try:
                self._run(lines, looker)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except (_TooSlow, MemoryError):
            is_slow = True
        looker.looks.append((len(lines), "", self._written()))
        return {
            "looks": looker.looks,
            "aliases": looker.aliases,
            "hits": list(loading.hits),
            "compared": list(self._operands.pairs.values())[:12],
            "unfinished": is_slow,
        }

    def _run(self, lines: list[Any], looker: Looker) -> None:
        scope: dict[str, Any] = {"__name__": "__main__", "run_program": self._run_program}
        for number, (source, name, is_used, self._refusals) in enumerate(lines):
            self._source = source
            try:
                exec(_compiled(source), scope)
                text = looker.text(scope[name]) if name else ""
            except (Exception, SystemExit) as error:
                text = self._failure(error)
            looker.looks.append((number, "", text + self._printed()))
            if text.startswith("!"):
                return
            if not is_used and isinstance(thing := scope.get(name), (Iterator, AsyncIterator)):
                self._drain(looker, number, name, thing, scope)
        self._source, self._refusals = "", ()
        for name in dict.fromkeys(line[1] for line in lines if line[1] in scope):
            looker.note(len(lines), name, functools.partial(scope.get, name))

    def _drain(self, looker: Looker, line: int, name: str, thing: Any, scope: Any) -> None:
        """First see how much of its input a lazy result has taken before it was asked."""
        for key, other in scope.items():
            if type(other).__name__ == "list_iterator" and other is not thing:
                left = str(operator.length_hint(other))
                looker.looks.append((line, f"len(list({key}))", left))
        looker.drain(line, name, thing)

    def _run_program(self, name: str) -> None:
        import runpy

        if name not in self._order["sources"]:
            runpy.run_module(name, run_name="__main__")
            return
        file = self._sources.root + name
        exec(self._sources.marked(file, name, ()), {"__name__": "__main__", "__file__": file})

    def _failure(self, error: BaseException) -> str:
        """An error that the project did not mean to raise starts with `!`."""
        if isinstance(error, MemoryError):
            raise error
        if isinstance(error, SystemExit):
            return f"exits {error.code if isinstance(error.code, int) else int(bool(error.code))}"
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        code = last and last.tb_frame.f_code
        is_raised = last and code and code.co_code[last.tb_lasti] == _RAISE
        is_meant = (
            (is_raised and code and self._sources.path_of(code.co_filename))
            or type(error).__name__ in self._refusals
            or (isinstance(error, LookupError) and _LOOKUPS.search(self._source))
        )
        name = next(kind.__name__ for kind in type(error).__mro__ if kind.__name__[0] != "_")
        return f"{'' if is_meant else '!'}raises {name}"

    def _printed(self) -> str:
        """The lines of a traceback name places in the source, which any change moves."""
        out, err = self._out.take(), re.sub(r"(?m)^ .*\n", "", self._err.take())
        words = f"\nprints {out!r}" * bool(out) + f"\nprints to stderr {err!r}" * bool(err)
        return words and re.sub(r" at 0x[0-9a-f]+", "", words.replace(self._sources.root, ""))

    def _written(self) -> str:
        if not self._place.is_dir() or not any(self._place.iterdir()):
            return ""
        found = {}
        for path in sorted(self._place.rglob("*"))[:20]:
            with suppress(OSError), path.open("rb") if path.is_file() else io.BytesIO() as file:
                found[str(path.relative_to(self._place))] = file.read(2000)
        shutil.rmtree(self._place, ignore_errors=True)
        return f"leaves the files {found}"


@functools.lru_cache(maxsize=4000)
def _compiled(source: str) -> CodeType:
    return compile(source, "<program>", "exec", dont_inherit=True)


def _show_warning(message: object, category: type, filename: str, *_: Any, **__: Any) -> None:
    """Python hides a deprecation from a caller at whom it does not point."""
    print(category.__name__ + " for the caller" * (filename == "<program>"), file=sys.stderr)


def _too_slow(*_: object) -> None:
    raise _TooSlow


def _limit() -> None:
    resource.setrlimit(resource.RLIMIT_FSIZE, (_FILE_BYTES, _FILE_BYTES))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Only Linux says how much is mapped, and only Linux keeps to such a limit.
    with suppress(OSError, ValueError):
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + _MEMORY, mapped + _MEMORY))
    signal.signal(signal.SIGALRM, _too_slow)


def main() -> None:
    order = json.load(sys.stdin.buffer)
    sys.path[:0] = [os.path.join(order["root"], path) for path in order["import_path"]]  # noqa: PTH118
    answers, nowhere = os.fdopen(os.dup(1), "wb"), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)

    def write(answer: object) -> int:
        size = answers.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))
        answers.write(b"\n")
        answers.flush()
        return size

    sys.excepthook = lambda *error: traceback.print_exception(*error, file=sys.__stderr__)
    clock.stop()
    runner = _Runner(order)
    room = _MOST_ANSWERED - write({"hits": runner.load(order["imports"])})
    _limit()
    end = clock.real() + order["seconds"]
    for lines in order["programs"]:
        if not order["alone"]:
            room -= write(runner.answer(lines))
        elif not (child := os.fork()):
            write(runner.answer(lines))
            os._exit(0)
        elif os.waitpid(child, 0)[1]:
            write({"unfinished": True})
        if room < 0 or clock.real() > end:
            break
    os._exit(0)
