"""Reading the types that a project declares, in TypeScript, `.d.ts` files or JSDoc. Pure.

No compiler runs, so names are looked up across all files, and what is not understood is `any`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace
from tree_sitter import Node

from automaton.languages.replaying.node.hints import Shape, Union
from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import has, part, text

MISSING = Shape("none")
_DEEPEST = 12
_PLAIN = {
    **{name: Shape("float") for name in ("number", "Number", "int", "integer")},
    **{name: Shape("str") for name in ("string", "String")},
    **{name: Shape("bool") for name in ("boolean", "Boolean")},
    **{name: Shape("object") for name in ("object", "Object")},
    **{name: Shape("function", "void") for name in ("Function", "function")},
    **{name: Shape("bytes") for name in ("Buffer", "Uint8Array")},
    **{name: Shape("instance", name) for name in ("Date", "RegExp", "Map", "Error", "URL")},
    **dict.fromkeys(("undefined", "void"), MISSING),
    "bigint": Shape("instance", "BigInt"),
    "symbol": Shape("instance", "Symbol"),
    "null": Shape("null"),
}
_ROWS = {"Array": "list", "array": "list", "ReadonlyArray": "list", "ArrayLike": "list"}
_ROWS |= {"Set": "set", "ReadonlySet": "set", "Iterable": "list set"}
_TRANSPARENT = {"type_annotation", "parenthesized_type", "readonly_type", "constraint"}
_NAMED = {"interface_declaration", "type_alias_declaration", *javascript.CLASSES}
_SIGNATURES = {"function_signature", "method_signature", "abstract_method_signature"}
_JSDOC = re.compile(r"@param\s+\{(.*)\}\s+(\[)?([\w$.]+)")
Bound = Mapping[str, Union]


class Types:
    def __init__(self, roots: Iterable[Node]) -> None:
        self._named: defaultdict[str, list[Node]] = defaultdict(list)
        self.signatures: defaultdict[str, list[Node]] = defaultdict(list)
        """Those without a body, by the name of the function or as `CLASS.METHOD`."""
        for node in (node for root in roots for node in javascript.descendants(root)):
            name = text(part(node, "name"))
            if node.type in _NAMED:
                self._named[name].append(node)
            elif node.type in _SIGNATURES:
                owner = node.parent and node.parent.parent if "method" in node.type else None
                prefix = f"{text(part(owner, 'name'))}." if owner else ""
                self.signatures[prefix + name].append(node)

    def of_argument(self, function: Node, position: int) -> Union:
        listed = javascript.parameters(function)
        is_rest = bool(listed) and javascript.pattern(listed[-1]).type == "rest_pattern"
        if position >= len(listed) and not is_rest:
            return [MISSING]
        parameter = listed[min(position, len(listed) - 1)]
        bound: dict[str, Union] = {}
        for holder in filter(None, (function.parent and function.parent.parent, function)):
            bound |= self._bind(holder, [], bound, 0)
        union = self._read(part(parameter, "type"), bound, 0)
        if javascript.pattern(parameter).type == "rest_pattern":
            return either([shape.items or [] for shape in union] + [[MISSING]]) if union else []
        is_optional = parameter.type == "optional_parameter" or javascript.default(parameter)
        return either([union, [MISSING]]) if is_optional else union

    def of_comment(self, comment: str) -> dict[str, Union]:
        """JSDoc seldom says that a parameter may be left out, so any may."""
        found: dict[str, Union] = {}
        for written, _, name in _JSDOC.findall(comment):
            plain = re.sub(r"^(\.\.\.|[?!])|=$", "", written).replace(".<", "<")
            root = javascript.parse("type.ts", f"type T = {plain}".encode())
            union = [] if root.has_error else self._read(part(root.children[0], "value"), {}, 0)
            blanks = [MISSING, Shape("null")] if written.startswith("?") else [MISSING]
            owner, _, field = name.partition(".")
            if not field:
                found[name] = either([union, blanks])
            elif owner in found:
                known = found[owner][0].fields if found[owner] else {}
                fields = known | {field: either([union, blanks])}
                found[owner] = [Shape("dict", None, fields, []), MISSING]
        return found

    def _bind(self, declared: Node, given: list[Union], bound: Bound, depth: int) -> Bound:
        listed = part(declared, "type_parameters")
        return {
            text(part(each, "name")): given[position]
            if position < len(given)
            else self._read(part(each, "constraint"), bound, depth + 1)
            for position, each in enumerate(listed.named_children if listed else ())
        }

    def _read(self, node: Node | None, bound: Bound, depth: int) -> Union:
        if node is None or depth > _DEEPEST:
            return []
        kind, inner = node.type, [each for each in node.named_children if each.type != "comment"]
        if kind in _TRANSPARENT or kind == "union_type":
            return either([self._read(each, bound, depth) for each in inner])
        if kind in ("array_type", "tuple_type"):
            items = either([self._read(each, bound, depth + 1) for each in inner])
            return [Shape("list", items=items)]
        if kind == "intersection_type":
            return _merged([self._read(each, bound, depth + 1) for each in inner])
        if kind in ("object_type", "interface_body"):
            return self._object(inner, bound, depth + 1)
        if kind in ("function_type", "method_signature"):
            result = self._read(part(node, "return_type"), bound, depth + 1)
            return [Shape("function", "void" if not result or MISSING in result else None)]
        if kind == "generic_type":
            given = [self._read(each, bound, depth + 1) for each in inner[-1].named_children]
            return self._name(text(inner[0]), given, bound, depth)
        is_name = re.fullmatch(r"[\w$.]+", text(node))
        return _literal(text(node)) or (self._name(text(node), [], bound, depth) if is_name else [])

    def _name(self, name: str, given: list[Union], bound: Bound, depth: int) -> Union:
        name, first = name.rpartition(".")[2], [*given, []][0]
        if name in bound:
            return bound[name]
        if name in self._named:
            return either([self._declared(each, given, depth + 2) for each in self._named[name]])
        if name in _ROWS:
            return [Shape(kind, items=first) for kind in _ROWS[name].split()]
        if name == "Record":
            return [Shape("dict", items=given[-1] if given else [])]
        if name in ("Partial", "Omit", "Pick"):
            return [replace(shape, fields=_optional(shape.fields)) for shape in first]
        if name in ("Readonly", "Required", "NonNullable"):
            return first
        return [_PLAIN[name]] if name in _PLAIN else []

    def _declared(self, node: Node, given: list[Union], depth: int) -> Union:
        if node.type in javascript.CLASSES:
            return [Shape("instance", text(part(node, "name")))]
        bound = self._bind(node, given, {}, depth)
        bases = [c for each in node.children if "extends" in each.type for c in each.named_children]
        unions = [self._read(each, bound, depth) for each in (*bases, part(node, "value", "body"))]
        return _merged(unions) if bases else unions[0]

    def _object(self, members: list[Node], bound: Bound, depth: int) -> Union:
        fields, items = {}, None
        for member in members:
            declared = member if member.type == "method_signature" else part(member, "type")
            union = self._read(declared, bound, depth + 1)
            if member.type == "index_signature":
                items = union
            elif name := text(part(member, "name")).strip("'\""):
                fields[name] = either([union, [MISSING]]) if has(member, "?") else union
            else:
                return [Shape("function", "void")]
        return [Shape("dict", None, fields, items)] if members else []


def either(unions: list[Union]) -> Union:
    return [shape for union in unions for shape in union] if all(unions) else []


def _optional(fields: dict[str, Union]) -> dict[str, Union]:
    return {name: either([union, [MISSING]]) for name, union in fields.items()}


def _merged(unions: list[Union]) -> Union:
    """An intersection. A part that is not understood may have any further field."""
    shapes = [shape for union in unions for shape in union]
    if primitives := [shape for shape in shapes if shape.kind not in ("dict", "object")]:
        return primitives
    fields = {
        name: union
        for each in unions
        for shape in each
        for name, union in (_optional(shape.fields) if len(each) > 1 else shape.fields).items()
    }
    others = [shape.items for shape in shapes if shape.items is not None]
    return [Shape("dict", None, fields, either(others) if others or not all(unions) else None)]


def _literal(written: str) -> Union:
    if re.fullmatch(r"""(["'])[^"']*\1""", written):
        return [Shape("str", written[1:-1])]
    if written in ("true", "false"):
        return [Shape("bool", written)]
    if written.startswith("`"):
        return [Shape("str")]
    return [Shape("int", written)] if re.fullmatch(r"-?\d+", written) else []
