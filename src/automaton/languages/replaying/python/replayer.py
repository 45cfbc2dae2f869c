"""Recording and replaying Python. The probe is in `probes/automaton_probe`."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import msgspec

from automaton.errors import CommandFailed
from automaton.languages.protocol import PROBES, put_first
from automaton.languages.replaying.protocol import Line, Outline, Program, Run, Value
from automaton.languages.replaying.python import programs

_START = "import sys; sys.path.append(sys.argv[1]); from automaton_probe.{} import main; main()"
_ANY_SEQUENCE = "list tuple str bytes"
_HINTS = {
    "int": "int",
    "float": "int float",
    "bool": "bool",
    "str": "str",
    "bytes": "bytes",
    "none": "none",
    "nonetype": "none",
    "optional": "none",
    "union": "",
    "typing": "",
    "t": "",
    "list": "list",
    "tuple": "tuple",
    "set": "set",
    "dict": "dict",
    "mapping": "dict call",
    "sequence": _ANY_SEQUENCE,
    "iterable": f"{_ANY_SEQUENCE} set dict call",
    "iterator": "call",
}


def _call(path: str, *arguments: Value) -> Value:
    return Value("call", "", (Value("name", path), *arguments))


def _method(owner: Value, name: str, *arguments: Value) -> Value:
    return Value("call", "", (Value("member", name, (owner,)), *arguments))


def _subclass(base: str, value: Value) -> Value:
    name = f"Own{base.title()}"
    return Value("call", "", (Value("define", f"{name}\nclass {name}({base}): pass"), value))


class PythonReplayer:
    name = "Python"
    suffixes: tuple[str, ...] = (".py",)
    blanks: Sequence[Value] = (Value("none"),)

    def outlines(
        self, files: Sequence[tuple[str, bytes]], interpreter: str, folder: Path, run: Run
    ) -> list[Outline | None]:
        """The project's Python may know a syntax that ours does not."""
        sources = json.dumps([content.decode("latin-1") for _, content in files]).encode()
        result = run(
            [interpreter, "-I", "-S", "-c", _START.format("outline"), str(folder)], sources
        )
        if not result.ok or result.truncated:
            raise CommandFailed(f"{interpreter} could not read the change: it {result.explain()}")
        return msgspec.json.decode(result.stdout, type=list[Outline | None])

    def install(self, folder: Path, tree: Path, marked: Sequence[str]) -> None:
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(PROBES / "automaton_probe", folder / "automaton_probe", ignore=ignored)
        (folder / "marked").mkdir()
        (folder / "sitecustomize.py").write_text(
            "import sys\nif sys.version_info >= (3, 9):\n"
            "    from automaton_probe.recording import start\n    start()\n"
        )
        (package := folder / "automaton_probe-1.dist-info").mkdir()
        (package / "METADATA").write_text("Name: automaton-probe\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[pytest11]\nprobe = automaton_probe.plugin\n")

    def recorded(self, command: str, folder: Path, variables: dict[str, str]) -> str:
        put_first(variables, "PYTHONPATH", [folder])
        own = f"PYTHONPATH={shlex.quote(str(folder))}{os.pathsep}"
        return re.sub(r"(?<![\w$\{])PYTHONPATH=", lambda _: own, command)

    def runner(self, interpreter: str, folder: Path, seed: int) -> tuple[list[str], dict[str, str]]:
        variables = {"PYTHONHASHSEED": str(seed), "TZ": "UTC"}
        return [interpreter, "-c", _START.format("running"), str(folder)], variables

    def lines(self, program: Program, refusals: Mapping[str, Sequence[str]]) -> list[Line]:
        try:
            return programs.Writer(program, refusals).lines
        except IndexError:
            raise ValueError("An expression lacks a part.") from None

    def is_import(self, line: Line) -> bool:
        return programs.is_import(line.source)

    def shown(self, lines: Sequence[Line], expression: str) -> str:
        return programs.for_people(lines, expression)

    def kinds(self, hint: str) -> frozenset[str] | None:
        return _kinds(hint)

    def admits(self, hint: str, value: Value) -> bool:
        return True

    def substitutes(self, value: Value) -> list[Value]:
        if value.kind in ("list", "tuple"):
            other = Value("tuple" if value.kind == "list" else "list", "", value.parts)
            lazy = _call("builtins:iter", Value("list", "", value.parts))
            return [other, other, lazy, lazy, _subclass(value.kind, value)]
        if value.kind == "dict":
            filling = _call("collections:defaultdict", Value("name", "builtins:int"), value)
            return [_call("collections:OrderedDict", value), _subclass("dict", value), filling]
        if value.kind == "set":
            return [_call("builtins:frozenset", value)]
        if value.kind == "bytes":
            return [_call("builtins:bytearray", value)]
        return [_subclass(value.kind, value)] if value.kind in ("str", "int", "float") else []

    def pokes(self, variable: Value, kind: str) -> list[Value]:
        if kind == "own":
            stored = _call("pickle:loads", _call("pickle:dumps", variable))
            return [_call("copy:copy", variable), _call("copy:deepcopy", variable), stored]
        if kind == "lazy":
            calls = [Value("call", "", (variable, *[Value("int", "1")] * n)) for n in (0, 1)]
            return [_call("builtins:next", variable), *calls]
        return [_method(variable, "clear")]

    def pause(self, seconds: Value) -> Value:
        return _call("time:sleep", seconds)


@cache
def _kinds(hint: str) -> frozenset[str] | None:
    flat = re.sub(r"(?:typing\.)?(Optional|Union)\[", r"\1,", hint)
    while (shorter := re.sub(r"\[[^][]*]", "", flat)) != flat:
        flat = shorter
    words = re.findall(r"\w+", flat.replace("collections.abc.", "").lower())
    if not words or not all(word in _HINTS for word in words):
        return None
    return frozenset(kind for word in words for kind in _HINTS[word].split())
