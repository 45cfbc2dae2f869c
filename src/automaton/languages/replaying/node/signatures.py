"""What the probe is told about the project's functions and classes. Pure."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from tree_sitter import Node

from automaton.languages.replaying.node.declared_types import MISSING, Types, either
from automaton.languages.replaying.node.hints import Shape, Union, hint_of
from automaton.languages.replaying.node.marking import Hook, Marking
from automaton.languages.replaying.node.outline import constants
from automaton.languages.replaying.protocol import Parameter, Value
from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import CLASSES, has, part, text

_MOST_REACHED = 40
_OPTIONS = re.compile(r"(?i)opts|options|config|settings")
_PRIVATE = re.compile(r"@(private|internal|protected)\b")
_LITERALS = {"object": Value("dict"), "array": Value("list"), "null": Value("null")}
_LITERALS |= {word: Value("bool", word) for word in ("true", "false")}


class Signature(Struct, frozen=True):
    home: str
    """As `PATH:NAME`."""
    reaches: list[str]
    """Itself, and the functions of its file that it names, whether or not a test gets there."""
    parameters: list[Parameter]
    awaited: bool


def signatures(path: str, marking: Marking, types: Types) -> dict[str, Signature]:
    """By the tags of their hooks."""
    by_name = defaultdict(list)
    for hook in marking.hooks:
        by_name[hook.function.rpartition(".")[2]].append(hook.function)
    calls: defaultdict[str, set[str]] = defaultdict(set)
    for hook in (each for each in marking.hooks if each.node.type not in CLASSES):
        calls[hook.function] |= {f for name in _named_in(hook.node) for f in by_name.get(name, ())}
    return {
        hook.tag: Signature(
            f"{path}:{hook.function}",
            [f"{path}:{function}" for function in _closure(hook.function, calls)],
            _parameters(hook, types),
            has(hook.node, "async") and not has(hook.node, "*"),
        )
        for hook in marking.hooks
    }


def _named_in(function: Node) -> set[str]:
    return {
        text(part(node, "property") or node)
        for node in javascript.descendants(function)
        if node.type == "identifier" or text(part(node, "object")) == "this"
    }


def _closure(start: str, calls: dict[str, set[str]]) -> list[str]:
    found = [start]
    for function in found:
        found += sorted(calls.get(function, set()).difference(found))[: _MOST_REACHED - len(found)]
    return found


def _parameters(hook: Hook, types: Types) -> list[Parameter]:
    """What is declared apart from the body, such as overloads, comes first."""
    declared = types.signatures.get(".".join(hook.function.split(".")[-2:])) or [hook.node]
    longest = max(map(javascript.parameters, declared), key=len)
    own, documented = javascript.parameters(hook.node), types.of_comment(_comment(hook.node))
    found = []
    for position, parameter in enumerate([*own, *longest[len(own) :]]):
        pattern = javascript.pattern(parameter)
        name = "options" if pattern.type == "object_pattern" else text(pattern).lstrip(".")
        union = either([types.of_argument(each, position) for each in declared])
        union = union or documented.get(name) or _guessed(name)
        default = javascript.default(parameter)
        is_rest = pattern.type == "rest_pattern" or position >= len(longest)
        is_optional = bool(default) or is_rest or MISSING in union
        is_optional = is_optional and not (position == 0 and name in documented)
        union = either([union, [MISSING]]) if is_optional else union
        found.append(Parameter(name, is_optional, _value(default), hint=hint_of(union)))
    # Such a function takes more than it names.
    if "arguments" in _named_in(hook.node) and declared == [hook.node]:
        found.append(Parameter("arguments", optional=True))
    return found


def _guessed(name: str) -> Union:
    return [Shape("dict", items=[]), MISSING, Shape("null")] if _OPTIONS.fullmatch(name) else []


def _value(node: Node | None) -> Value | None:
    return node and (_LITERALS.get(node.type) or next(iter(constants(node)), None))


def _comment(node: Node) -> str:
    """The one above the line on which it starts."""
    row = node.start_point.row
    while node.parent and node.parent.start_point.row == row and node.parent.parent:
        node = node.parent
    above = node.prev_sibling
    return text(above) if above and above.type == "comment" else ""


def private_names(roots: Iterable[Node]) -> list[str]:
    """The members that a modifier or a comment declares to be none of a caller's business."""
    found = set()
    for node in (node for root in roots for node in javascript.descendants(root)):
        if node.type == "accessibility_modifier" and text(node) != "public" and node.parent:
            found.add(text(part(node.parent, "name", "pattern")))
        elif node.type == "comment" and _PRIVATE.search(text(node)):
            member = re.match(r"(?:\w+ |[\w.]+\.)*(\w+)", text(node.next_sibling)[:200])
            found.update(member.groups() if member else ())
    return sorted(found)


def declared_names(roots: Iterable[Node]) -> list[str]:
    """All in the `.d.ts` files. A class that is among them has no public member that is not."""
    names = (part(node, "name") for root in roots for node in javascript.descendants(root))
    return sorted({text(name) for name in names if name and name.type != "identifier"})
