"""Recording and replaying JavaScript and TypeScript. The probe is in `probes/node`."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from automaton.languages import is_test
from automaton.languages.protocol import PROBES
from automaton.languages.replaying.node import hints, programs, signatures
from automaton.languages.replaying.node.declared_types import Types
from automaton.languages.replaying.node.entries import entries
from automaton.languages.replaying.node.marking import Marking
from automaton.languages.replaying.node.outline import outline
from automaton.languages.replaying.protocol import Line, Outline, Program, Run, Value
from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import DECLARATIONS
from automaton.system import files

_MOST_BYTES = 2**21
_LOADING = ("--experimental-vm-modules", "--experimental-import-meta-resolve", "--no-warnings")
# The answers go to a descriptor of their own, where nothing that the project prints can land.
_APART = 'ulimit -c 0; ulimit -f 131072; exec "$@" 3>&1 >/dev/null'
# A script that sets these for itself, as many do for Jest, must keep the probe among them.
_SETS_OPTIONS = re.compile(rb'(^|\s|: ?")NODE_OPTIONS=')
_INHERITED = ("__proto__", "constructor", "toString", "hasOwnProperty", "length")
_CALLBACKS = ("() => true", "() => false", "() => { throw new RangeError() }")


def _call(name: str, *arguments: Value, kind: str = "call") -> Value:
    return Value(kind, "", (Value("name", f":{name}"), *arguments))


class NodeReplayer:
    name = "JavaScript"
    suffixes: tuple[str, ...] = javascript.SUFFIXES
    blanks: Sequence[Value] = (Value("none"), Value("null"))

    def outlines(
        self, files: Sequence[tuple[str, bytes]], interpreter: str, folder: Path, run: Run
    ) -> list[Outline | None]:
        return [outline(path, content) for path, content in files]

    def install(self, folder: Path, tree: Path, marked: Sequence[str]) -> None:
        def read(path: str) -> bytes:
            content = files.read_untrusted(tree, path, _MOST_BYTES) or b""
            return content if len(content) < _MOST_BYTES else b""

        shutil.copytree(PROBES / "node", folder, dirs_exist_ok=True)
        present, markings = list(_files(tree)), {}
        for path in marked:
            with suppress(ValueError):
                if not path.endswith(DECLARATIONS) and (content := read(path)):
                    markings[path] = Marking(path, content)
                    _rewrite(tree / path, markings[path].marked())
        declared = [javascript.parse(p, read(p)) for p in present if p.endswith(DECLARATIONS)]
        roots = [marking.root for marking in markings.values()]
        types = Types([*roots, *declared])
        manifests = [path for path in present if Path(path).name == "package.json"]
        for path in (path for path in manifests if b"NODE_OPTIONS=" in read(path)):
            _rewrite(tree / path, _SETS_OPTIONS.sub(rb'\g<0>\\"$NODE_OPTIONS \\"', read(path)))
        tests = [path for path in present if path.endswith(self.suffixes) and is_test(path)]
        plan = {
            "spots": {path: [site.function for site in m.sites] for path, m in markings.items()},
            "signatures": {
                tag: signature
                for path, marking in markings.items()
                for tag, signature in signatures.signatures(path, marking, types).items()
            },
            "entries": entries(markings, [p for p in manifests if p not in tests], tests, read),
            "private": signatures.private_names([*roots, *declared]),
            "declared": signatures.declared_names(declared),
        }
        (folder / "plan.json").write_bytes(msgspec.json.encode(plan))

    def recorded(self, command: str, folder: Path, variables: dict[str, str]) -> str:
        preload = f'--require "{(folder / "preload.cjs").as_posix()}"'
        variables["NODE_OPTIONS"] = f"{variables.get('NODE_OPTIONS', '')} {preload}".strip()
        survey = shlex.join(["node", *_LOADING, str(folder / "survey.cjs")])
        kept = _SETS_OPTIONS.sub(rb'\g<0>"$NODE_OPTIONS "', os.fsencode(command))
        return f"NODE_OPTIONS= {survey} </dev/null\n{os.fsdecode(kept)}"

    def runner(self, interpreter: str, folder: Path, seed: int) -> tuple[list[str], dict[str, str]]:
        node = [interpreter, *_LOADING, "--max-old-space-size=1024", str(folder / "running.cjs")]
        return ["/bin/sh", "-c", _APART, "sh", *node], {"TZ": "UTC"}

    def lines(self, program: Program, refusals: Mapping[str, Sequence[str]]) -> list[Line]:
        """A test that has seen a `TypeError` says nothing of the next, so `refusals` are unused."""
        try:
            return programs.Writer(program).lines
        except IndexError:
            raise ValueError("An expression lacks a part.") from None

    def is_import(self, line: Line) -> bool:
        return programs.is_import(line.source)

    def shown(self, lines: Sequence[Line], expression: str) -> str:
        return programs.for_people(lines, expression)

    def kinds(self, hint: str) -> frozenset[str] | None:
        return hints.kinds(hint)

    def admits(self, hint: str, value: Value) -> bool:
        return hints.admits(hint, value)

    def substitutes(self, value: Value) -> list[Value]:
        if value.kind == "str":
            half = Value("str", value.text + programs.from_utf16("\ud83d"))
            return [half, *(Value("str", name) for name in _INHERITED)]
        if value.kind == "dict":
            bare = _call("Object.assign", _call("Object.create", Value("null")), value)
            return [bare, _call("Object.create", value)]
        if value.kind == "list":
            return [Value("list", "", (*value.parts[:1], Value("hole"), *value.parts[1:]))]
        if value.kind == "int":
            return [Value("float", text) for text in ("nan", "inf", "-0.0", f"{value.text}.5")]
        if value.kind == "new" and value.parts[0].text == ":Date":
            return [_call("Date", Value("float", "nan"), kind="new")]
        if value.kind in ("spy", "code"):
            return [Value("spy"), Value("spy", "echo"), *(Value("code", c) for c in _CALLBACKS)]
        return []

    def pokes(self, variable: Value, kind: str) -> list[Value]:
        if kind == "dict":
            extra = Value("dict", "", (Value("str", "added"), Value("str", "later")))
            return [_call("Object.assign", variable, extra)]
        method = {"lazy": "next", "list": "pop", "set": "clear"}.get(kind)
        return [Value("call", "", (Value("member", method, (variable,)),))] if method else []

    def pause(self, seconds: Value) -> Value:
        """The number counts milliseconds, as the others in a program do."""
        return Value("await", "", (_call("sleep", seconds),))


def _files(tree: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(tree):
        folders[:] = sorted(name for name in folders if name != "node_modules" and name[0] != ".")
        yield from (Path(folder, name).relative_to(tree).as_posix() for name in sorted(names))


def _rewrite(path: Path, content: bytes) -> None:
    """As a new file, in case the old one has another name elsewhere."""
    mode = path.stat().st_mode
    path.unlink()
    path.write_bytes(content)
    path.chmod(mode)
