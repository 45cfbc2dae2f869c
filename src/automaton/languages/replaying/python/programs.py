"""Writing a program as Python. Pure."""

import keyword
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from automaton.languages.replaying.protocol import Line, Program, Value

_SIGNS = """
    eq == ne != lt < le <= gt > ge >= add + sub - mul * truediv / floordiv // mod % pow ** and &
    or | xor ^ lshift << rshift >>
""".split()
_INFIX = dict(zip(_SIGNS[::2], _SIGNS[1::2], strict=True))
_FORMS = {
    **{(name, 1): f"({{0}} {sign} {{1}})" for name, sign in _INFIX.items()},
    **{(f"r{name}", 1): f"({{1}} {sign} {{0}})" for name, sign in _INFIX.items()},
    **{(name, 0): f"{name}({{0}})" for name in "len iter reversed next bool repr str".split()},
    **{(name, 0): f"{name}({{0}})" for name in "int float abs".split()},
    ("getitem", 1): "{0}[{1}]",
    ("contains", 1): "({1} in {0})",
    ("format", 1): "format({0}, {1})",
}
_STATEMENTS = {("setitem", 2): "{0}[{1}] = {2}", ("delitem", 1): "del {0}[{1}]"}
_KEPT_APART = ("list", "dict", "set", "call", "object")
_RESTORED = """def restored(kind, fields):
    thing = kind.__new__(kind)
    vars(thing).update(fields)
    return thing"""
_FILE = """def file(name, content):
    with open(name, "wb") as written:
        written.write(content)
    return name"""
_SPY = "(lambda *given, **named: print({}, given, named))"


class Writer:
    def __init__(self, program: Program, refusals: Mapping[str, Sequence[str]]) -> None:
        self.lines: list[Line] = []
        self._bound: dict[str, object] = {}
        self._variables: dict[str, str] = {}
        self._places: dict[str, int] = {}
        self._spies = count(1)
        self._taken = {name for step in program for name in _defined(step.value)}
        self._fresh = (name for name in _names() if name not in self._taken)
        for step in program:
            self._step(step.name, step.value, refusals.get(step.callee, ()))

    def _step(self, name: str, value: Value, refusals: Sequence[str]) -> None:
        if value.kind == "assign":
            owner, content = map(self._source, value.parts)
            self.lines.append(Line(f"{owner}.{_word(value.text)} = {content}", "", False, refusals))
            return
        is_awaited = value.kind == "await"
        inner = value.parts[0] if is_awaited else value
        source = self._call(inner, name) if inner.kind == "call" else self._source(inner)
        if is_awaited:
            source = f"{self._name('asyncio:')}.run({source})"
        if inner.kind == "program" or (inner.kind == "call" and _special(inner) in _STATEMENTS):
            self.lines.append(Line(source, "", False, refusals))
        else:
            self._set(name, source, refusals)

    def _set(self, name: str, source: str, refusals: Sequence[str] = ()) -> None:
        variable = self._variables[name] = next(self._fresh)
        self._places[name] = len(self.lines)
        self.lines.append(Line(f"{variable} = {source}", variable, False, refusals))

    def _call(self, value: Value, step: str = "") -> str:
        target, *arguments = value.parts
        written = []
        for position, argument in enumerate(arguments, 1):
            label = f"{_word(argument.text)}=" if argument.kind == "keyword" else ""
            content = argument.parts[0] if label else argument
            if step and content.kind in _KEPT_APART:
                self._set(name := f"{step}.{position}", self._source(content))
                content = Value("variable", name)
            written.append(label + self._source(content))
        special = _special(value)
        if form := _FORMS.get(special) or _STATEMENTS.get(special):
            return form.format(self._source(target.parts[0]), *written)
        called = target.parts[0] if special[0] == "call" else target
        return f"{self._source(called)}({', '.join(written)})"

    def _source(self, value: Value) -> str:
        kind, text = value.kind, value.text
        if kind in ("list", "tuple", "set", "dict"):
            return _collection(kind, [self._source(part) for part in value.parts])
        if kind == "variable":
            if text not in self._variables:
                raise ValueError(text)
            place = self._places[text]
            self.lines[place] = self.lines[place]._replace(is_used=True)
            return self._variables[text]
        if kind in ("name", "spy"):
            return self._name(text) if text else _SPY.format(next(self._spies))
        if kind == "call":
            return self._call(value)
        if kind == "define":
            return self._define(value)
        return self._compound(value) if value.parts else _literal(kind, text)

    def _compound(self, value: Value) -> str:
        kind, parts = value.kind, [self._source(part) for part in value.parts]
        if kind == "member":
            return f"{parts[0]}.{_word(value.text)}"
        if kind == "times":
            return f"({parts[0]} * {int(value.text)})"
        if kind == "object":
            self._once("restored", _RESTORED)
            return f"restored({', '.join(parts)})"
        if kind == "file":
            self._once("file", _FILE)
            return f"file({value.text!r}, {parts[0]})"
        raise ValueError(kind)

    def _once(self, name: str, source: str) -> None:
        if self._bound.get(name) != source:
            self._bound[name] = source
            self.lines.append(Line(source))

    def _name(self, path: str, alias: str = "") -> str:
        module, _, inside = path.partition(":")
        first, dot, rest = inside.partition(".")
        if module == "builtins" and not alias:
            return inside
        name = alias or first or module.replace(".", "_")
        statement = f"from {module} import {first}" if first else f"import {module}"
        while not alias and (name in self._taken or self._bound.get(name, statement) != statement):
            name += "_"
        if self._bound.get(name) != statement:
            self._bound[name] = statement
            self.lines.append(Line(statement + f" as {name}" * (name != (first or module))))
        return name + dot + rest

    def _define(self, value: Value) -> str:
        for bind in value.parts:
            name, (content,) = _word(bind.text), bind.parts
            if name in self._bound:
                continue
            if content.kind == "name" and "." not in content.text.partition(":")[2]:
                self._name(content.text, name)
            elif (source := self._source(content)) != name:
                self._bound[name] = source
                self.lines.append(Line(f"{name} = {source}", name, True))
        name, _, source = value.text.partition("\n")
        if not name:
            return f"({source})"
        self._once(name, source)
        return name


def _special(call: Value) -> tuple[str, int]:
    """An operator is written as one, as a change may have it answered by another method."""
    target = call.parts[0]
    is_special = target.kind == "member" and target.text.startswith("__")
    is_plain = is_special and all(part.kind != "keyword" for part in call.parts)
    return (target.text.strip("_") if is_plain else "", len(call.parts) - 1)


def _literal(kind: str, text: str) -> str:
    if kind == "str":
        return repr(text)
    if kind == "bytes":
        return repr(text.encode("latin-1", "replace"))
    if kind == "float":
        return f"float({text!r})" if text.lstrip("-") in ("nan", "inf") else repr(float(text))
    if kind == "int":
        return str(int(text))
    if kind == "program":
        return f"run_program({text!r})"
    fixed = {"none": "None", "bool": text.title(), "code": text}
    if kind not in fixed:
        raise ValueError(kind)
    return fixed[kind]


def _collection(kind: str, items: list[str]) -> str:
    if kind == "dict":
        items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=True)]
    body = ", ".join(items)
    if kind == "tuple":
        return f"({body}{',' * (len(items) == 1)})"
    return f"[{body}]" if kind == "list" else f"{{{body}}}" if items or kind == "dict" else "set()"


def _word(text: str) -> str:
    if not text.isidentifier() or keyword.iskeyword(text):
        raise ValueError(text)
    return text


def _defined(value: Value) -> Iterator[str]:
    if value.kind in ("bind", "define"):
        yield value.text.partition("\n")[0]
    for part in value.parts:
        if part.parts or part.kind == "define":
            yield from _defined(part)


def _names() -> Iterator[str]:
    yield from "abcdeghjkmnpqrstuvwxyz"
    yield from (f"v{number}" for number in count(1))


def for_people(lines: Sequence[Line], expression: str) -> str:
    """Imports first, and no variable that nothing reads."""
    sources = sorted((line.source for line in lines), key=lambda source: not is_import(source))
    shown = expression if expression.startswith("repr(") else f"repr({expression})"
    sources += [f"print({shown})"] if expression else []
    for line in filter(lambda line: line.name and not line.is_used, lines):
        if not re.search(rf"(?<![\w.'])({line.name})\b", expression):
            sources[sources.index(line.source)] = line.source.partition(" = ")[2]
    text = "\n".join(sources)
    if "run_program(" in text:
        text = re.sub(
            r"run_program\(('.*\.py')\)", r"runpy.run_path(\1, run_name='__main__')", text
        )
        text = re.sub(r"run_program\((.*)\)", r"runpy.run_module(\1, run_name='__main__')", text)
        return f"import runpy\n{text}"
    return text


def is_import(source: str) -> bool:
    return source.startswith(("from ", "import "))
