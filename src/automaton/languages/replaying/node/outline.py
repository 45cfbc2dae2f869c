"""What each spot and function of a file is, apart from its layout, comments and types. Pure."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from tree_sitter import Node

from automaton.languages.replaying.node.marking import Marking, Site, is_directive
from automaton.languages.replaying.node.patterns import samples
from automaton.languages.replaying.node.programs import from_utf16
from automaton.languages.replaying.protocol import Function, Outline, Spot, Value
from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import FUNCTIONS, bare, children, named, part, text
from automaton.system.text import fingerprint

_PUNCTUATION = {*",;(){}'\"?!", "readonly", "abstract"}
_ESCAPE = re.compile(r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|(.))", re.DOTALL)
_CONTROLS = dict(zip("nrtfvb0", "\n\r\t\f\v\b\0", strict=True))


def outline(path: str, content: bytes) -> Outline | None:
    if path.endswith(javascript.DECLARATIONS):
        return Outline()
    try:
        marking = Marking(path, content)
        apart = {site.node.id for site in marking.sites}
        spots = [_spot(site, apart) for site in marking.sites]
    except (ValueError, RecursionError):
        return None
    groups: defaultdict[str, list[tuple[Site, Spot]]] = defaultdict(list)
    for site, spot in zip(marking.sites, spots, strict=True):
        groups[site.function].append((site, spot))
    # A directive such as "use strict" changes every function below it.
    mode = _directives(marking.root)
    functions = {
        name: Function(
            min(spot.line for _, spot in group),
            max(site.node.end_point.row + 1 for site, _ in group),
            fingerprint(mode + " ".join(spot.key for _, spot in group), 24),
        )
        for name, group in groups.items()
    }
    return Outline(spots, functions)


def _directives(block: Node) -> str:
    return " ".join(text(each).strip("'\";") for each in named(block) if is_directive(each))


def _spot(site: Site, apart: set[int]) -> Spot:
    node = site.node
    if site.is_entry:
        body = part(node, "body") or node
        roots = [*javascript.parameters(node), *(c for c in node.children if c.type == "decorator")]
        words = [c.type for c in node.children if c.type in ("async", "*", "get", "set", "static")]
        words += [str(node.type == "arrow_function"), _directives(body)]
        words += [str(javascript.has(each, "accessibility_modifier")) for each in roots]
    else:
        roots, words = [node], []
    own = [each for root in roots for each in _own(root, apart)]
    names = [text(each) for each in own if each.type.endswith(("identifier", "identifier_pattern"))]
    return Spot(
        line=node.start_point.row + 1,
        function=site.function,
        key=fingerprint(" ".join([site.nesting, *words, *(_shape(r, apart) for r in roots)]), 24),
        binds=names if _is_exchange(node) else [name for each in own for name in _bound(each)],
        names=[] if node.type == "import_statement" else names + _called_as(site),
        constants=[constant for each in own for constant in constants(each)],
    )


def _called_as(site: Site) -> list[str]:
    """A function counts among its own users, since a change to its export shows in its calls."""
    return site.function.split(".")[:1] if site.is_entry else []


def _is_exchange(node: Node) -> bool:
    is_list = node.type in ("import_statement", "export_statement") and not part(
        node, "declaration"
    )
    return is_list or bool(re.match(r"(module\.)?exports\b", text(node)[:20]))


def _bound(node: Node) -> list[str]:
    if node.type in ("variable_declarator", "assignment_expression", *javascript.FIELDS):
        target = part(node, "name", "left", "property") or node
        return [text(each) for each in javascript.descendants(target) if not each.children]
    is_declared = node.type in (*FUNCTIONS, *javascript.CLASSES, "enum_declaration")
    return [text(part(node, "name"))] if is_declared else []


def _own(node: Node, apart: set[int]) -> Iterator[Node]:
    yield node
    for _, child in children(node) if node.type not in FUNCTIONS else ():
        if child.id not in apart:
            yield from _own(child, apart)
        elif child.type in FUNCTIONS:
            yield child


def _shape(node: Node, apart: set[int]) -> str:
    node = bare(node)
    if node.type in FUNCTIONS:
        return f"function {text(part(node, 'name'))}"
    if node.type == "string":
        return repr(_content(node))
    if not node.children:
        return text(node)
    parts = []
    for field, child in children(node):
        is_member = child.type == "method_definition" and node.type == "class_body"
        is_sign = child.type in _PUNCTUATION and field != "operator"
        is_hole = child.type == "," and text(child.prev_sibling) in ("[", ",")
        if child.type == "statement_block" or child.id in apart:
            parts += [_shape(child, apart)] if child.type in FUNCTIONS and not is_member else []
        elif is_hole or not is_sign:
            parts.append(f"{field}={_shape(child, apart)}")
    kind = node.type.replace("optional_parameter", "required_parameter")
    return f"{kind}({' '.join(parts)})"


def _content(string: Node) -> str:
    def character(match: re.Match[str]) -> str:
        code = match[1] or match[2] or match[3]
        return chr(int(code, 16)) if code else _CONTROLS.get(match[4], match[4])

    return from_utf16(_ESCAPE.sub(character, text(string)[1:-1]))


def constants(node: Node) -> list[Value]:
    if node.type == "string":
        return [Value("str", _content(node)[:200])]
    if node.type == "regex_pattern":
        return [Value("str", from_utf16(each)) for each in (text(node)[:200], *samples(text(node)))]
    with suppress(ValueError, ArithmeticError):
        if math.isfinite(amount := _amount(node)):
            number = Value("int", str(int(amount))) if amount == int(amount) else None
            # Scanners compare character codes, so the character is the boundary.
            is_code = number and node.type == "number" and 8 < amount < 0x10000
            is_code = is_code and (amount < 128 or text(node)[:2] in ("0x", "0X"))
            character = [Value("str", from_utf16(chr(int(amount))))] if is_code else []
            return [number or Value("float", repr(amount)), *character]
    return []


def _amount(node: Node) -> float:
    """Also of such as `24 * 60 * 60`, which is a boundary as much as a plain number is."""
    if node.type == "number":
        return int(text(node), 0) if text(node)[1:2].lower() in "xob" else float(text(node))
    if node.type == "binary_expression" and text(part(node, "operator")) == "*":
        return math.prod(_amount(bare(each)) for each in named(node))
    raise ValueError(node.type)
