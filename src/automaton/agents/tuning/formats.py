"""Reading the values of a JSON, TOML or YAML file, and changing some without touching the rest."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from automaton.system.text import STRING, as_json

Value = str | int | float | bool | None
SUFFIXES = (".json", ".jsonc", ".toml", ".yaml", ".yml")

_BOM = "\ufeff"
_JSON_TOKEN = re.compile(rf'{STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]+')
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")
_YAML_KINDS = tuple(f"tag:yaml.org,2002:{kind}" for kind in ("int", "float", "bool", "null", "str"))


class _Span(NamedTuple):
    value: Value
    start: int
    end: int


def values(name: str, text: str) -> dict[str, Value]:
    """Each number, switch and string by its dotted key. Raises `ValueError` on bad syntax."""
    text = text.removeprefix(_BOM)
    if name.endswith(".toml"):
        import tomllib

        return {_dotted(path): value for path, value in _leaves(tomllib.loads(text), ())}
    return {key: span.value for key, span in _spans(name, text).items()}


def edit(name: str, text: str, changes: Mapping[str, Value]) -> str:
    mark, text = (_BOM, text[1:]) if text.startswith(_BOM) else ("", text)
    if name.endswith(".toml"):
        return mark + _edit_toml(text, changes)
    spans = _spans(name, text)
    for key in sorted(changes, key=lambda key: -spans[key].start):
        _, start, end = spans[key]
        new = json.dumps(changes[key], ensure_ascii=False)
        if name.endswith((".yaml", ".yml")):
            new = _in_yaml(changes[key], new, text[start:end])
        text = text[:start] + new + text[end:]
    return mark + text


def _dotted(path: tuple[str | int, ...]) -> str:
    return ".".join(map(str, path))


def _leaves(
    node: object, path: tuple[str | int, ...]
) -> Iterator[tuple[tuple[str | int, ...], Value]]:
    if isinstance(node, dict | list):
        for key, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _leaves(child, (*path, key))
    elif isinstance(node, str | int | float):
        yield path, node


def _edit_toml(text: str, changes: Mapping[str, Value]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    for path, _ in list(_leaves(document.unwrap(), ())):
        if (key := _dotted(path)) in changes:
            if changes[key] is None:
                raise ValueError(f"TOML has no null, which is among the choices for {key}")
            holder: Any = document
            for part in path[:-1]:
                holder = holder[part]
            holder[path[-1]] = changes[key]
    return document.as_string()


def _spans(name: str, text: str) -> dict[str, _Span]:
    return _yaml_spans(text) if name.endswith((".yaml", ".yml")) else _json_spans(text)


def _json_spans(text: str) -> dict[str, _Span]:
    bare = as_json(text)
    json.loads(bare)
    spans: dict[str, _Span] = {}
    # One step for each open bracket: an index, a key, or None where a key comes next.
    path: list[str | int | None] = []
    for token in _JSON_TOKEN.finditer(bare):
        word = token[0]
        if word in ("{", "["):
            path.append(None if word == "{" else 0)
        elif word in ("}", "]"):
            path.pop()
        elif word == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = json.loads(word)
        elif word != ":":
            spans[".".join(map(str, path))] = _Span(json.loads(word), *token.span())
    return spans


def _yaml_spans(text: str) -> dict[str, _Span]:
    import yaml

    spans: dict[str, _Span] = {}
    # An alias is its anchor's node once more, and so the same value.
    seen: set[int] = set()

    def visit(node: Any, path: tuple[str | int, ...]) -> None:
        if id(node) in seen:
            return
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            for key, child in node.value:
                visit(child, (*path, str(key.value)))
        elif isinstance(node, yaml.SequenceNode):
            for index, child in enumerate(node.value):
                visit(child, (*path, index))
        elif node is not None and (span := _yaml_span(node, text)):
            spans[_dotted(path)] = span

    try:
        visit(yaml.compose(text, yaml.SafeLoader), ())
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None
    return spans


def _yaml_span(node: Any, text: str) -> _Span | None:
    """A node's own start lies before its anchor or its tag, which have to stay."""
    import yaml

    end = node.end_mark.index
    if node.tag not in _YAML_KINDS or node.style in ("|", ">"):
        return None
    if node.style:
        return _Span(node.value, text.index(node.style, node.start_mark.index), end)
    if not node.value or not text.endswith(node.value, 0, end):
        return None
    # To YAML 1.1, `1e-3` is a string. To whoever wrote it, it is a number.
    if _EXPONENT.fullmatch(node.value):
        return _Span(float(node.value), end - len(node.value), end)
    value = yaml.constructor.SafeConstructor().construct_object(node)
    return _Span(value, end - len(node.value), end)


def _in_yaml(value: Value, as_json: str, old: str) -> str:
    """`value`, written so that YAML 1.1 and 1.2 agree on it, and quoted as `old` was."""
    import yaml

    if isinstance(value, float):
        return as_json if "." in as_json else as_json.replace("e", ".0e")
    if isinstance(value, str) and old[0] != '"' and re.fullmatch(r"[A-Za-z][\w./-]*", value):
        return value if old[0] != "'" and yaml.safe_load(value) == value else f"'{value}'"
    return as_json
