"""Writing a program as JavaScript. Pure.

Here `none` is `undefined`, and `null` is a kind of its own, as is a `hole` in an array. The member
`()` is a call of the object itself, and a spy with the text `echo` returns its first argument.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import count

from automaton.languages.replaying.protocol import Line, Program, Value

_KEPT_APART = ("list", "dict", "set", "call", "new", "bytes")
_WORD = re.compile(r"[A-Za-z_$][\w$]*")
_WELL_KNOWN = re.compile(r"\[Symbol\.\w+]")
_NUMBERS = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
# JSON between processes cannot carry half of a surrogate pair, so a private character stands in.
_TO_PRIVATE = {code: code + 0xF0000 for code in range(0xD800, 0xE000)}
_FROM_PRIVATE = {private: code for code, private in _TO_PRIVATE.items()}
# The runner has its own of each, which do the same.
_HELPERS = {
    "spy(": """const spy = (name, echoes, act) => function (...given) {
  console.log(name, this, given);
  [act] = [undefined, act?.()];
  return echoes ? given[0] : undefined;
};""",
    "sleep(": "const sleep = (time) => new Promise((resolve) => setTimeout(resolve, time));",
    "run(": """import { spawnSync } from "node:child_process";
const run = (file, given) => spawnSync("node", [file, ...given], { stdio: "inherit" }).status;""",
}


def from_utf16(text: str) -> str:
    return text.translate(_TO_PRIVATE)


class Writer:
    def __init__(self, program: Program) -> None:
        self.lines: list[Line] = []
        self._imports = dict.fromkeys(("spy", "sleep", "run", "default"), "")
        self._variables: dict[str, str] = {}
        self._places: dict[str, int] = {}
        self._fresh, self._spies = _names(), count(1)
        for step in program:
            self._step(step.name, step.value)

    def _step(self, name: str, value: Value) -> None:
        if value.kind == "assign":
            owner, content = map(self._source, value.parts)
            self.lines.append(Line(f"{owner}{_member(value.text)} = {content}"))
            return
        if value.kind == "spy":
            # What it does may name itself, as when a listener takes itself off.
            self._variables[name] = next(self._fresh)
        is_awaited = value.kind == "await"
        inner = value.parts[0] if is_awaited else value
        source = self._call(inner, name) if inner.kind in ("call", "new") else self._source(inner)
        self._set(name, "await " * is_awaited + source)

    def _set(self, name: str, source: str) -> None:
        variable = self._variables[name] = self._variables.get(name) or next(self._fresh)
        self._places[name] = len(self.lines)
        self.lines.append(Line(f"const {variable} = {source}", variable))

    def _call(self, value: Value, step: str = "") -> str:
        target, *arguments = value.parts
        if target.text == ":Map" and [each.kind for each in arguments] == ["dict"]:
            pairs = (f"[{key}, {item}]" for key, item in self._pairs(arguments[0]))
            return f"new Map([{', '.join(pairs)}])"
        written = []
        for position, argument in enumerate(arguments, 1):
            if step and argument.kind in _KEPT_APART and target.kind != "program":
                self._set(name := f"{step}.{position}", self._source(argument))
                written.append(self._source(Value("variable", name)))
            else:
                written.append(self._source(argument))
        if target.kind == "program":
            return f"run({_string(target.text)}, {written[0]})"
        called = target.parts[0] if target.kind == "member" and target.text == "()" else target
        return f"{'new ' * (value.kind == 'new')}{self._source(called)}({', '.join(written)})"

    def _pairs(self, value: Value) -> list[tuple[str, str]]:
        parts = [self._source(part) for part in value.parts]
        return list(zip(parts[::2], parts[1::2], strict=True))

    def _source(self, value: Value) -> str:
        kind, text = value.kind, value.text
        if kind == "variable":
            if text not in self._variables:
                raise ValueError(text)
            if (place := self._places.get(text)) is not None:
                self.lines[place] = self.lines[place]._replace(is_used=True)
            return self._variables[text]
        if kind == "name":
            return self._name(text)
        if kind in ("call", "new"):
            return self._call(value)
        if kind == "dict":
            body = ", ".join(f"{_key(key)}: {item}" for key, item in self._pairs(value))
            return f"{{ {body} }}" if body else "{}"
        if kind in ("list", "set", "member", "times", "spy"):
            return self._compound(value)
        return _literal(kind, text)

    def _compound(self, value: Value) -> str:
        kind, parts = value.kind, [self._source(part) for part in value.parts]
        if kind == "member":
            return parts[0] + _member(value.text)
        if kind == "spy":
            rest = [str(value.text == "echo").lower(), *(f"() => {each}" for each in parts)]
            return f'spy("callback {next(self._spies)}", {", ".join(rest)})'.replace(
                ", false)", ")"
            )
        if kind == "times":
            length = int(value.text)
            if value.parts[0].kind == "str":
                return f"{parts[0]}.repeat({length})"
            return f"Array.from({{ length: {length} }}, () => {parts[0]}).flat()"
        items = ["" if v.kind == "hole" else s for v, s in zip(value.parts, parts, strict=True)]
        row = f"[{', '.join(items)}{',' * (items[-1:] == [''])}]"
        return row if kind == "list" else f"new Set({row})"

    def _name(self, path: str) -> str:
        module, _, inside = path.partition(":")
        if not module:
            return inside
        export, *members = inside.split(".")
        if not _WORD.fullmatch(export):
            raise ValueError(export)
        name = "lib" if export == "default" else export
        # A name that is short, or is one of the language's own, would be taken for something else.
        name = f"{name}_" if len(name) < 2 or name in ("Map", "Set", "Date", "Error") else name
        while self._imports.get(name, f"{module}:{export}") != f"{module}:{export}":
            name += "_"
        if name not in self._imports:
            self._imports[name] = f"{module}:{export}"
            alias = export if name == export else f"{export} as {name}"
            clause = name if export == "default" else f"{{ {alias} }}"
            self.lines.append(Line(f"import {clause} from {_string(f'./{module}')}"))
        return name + "".join(map(_member, members))


def _string(text: str) -> str:
    written = json.dumps(text.translate(_FROM_PRIVATE), ensure_ascii=False)
    if written.isprintable():
        return written
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in written)


def _member(name: str) -> str:
    if _WORD.fullmatch(name):
        return f".{name}"
    return name if _WELL_KNOWN.fullmatch(name) else f"[{_string(name)}]"


def _key(source: str) -> str:
    """Written plainly, `__proto__` would set the prototype."""
    if source[0] != '"' or source[-1] != '"' or source == '"__proto__"':
        return f"[{source}]"
    return source[1:-1] if _WORD.fullmatch(source[1:-1]) else source


def _literal(kind: str, text: str) -> str:
    if kind == "str":
        return _string(text)
    if kind == "bytes":
        return f'Buffer.from({_string(text)}, "latin1")'
    if kind in ("int", "float"):
        written = repr(float(text))
        return _NUMBERS.get(written, written.removesuffix(".0"))
    fixed = {"none": "undefined", "hole": "undefined", "null": "null", "bool": text, "code": text}
    if not fixed.get(kind):
        raise ValueError(kind)
    return fixed[kind]


def _names() -> Iterator[str]:
    yield from "abcdeghjkmnpqrstuvwxyz"
    yield from (f"v{number}" for number in count(1))


def is_import(source: str) -> bool:
    return source.startswith("import ")


def for_people(lines: Sequence[Line], expression: str) -> str:
    """Imports first, and no variable that nothing reads."""
    sources = []
    for line in sorted(lines, key=lambda line: not is_import(line.source)):
        is_read = line.is_used or re.search(rf"(?<![\w.\"]){line.name}\b", expression)
        sources.append(
            line.source.partition(" = ")[2] if line.name and not is_read else line.source
        )
    sources += [f"console.log({expression})"] if expression else []
    text = "\n".join(f"{source};" for source in sources)
    helpers = [
        code for call, code in _HELPERS.items() if re.search(rf"(?<![\w.]){call[:-1]}\(", text)
    ]
    return "\n".join([*helpers, text])
