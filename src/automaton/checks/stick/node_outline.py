"""The outline of a JavaScript or TypeScript file."""

from tree_sitter import Node

from automaton.checks.stick.outline import COLLECTING, Import, Outline, Scope, Term, record
from automaton.languages.syntax.javascript import parse, text
from automaton.languages.syntax.parsing import walk

DEFAULT = "default"
"""The name of what a module exports without one."""
_FUNCTIONS = """
    function_declaration generator_function_declaration function_expression arrow_function
    generator_function method_definition
""".split()
_NAMES = "identifier shorthand_property_identifier shorthand_property_identifier_pattern".split()
_LITERALS = "number string string_fragment true false null undefined regex".split()
_WRAPPERS = "parenthesized_expression await_expression as_expression non_null_expression".split()
_EXPORTS = ("exports", "module.exports")


def node_outline(name: str, source: str) -> Outline:
    reader = _Reader()
    try:
        for statement in _children(parse(name, source.encode())):
            reader.top_statement(statement)
    except RecursionError:
        return Outline(code={"": source})
    return reader.outline


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _key(node: Node | None) -> str:
    return text(node).strip("'\"`")


class _Reader:
    def __init__(self) -> None:
        self.outline = Outline()
        self.scope = self.outline.top
        self.results = self.scope.results
        self.bound: set[str] = set()
        """The names that the present statement at the top binds."""

    def top_statement(self, node: Node) -> None:
        self.bound = {""}
        self._term(node)
        leaves = (each for each in walk(node) if not each.children)
        code = " ".join(text(leaf) for leaf in leaves if leaf.type not in ("comment", ";"))
        for name in self.bound:
            self.outline.code[name] += f"{code}\n"

    def _term(self, node: Node | None) -> Term:
        if node is None or node.type in _LITERALS:
            return Term("literal", _key(node))
        if node.type in _NAMES or node.type == "this":
            return Term("name", "self" if node.type == "this" else text(node))
        if node.type in _WRAPPERS:
            return self._term(next(iter(_children(node)), None))
        if node.type in _FUNCTIONS:
            return self._function(node)
        term: Term = getattr(self, f"_on_{node.type}", self._operation)(node)
        return term

    def _field(self, node: Node, name: str) -> Term:
        return self._term(node.child_by_field_name(name))

    def _noted(self, node: Node | None) -> Term:
        self.scope.terms.append(term := self._term(node))
        return term

    def _operation(self, node: Node) -> Term:
        is_statement = node.type.endswith(("_statement", "_block", "_declaration", "_clause"))
        parts = tuple(map(self._noted if is_statement else self._term, _children(node)))
        sign = text(node.child_by_field_name("operator"))[:2] or node.type
        return Term("operation", sign, () if is_statement else parts)

    def _function(self, node: Node, name: str = "") -> Term:
        """One without a name, or inside another, stands for what it returns."""
        own = text(node.child_by_field_name("name")) if "declaration" in node.type else ""
        name, outer = name or own, (self.scope, self.results)
        results: list[Term] = []
        self.results = results
        if name and self.scope is self.outline.top:
            listed = _children(node.child_by_field_name("parameters"))
            single = filter(None, [node.child_by_field_name("parameter")])
            names = [
                next((text(part) for part in walk(each) if part.type in _NAMES), "")
                for each in (*single, *listed)
            ]
            self.scope = self.outline.functions[name] = Scope(name, names, results=results)
            self.bound.add(name)
        elif name:
            self.scope.values[name] = results
        body = node.child_by_field_name("body")
        term = self._noted(body)
        if body and body.type != "statement_block":
            results.append(term)
        self.scope, self.results = outer
        return Term("name", name) if name else Term("operation", "function", tuple(results))

    def _on_class_declaration(self, node: Node, name: str = "") -> Term:
        name = name or text(node.child_by_field_name("name"))
        self.outline.classes.add(name)
        self.bound.add(name)
        for member in _children(node.child_by_field_name("body")):
            if member.type == "method_definition":
                self._function(member, f"{name}.{text(member.child_by_field_name('name'))}")
        return Term("name", name)

    def _on_return_statement(self, node: Node) -> Term:
        self.results += map(self._noted, _children(node))
        return Term("operation")

    def _on_member_expression(self, node: Node) -> Term:
        key = text(node.child_by_field_name("property"))
        return Term("member", key, (self._field(node, "object"),))

    def _on_subscript_expression(self, node: Node) -> Term:
        holder, index = self._field(node, "object"), self._field(node, "index")
        if index.kind == "literal":
            return Term("member", index.text, (holder,))
        return Term("operation", "[]", (holder, index))

    def _on_array(self, node: Node) -> Term:
        return record({str(i): self._term(part) for i, part in enumerate(_children(node))})

    def _on_object(self, node: Node) -> Term:
        return record({key: self._term(value) for key, value in _entries(node)})

    def _on_call_expression(self, node: Node) -> Term:
        callee = self._field(node, "constructor" if node.type == "new_expression" else "function")
        arguments = list(map(self._term, _children(node.child_by_field_name("arguments"))))
        if callee.text in ("require", "import") and arguments and arguments[0].kind == "literal":
            self.outline.modules.append(module := arguments[0].text)
            self.outline.imports[f"<{module}>"] = Import(module)
            return Term("name", f"<{module}>")
        if callee.text in COLLECTING and callee.parts and callee.parts[0].kind == "name":
            self.scope.values[callee.parts[0].text] += arguments
        return Term("call", "", (callee, *arguments))

    _on_new_expression = _on_call_expression

    def _on_variable_declarator(self, node: Node) -> Term:
        return self._assign(node.child_by_field_name("name"), node.child_by_field_name("value"))

    def _on_assignment_expression(self, node: Node) -> Term:
        return self._assign(node.child_by_field_name("left"), node.child_by_field_name("right"))

    def _on_augmented_assignment_expression(self, node: Node) -> Term:
        sign, right = text(node.child_by_field_name("operator")), self._field(node, "right")
        self._bind(node.child_by_field_name("left"), term := Term("operation", sign, (right,)))
        return term

    def _on_for_in_statement(self, node: Node) -> Term:
        source = Term("operation", "each", (self._field(node, "right"),))
        for part in walk(node.child_by_field_name("left") or node):
            if part.type in _NAMES:
                self.scope.values[text(part)].append(source)
        return self._operation(node)

    def _assign(self, target: Node | None, value: Node | None) -> Term:
        holder, _, key = text(target).rpartition(".")
        if text(target) == "module.exports":
            pairs = _entries(value) if value and value.type == "object" else [(DEFAULT, value)]
            return record({name: self._define(name, each) for name, each in pairs})
        if holder in _EXPORTS or (target and target.type == "identifier"):
            return self._define(key, value)
        self._bind(target, term := self._term(value))
        return term

    def _define(self, name: str, value: Node | None) -> Term:
        if value and value.type in _FUNCTIONS:
            return self._function(value, name)
        if value and value.type == "class":
            return self._on_class_declaration(value, name)
        if (term := self._term(value)) != Term("name", name):
            self._give(name, term)
        return term

    def _give(self, name: str, value: Term) -> None:
        self.scope.values[name].append(value)
        if self.scope is self.outline.top:
            self.bound.add(name)

    def _bind(self, target: Node | None, value: Term) -> None:
        if target is None:
            return
        if target.type in _NAMES:
            self._give(text(target), value)
        elif target.type == "object_pattern":
            for key, part in _entries(target):
                self._bind(part, Term("member", key, (value,)))
        elif target.type == "array_pattern":
            for index, part in enumerate(_children(target)):
                self._bind(part, Term("member", str(index), (value,)))
        elif holder := target.child_by_field_name("object"):
            self.outline.patched.append(self._term(holder))

    def _on_import_statement(self, node: Node) -> Term:
        self.outline.modules.append(module := _key(node.child_by_field_name("source")))
        for part in walk(node):
            name, alias = (text(part.child_by_field_name(key)) for key in ("name", "alias"))
            holder = part.parent.type if part.parent else ""
            if part.type in ("import_specifier", "export_specifier"):
                self.outline.imports[alias or name] = Import(module, name)
            elif part.type == "identifier" and holder in ("import_clause", "namespace_import"):
                self.outline.imports[text(part)] = Import(module)
            elif part.type == "*" and holder == "export_statement":
                self.outline.taken_whole.append(module)
        return Term("operation")

    def _on_export_statement(self, node: Node) -> Term:
        if node.child_by_field_name("source"):
            return self._on_import_statement(node)
        if value := node.child_by_field_name("value"):
            return self._define(DEFAULT, value)
        declared = self._field(node, "declaration")
        if any(child.type == DEFAULT for child in node.children):
            self._give(DEFAULT, declared)
        for part in (each for each in walk(node) if each.type == "export_specifier"):
            if alias := part.child_by_field_name("alias"):
                self._give(text(alias), self._field(part, "name"))
        return declared


def _entries(node: Node) -> list[tuple[str, Node | None]]:
    """The keys of an object or of its pattern, with what stands for each."""
    return [
        (
            _key(part.child_by_field_name("key") or part.child_by_field_name("name") or part),
            part.child_by_field_name("value") or part,
        )
        for part in _children(node)
    ]
