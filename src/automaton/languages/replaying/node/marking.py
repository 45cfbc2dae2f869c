"""Finding a file's spots and functions, and rewriting it so that they report to the probe. Pure.

The marks are in the source itself, so it does not matter which runner or compiler loads it.
"""

import json
import re
from typing import NamedTuple

from tree_sitter import Node

from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import (
    CLASSES,
    FIELDS,
    FUNCTIONS,
    bare,
    children,
    part,
    text,
)
from automaton.system.text import fingerprint

_SEQUENCES = {"program", "statement_block", "switch_case", "switch_default"}
_NESTING = {"else_clause", "catch_clause", "finally_clause", "switch_case", "switch_default"}
_SHORT_CIRCUITS = {"&&", "||", "??", "&&=", "||=", "??="}
_COMPARISONS = {"<", "<=", ">", ">=", "==", "===", "!=", "!=="}
_NO_BOUNDARY = {"null", "undefined", "true", "false", "unary_expression"}
# Declarations are hoisted, so this works from the end of a file. Without a probe it does nothing.
_HANDLE = """
;var {0}_;
function {0}() {{
  var same = function (value) {{ return value; }}, host = globalThis.process;
  return {0}_ || ({0}_ = host && host.__automaton ? host.__automaton({1}) : {{
    hit: same, left: same, right: same, enter: function () {{ return {{ gave: same }}; }}
  }});
}}
"""


class Site(NamedTuple):
    """A spot. If it is the entry of a function, `node` is that."""

    node: Node
    function: str
    nesting: str
    is_entry: bool = False


class Hook(NamedTuple):
    """A function that tells the recorder of its calls. A class stands for a missing constructor."""

    node: Node
    function: str
    tag: str
    """Stands in its source, by which the probe knows it at run time."""


class _Scope(NamedTuple):
    function: str = ""
    prefix: str = ""
    nesting: str = ""
    reports_results: bool = False
    may_hook: bool = True


class Marking:
    def __init__(self, path: str, content: bytes) -> None:
        """Raises a `ValueError` if the file cannot be parsed."""
        self.root = javascript.parse(path, content)
        self.sites: list[Site] = []
        self.hooks: list[Hook] = []
        self._path, self._content, self._stamp = path, content, fingerprint(path, 8)
        self._probe = f"$automaton{self._stamp}()"
        self._insertions: list[tuple[int, str]] = []
        if self.root.has_error:
            raise ValueError(path)
        self._dropped = _imports_of_types(self.root) if path.endswith(javascript.TYPESCRIPT) else []
        try:
            # What a command does as it is loaded is the body of a call.
            self._visit(self.root, _Scope("(command)" if content.startswith(b"#!") else ""))
        except RecursionError:
            raise ValueError(path) from None

    def marked(self) -> bytes:
        pieces, done = [], 0
        for at, insertion in sorted(self._insertions, key=lambda pair: pair[0]):
            pieces += [self._content[done:at], insertion.encode()]
            done = at
        handle = _HANDLE.format(self._probe.removesuffix("()"), json.dumps(self._path))
        content = b"".join([*pieces, self._content[done:], handle.encode()])
        if self._path.endswith(javascript.TYPESCRIPT):
            return re.sub(rb"\A(\xef\xbb\xbf)?(#!.*\n)?", rb"\g<0>// @ts-nocheck\n", content)
        return content

    def _insert(self, at: int, insertion: str) -> None:
        self._insertions.append((at, insertion))

    def _hit(self, node: Node, scope: _Scope, is_entry: bool = False) -> str:
        self.sites.append(Site(node, scope.function, scope.nesting, is_entry))
        return f"{self._probe}.hit({len(self.sites) - 1})"

    def _around(self, node: Node, scope: _Scope, before: str, after: str) -> None:
        self._insert(node.start_byte, before)
        self._visit(node, scope)
        self._insert(node.end_byte, after)

    def _visit(self, node: Node, scope: _Scope) -> None:
        if node.type in FUNCTIONS:
            self._function(node, scope)
        elif node.type in CLASSES:
            self._class(node, scope)
        elif node.type != "enum_declaration":
            place = len(self.sites) - 1
            for field, child in children(node):
                if child.is_named and child not in self._dropped:
                    self._child(node, field, child, _within(node, field, scope), place)

    def _child(self, node: Node, field: str, child: Node, scope: _Scope, place: int) -> None:
        operator = text(part(node, "operator"))
        if is_statement(child):
            is_alone = node.type not in _SEQUENCES
            self._around(
                child, scope, f"{'{' * is_alone}{self._hit(child, scope)};", "}" * is_alone
            )
        elif (field == "right" and operator in _SHORT_CIRCUITS) or (
            node.type == "ternary_expression" and field != "condition"
        ):
            self._around(child, scope, f"({self._hit(child, scope)},", ")")
        elif operator in _COMPARISONS and scope.function and _has_boundary(node):
            self._around(child, scope, f" {self._probe}.{field}(", f",{place},{node.end_byte})")
        elif node.type == "return_statement" and scope.reports_results:
            self._around(child, scope, " $call.gave((", "))")
        else:
            self._visit(child, scope)

    def _hook(self, node: Node, function: str, is_constructor: bool) -> str:
        tag = f"@{'new' if is_constructor else 'call'}:{self._stamp}_{len(self.hooks)}"
        self.hooks.append(Hook(node, function, tag))
        return f'{self._probe}.enter("{tag}",'

    def _class(self, node: Node, scope: _Scope) -> None:
        name = scope.prefix + (javascript.own_name(node) or "class")
        inside = scope._replace(prefix=f"{name}.", reports_results=False)
        making = inside._replace(function=f"{name}.constructor", nesting="field")
        *header, body = javascript.named(node)
        for each in header:
            self._visit(each, scope)
        if not any(map(_is_constructor, members := javascript.named(body))):
            start = "super(...arguments);" * any(map(_extends, header))
            hook = self._hook(node, making.function, is_constructor=True)
            self._insert(body.start_byte + 1, f"constructor(){{{start}{hook}this,arguments)}}")
        for member in members:
            value = part(member, "value") if member.type in FIELDS else None
            if value and bare(value).type not in FUNCTIONS and not javascript.has(member, "static"):
                self._around(value, making, f"({self._hit(value, making)},", ")")
            else:
                self._visit(member, inside)

    def _function(self, node: Node, outer: _Scope) -> None:
        body, name = part(node, "body") or node, javascript.own_name(node)
        if name or not (outer.function or _runs_at_once(node)):
            name = outer.prefix + (name or "anonymous")
        is_passed = node.parent is not None and node.parent.type == "arguments"
        is_hooked = outer.may_hook and not is_passed and not _runs_at_once(node)
        is_arrow = node.type == "arrow_function"
        scope = _Scope(
            name or outer.function,
            f"{name}." if name else outer.prefix,
            "" if name else f"{outer.nesting} function",
            is_hooked and not is_arrow,
        )
        hook = self._hook(node, scope.function, _is_constructor(node)) if is_hooked else ""
        opening, closing = _arrow_hook(node, hook) if hook and is_arrow else ("", "")
        self._insert(node.start_byte, opening)
        entry = self._hit(node, scope, is_entry=True)
        for parameter in javascript.parameters(node):
            self._visit(parameter, scope._replace(may_hook=False))
        if body.type == "statement_block":
            self._body(body, scope, entry, "" if is_arrow else hook)
        else:
            self._around(body, scope, f"({entry},{self._hit(body, scope)},", ")")
        self._insert(node.end_byte, closing)

    def _body(self, body: Node, scope: _Scope, entry: str, hook: str) -> None:
        """The hook comes after any directive, and after `super()`, which makes `this`."""
        statements = javascript.named(body)
        early = [each for each in statements if is_directive(each) or _calls_super(each)]
        if not any(map(_calls_super, early)) and any(
            map(_calls_super, javascript.descendants(body))
        ):
            hook = hook and f"{hook}void 0,arguments)"
        elif hook:
            hook += "this,arguments)"
        opening = f";{hook and f'var $call={hook};'}{entry};"
        if not early:
            self._insert(body.start_byte + 1, opening)
        for each in statements:
            is_early = bool(early) and each.end_byte <= early[-1].end_byte
            own = _within(body, "", scope._replace(reports_results=False) if is_early else scope)
            self._child(body, "", each, own, 0)
            if early and each == early[-1]:
                self._insert(each.end_byte, opening)


def is_statement(node: Node) -> bool:
    """One that a mark can stand before."""
    holder = node.parent
    if not holder or node.type == "statement_block" or is_directive(node):
        return False
    if holder.type in _SEQUENCES or holder.type == "else_clause":
        return node != part(holder, "value")
    is_body = holder.type.endswith("_statement") and node == part(holder, "body", "consequence")
    return is_body and holder.type not in ("labeled_statement", "switch_statement")


def is_directive(node: Node) -> bool:
    is_text = node.type == "expression_statement" and node.children[0].type == "string"
    return is_text and text(node)[1:].startswith("use ")


def _imports_of_types(root: Node) -> list[Node]:
    """The compiler drops an import whose names are never used as values."""

    def names(node: Node) -> set[str]:
        kinds = ("identifier", "shorthand_property_identifier")
        return {text(each) for each in javascript.descendants(node) if each.type in kinds}

    imports = [each for each in root.children if each.type == "import_statement"]
    used = {name for each in javascript.named(root) if each not in imports for name in names(each)}
    return [each for each in imports if names(each) and used.isdisjoint(names(each))]


def _within(node: Node, field: str, scope: _Scope) -> _Scope:
    """Two statements that say the same are not the same under different conditions."""
    is_bare_block = (
        node.type == "statement_block" and node.parent and node.parent.type in _SEQUENCES
    )
    if node.type.endswith("_statement") or node.type in _NESTING or is_bare_block:
        case = text(part(node, "value")).strip("'\"") if node.type == "switch_case" else ""
        return scope._replace(nesting=f"{scope.nesting} {node.type}.{field}{case}")
    return scope


def _arrow_hook(arrow: Node, hook: str) -> tuple[str, str]:
    """An arrow has no `arguments`, so another of the same `length` goes around it."""
    names: list[str] = []
    for parameter in javascript.parameters(arrow):
        if javascript.default(parameter) or javascript.pattern(parameter).type == "rest_pattern":
            break
        names.append(f"${len(names)}")
    given = ",".join([*names, "...$rest"])
    return f"({given})=>{hook}void 0,[{given}]).gave((", f")({given}))"


def _runs_at_once(function: Node) -> bool:
    """Such as the wrapper of a whole module, or the factory that is passed to one."""
    holder = function.parent
    while holder and holder.type in ("parenthesized_expression", "arguments", "member_expression"):
        holder = holder.parent
    called = part(holder, "function") if holder and holder.type == "call_expression" else None
    return bool(called and bare(part(called, "object") or called).type in FUNCTIONS)


def _has_boundary(comparison: Node) -> bool:
    operands = javascript.named(comparison)
    return not any(each.type in _NO_BOUNDARY and text(each)[0] != "-" for each in operands)


def _is_constructor(member: Node) -> bool:
    return member.type == "method_definition" and text(part(member, "name")) == "constructor"


def _extends(header: Node) -> bool:
    return header.type == "class_heritage" and bool(javascript.named(header))


def _calls_super(node: Node) -> bool:
    call = node.children[0] if node.type == "expression_statement" else node
    return call.type == "call_expression" and call.children[0].type == "super"
