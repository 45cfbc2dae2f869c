"""Fitting what a user typed to a typed record, with an error that names the key."""

import re
from typing import Any, TypeVar

import msgspec

from automaton.errors import AutomatonError

T = TypeVar("T")
_PROBLEM = re.compile(r"(?P<problem>.*?)(?: - at (?:`key` in )?`\$\.?(?P<key>.*)`)?", re.DOTALL)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)


def convert(raw: object, kind: type[T], source: str, remedy: str) -> T:
    try:
        return msgspec.convert(raw, kind)
    except msgspec.ValidationError as error:
        parts = _PROBLEM.fullmatch(str(error))
        assert parts
        problem, key = parts["problem"], parts["key"] or ""
    if unknown := _UNKNOWN.fullmatch(problem):
        raise unknown_key(f"{key}.{unknown[1]}".lstrip("."), kind, source)
    if "enum value" in problem:
        choices = (value for form in forms(kind, key) for value in getattr(form, "values", ()))
        allowed = ", ".join(map(str, choices))
        problem = f"it has to be one of {allowed}" if allowed else problem
    elif "matching regex" in problem:
        problem = "it is empty or not in the expected form"
    raise AutomatonError(f"{source}: {key or 'the top level'} is not valid: {problem}.", remedy)


def lookalike_in(line: str) -> str:
    """A sentence on the character in a faulty line that word processors and web pages put there."""
    import unicodedata

    found = re.search("[\u00a0\u200b\u2018\u2019\u201c\u201d\ufeff]", line)
    return f" That line holds a {unicodedata.name(found[0]).lower()}." if found else ""


def unknown_key(key: str, kind: type, source: str) -> AutomatonError:
    import difflib

    known = list(keys(kind))
    general = _without_indexes(key)
    moved = [name for name in known if name.endswith(f".{general}")]
    nearest = moved or difflib.get_close_matches(general, known, n=1, cutoff=0.6)
    hint = f"Did you mean {nearest[0]}? " if nearest else ""
    return AutomatonError(f"{source}: unknown key {key}.", f"{hint}Correct the key or remove it.")


def keys(kind: type) -> dict[str, list[Any]]:
    """Each dotted key of `kind`, with the `msgspec.inspect` types that its value may have."""
    from msgspec import inspect

    found: dict[str, list[Any]] = {}

    def visit(form: inspect.Type, prefix: str) -> None:
        if isinstance(form, inspect.StructType):
            for field in form.fields:
                key = prefix + field.encode_name
                found[key] = _alternatives(field.type)
                visit(field.type, f"{key}.")
        elif isinstance(form, inspect.ListType):
            visit(form.item_type, prefix)
        elif isinstance(form, inspect.UnionType):
            for alternative in form.types:
                visit(alternative, prefix)

    visit(inspect.type_info(kind), "")
    return found


def forms(kind: type, key: str) -> list[Any]:
    return keys(kind).get(_without_indexes(key), [])


def _alternatives(form: Any) -> list[Any]:
    return list(getattr(form, "types", [form]))


def _without_indexes(key: str) -> str:
    return re.sub(r"\[[^]]*]", "", key)
