"""Fitting what a user typed to a typed record, with an error that names the key."""

import re
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from automaton.errors import AutomatonError

T = TypeVar("T")
_PROBLEM = re.compile(r"(?P<problem>.*?)(?: - at (?:`key` in )?`\$\.?(?P<key>.*)`)?", re.DOTALL)
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)


def convert(raw: object, kind: type[T], source: str, remedy: str) -> T:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(raw, kind)
    from msgspec import inspect

    try:
        return msgspec.convert(_as_meant(raw, inspect.type_info(kind)), kind)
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


def _as_meant(value: Any, form: Any) -> Any:
    """Rewrites each part that can mean only one thing, such as "Lower", 60.0 or "2.5"."""
    forms = _alternatives(form)
    for each in forms:
        if isinstance(value, dict) and (fields := getattr(each, "fields", None)):
            known = {field.encode_name: field.type for field in fields}
            return {k: _as_meant(v, known[k]) if k in known else v for k, v in value.items()}
        if isinstance(value, dict) and hasattr(each, "value_type"):
            return {key: _as_meant(inner, each.value_type) for key, inner in value.items()}
        if isinstance(value, list) and hasattr(each, "item_type"):
            return [_as_meant(item, each.item_type) for item in value]
    kinds = {type(each).__name__ for each in forms}
    choices = {str(c).casefold(): c for each in forms for c in getattr(each, "values", ())}
    if isinstance(value, str) and "StrType" not in kinds:
        word = value.strip().casefold()
        choices |= {"true": True, "false": False} if "BoolType" in kinds else {}
        # "1.000" is a thousand in half of the world.
        is_number = re.fullmatch(r"-?(?![1-9]\d{0,2}\.\d{3}$)\d{1,15}(\.\d+)?", word, re.ASCII)
        value = float(word) if is_number and kinds & {"IntType", "FloatType"} else value
        value = choices.get(word, value)
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and "FloatType" not in kinds and "StrType" not in kinds else value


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
