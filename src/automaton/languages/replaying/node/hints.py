"""Which values a declared type admits. A `Parameter.hint` is such a type as JSON. Pure."""

from functools import cache

import msgspec
from msgspec import Struct

from automaton.languages.replaying.protocol import Value


class Shape(Struct, frozen=True, omit_defaults=True):
    """One member of a union. No members at all stand for any value."""

    kind: str
    """That of a `Value`, or `function`, `instance`, or `object` for anything but a primitive."""
    text: str | None = None
    """The only value, the name of a class, or `void` for a function whose result is not used."""
    fields: "dict[str, list[Shape]]" = {}
    items: "list[Shape] | None" = None
    """Of a list or set, or under the keys of a dict that are not among its fields."""


Union = list[Shape]
_KINDS = {
    "function": ("spy", "code"),
    "instance": ("new", "call", "code", "variable"),
    "object": ("dict", "list", "new", "call", "variable"),
    "float": ("int", "float"),
    "dict": ("dict", "call"),
}


def hint_of(union: Union) -> str:
    return msgspec.json.encode(union).decode() if union else ""


@cache
def _union(hint: str) -> Union:
    try:
        return msgspec.json.decode(hint, type=Union)
    except ValueError:
        return []


@cache
def kinds(hint: str) -> frozenset[str] | None:
    found = (_KINDS.get(shape.kind, (shape.kind,)) for shape in _union(hint))
    return frozenset(kind for each in found for kind in each) or None


def admits(hint: str, value: Value) -> bool:
    return _admits(_union(hint), value)


def _admits(union: Union, value: Value) -> bool:
    return not union or any(_fits(shape, value) for shape in union)


def _fits(shape: Shape, value: Value) -> bool:
    if value.kind == "times":
        return _fits(shape, value.parts[0])
    if value.kind == "variable":
        is_argument = "." in value.text and shape.kind in ("list", "dict", "set")
        return is_argument or shape.kind in ("object", "function", "instance")
    if shape.kind == "function":
        is_written = value.kind == "code" and not value.text.startswith(("/", "Symbol"))
        return is_written or (value.kind == "spy" and shape.text == "void")
    if shape.kind == "instance":
        return _class_of(value) == shape.text
    if value.kind == "call" and shape.kind == "dict":
        return len(value.parts) > 1 and _fits(shape, value.parts[-1])
    if value.kind not in _KINDS.get(shape.kind, (shape.kind,)):
        return False
    if shape.kind == "dict":
        return _has_fields(shape, value)
    is_right = shape.text in (None, value.text)
    return is_right and all(_admits(shape.items or [], item) for item in value.parts)


def _class_of(value: Value) -> str:
    if value.kind == "code":
        return "RegExp" if value.text.startswith("/") else value.text[:6]
    return value.parts[0].text.rpartition(":")[2] if value.kind in ("new", "call") else ""


def _has_fields(shape: Shape, value: Value) -> bool:
    given = dict(zip((key.text for key in value.parts[::2]), value.parts[1::2], strict=False))
    for key in {*given, *shape.fields}:
        union = shape.fields.get(key, shape.items)
        if union is None or not _admits(union, given.get(key, Value("none"))):
            return False
    return True
