"""`--set KEY=VALUE`: changing a definition from the command line."""

import json
import re
from collections.abc import Iterable

from automaton.errors import AutomatonError
from automaton.loops import schema
from automaton.loops.definition import Definition
from automaton.loops.loop_json import Raw, parse_json


def with_settings(raw: Raw, settings: Iterable[str]) -> Raw:
    """A copy of `raw` with each KEY=VALUE applied. `null` leaves a key at its default."""
    changed: Raw = json.loads(json.dumps(raw))
    for setting in settings:
        key, separator, text = setting.partition("=")
        if not separator or not key:
            raise AutomatonError(
                f"--set {setting} has no key or no value.",
                "Write it as KEY=VALUE, such as --set metric.direction=higher.",
            )
        *sections, last = key.strip().split(".")
        holder = changed
        for section in sections:
            holder = holder.setdefault(section, {})
            if not isinstance(holder, dict):
                raise AutomatonError(
                    f"--set {key}: {section} is not an object.", f"Set {section} as a whole."
                )
        holder[last] = value = _value(key.strip(), text)
        if value is None and "NoneType" not in _kinds(key):
            del holder[last]
    return changed


def _kinds(key: str) -> set[str]:
    return {type(form).__name__ for form in schema.forms(Definition, key)}


def _value(key: str, text: str) -> object:
    """VALUE is JSON, else text. Where only text makes sense, `true` and `5` are text too."""
    kinds = _kinds(key)
    try:
        value = parse_json(text)
    except ValueError as error:
        if "ListType" in kinds and re.match(r"""\s*\[\s*["'{]""", text):
            raise AutomatonError(
                f"--set {key}: the list is not valid JSON: {error}.",
                f"""Write it like this: --set '{key}=["first", "second"]'""",
            ) from None
        value = text
    if "StrType" in kinds and not isinstance(value, str | None):
        return text
    if "ListType" in kinds and not isinstance(value, list | None):
        return [value if isinstance(value, str | dict) else text]
    if "VarTupleType" in kinds and isinstance(value, int):
        return [value]
    return value
