"""Parsing JavaScript and TypeScript, and telling what runs from what only describes. Pure."""

from collections.abc import Iterator

from tree_sitter import Node

from automaton.languages import grammar_of
from automaton.languages.syntax import parsing

TYPESCRIPT = (".ts", ".mts", ".cts", ".tsx")
SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", *TYPESCRIPT)
DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")
FUNCTIONS = {
    *("function_declaration", "function_expression", "arrow_function", "method_definition"),
    *("generator_function", "generator_function_declaration"),
}
CLASSES = {"class", "class_declaration", "abstract_class_declaration"}
FIELDS = {"field_definition", "public_field_definition"}
_INERT = {
    *("comment", "hash_bang_line", "empty_statement", "accessibility_modifier"),
    *("type_annotation", "type_predicate_annotation", "asserts_annotation", "override_modifier"),
    *("type_arguments", "type_parameters", "implements_clause", "index_signature"),
    *("interface_declaration", "type_alias_declaration", "ambient_declaration"),
    *("function_signature", "method_signature", "abstract_method_signature"),
}
_MAY_BE_TYPES = {"import_statement", "export_statement", "import_specifier", "export_specifier"}
_WRAPPERS = {
    *("parenthesized_expression", "as_expression", "satisfies_expression"),
    *("non_null_expression", "type_assertion"),
}


def parse(path: str, content: bytes) -> Node:
    """JavaScript with Flow's annotations mostly passes for TypeScript."""
    if not (found := grammar_of(path)):
        raise ValueError(path)
    root = parsing.parse(found[1], content)
    return parse("flow.tsx", content) if root.has_error and not path.endswith(TYPESCRIPT) else root


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def part(node: Node, *fields: str) -> Node | None:
    """The child in the first of these fields that has one."""
    return next(filter(None, map(node.child_by_field_name, fields)), None)


def has(node: Node, word: str) -> bool:
    return any(child.type == word for child in node.children)


def is_inert(node: Node) -> bool:
    """Whether the compiler leaves it out."""
    if node.type in _MAY_BE_TYPES:
        declared = part(node, "declaration")
        return has(node, "type") or bool(declared and is_inert(declared))
    return node.type in _INERT or (node.type in FIELDS and has(node, "declare"))


def children(node: Node) -> Iterator[tuple[str, Node]]:
    """Those that are not inert, each with the name of its field."""
    for position, child in enumerate(node.children):
        if child.type in ("as", "satisfies") and node.type in _WRAPPERS:
            return
        if not is_inert(child):
            yield node.field_name_for_child(position) or "", child


def named(node: Node) -> list[Node]:
    return [child for _, child in children(node) if child.is_named]


def bare(node: Node) -> Node:
    """Without the brackets and casts around it."""
    while node.type in _WRAPPERS and (inner := named(node)):
        node = inner[0]
    return node


def descendants(node: Node) -> Iterator[Node]:
    """In the order of the source, and with the types."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def parameters(function: Node) -> list[Node]:
    """TypeScript's `this` is none."""
    if single := part(function, "parameter"):
        return [single]
    listed = part(function, "parameters")
    return [each for each in (named(listed) if listed else ()) if pattern(each).type != "this"]


def pattern(parameter: Node) -> Node:
    return part(parameter, "pattern", "left") or parameter


def default(parameter: Node) -> Node | None:
    return part(parameter, "value", "right")


def own_name(node: Node) -> str:
    """Of a function, a class or a field: what it is declared as, or assigned to."""
    holder = node.parent
    while holder and holder.type in _WRAPPERS:
        holder = holder.parent
    given = None
    if holder and holder.type in ("variable_declarator", "pair", "assignment_expression", *FIELDS):
        given = part(holder, "name", "key", "left", "property")
    name = text(given).replace(".prototype.", ".").removeprefix("module.").removeprefix("this.")
    if name in ("", "exports"):
        name = text(part(node, "name", "property")) or name
    is_default = holder and holder.type == "export_statement"
    return name.removeprefix("exports.") or ("default" if is_default else "")
