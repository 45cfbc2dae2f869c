"""The outline of a Python file."""

import ast
import warnings

from automaton.checks.stick.outline import COLLECTING, Import, Outline, Scope, Term, record

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SIGNS = {ast.Sub: "-", ast.Eq: "==", ast.NotEq: "!="}


def python_outline(text: str) -> Outline:
    reader = _Reader()
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
        reader.module(tree)
    except (SyntaxError, ValueError, RecursionError):
        return Outline(code={"": text})
    return reader.outline


class _Reader:
    def __init__(self) -> None:
        self.outline = Outline()
        self.scope = self.outline.top
        self.results = self.scope.results

    def module(self, tree: ast.Module) -> None:
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | _Function) and ast.get_docstring(node):
                del node.body[0]
        for node in tree.body:
            for name in ("", *_bound_by(node)):
                self.outline.code[name] += ast.dump(node)
            if isinstance(node, _Function):
                self._function(node.name, node)
            elif isinstance(node, ast.ClassDef):
                self.outline.classes.add(node.name)
                for method in (each for each in node.body if isinstance(each, _Function)):
                    self._function(f"{node.name}.{method.name}", method)
            else:
                self._statement(node)

    def _function(self, name: str, node: _Function) -> None:
        arguments = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)
        scope = Scope(name, [each.arg for each in arguments if each.arg not in ("self", "cls")])
        self.scope, self.results, self.outline.functions[name] = scope, scope.results, scope
        for default in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
            self._statement(default)
        for statement in node.body:
            self._statement(statement)
        self.scope, self.results = self.outline.top, self.outline.top.results

    def _statement(self, node: ast.AST) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                outer, self.results = self.results, self.scope.values[node.name]
                for statement in node.body:
                    self._statement(statement)
                self.results = outer
            case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                self.results.append(self._noted(value))
            case ast.Assign(targets, value):
                term = self._noted(value)
                for target in targets:
                    self._bind(target, term)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._bind(target, self._noted(value))
            case ast.AugAssign(target, sign, value):
                self._bind(target, Term("operation", type(sign).__name__, (self._noted(value),)))
            case ast.expr():
                self._noted(node)
            case _:
                self._block(node)

    def _block(self, node: ast.AST) -> None:
        if isinstance(node, ast.For | ast.AsyncFor):
            self._bind_all(node.target, self._term(node.iter))
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self._bind_all(node.optional_vars, self._term(node.context_expr))
        for child in ast.iter_child_nodes(node):
            self._statement(child)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        outline = self.outline
        for alias in node.names:
            if isinstance(node, ast.Import):
                outline.imports[alias.asname or alias.name] = Import(alias.name)
                outline.modules.append(alias.name)
                continue
            module = "." * node.level + (node.module or "")
            outline.modules += [module, f"{module}{'.' if node.module else ''}{alias.name}"]
            if alias.name == "*":
                outline.taken_whole.append(module)
            else:
                outline.imports[alias.asname or alias.name] = Import(module, alias.name)

    def _bind(self, target: ast.expr, value: Term) -> None:
        match target:
            case ast.Name(name):
                self.scope.values[name].append(value)
            case ast.Tuple(parts) | ast.List(parts):
                for index, part in enumerate(parts):
                    self._bind(part, Term("member", str(index), (value,)))
            case ast.Subscript(holder, ast.Constant(key)):
                self._bind(holder, record({str(key): value}))
            case ast.Subscript(holder):
                self._bind(holder, value)
            case ast.Attribute(holder):
                self.outline.patched.append(self._term(holder))

    def _bind_all(self, target: ast.expr, source: Term) -> None:
        for name in (node.id for node in ast.walk(target) if isinstance(node, ast.Name)):
            self.scope.values[name].append(Term("operation", "each", (source,)))

    def _noted(self, node: ast.expr) -> Term:
        self.scope.terms.append(term := self._term(node))
        return term

    def _term(self, node: ast.expr) -> Term:
        match node:
            case ast.Constant(value):
                return Term("literal", str(value))
            case ast.Name(name):
                return Term("name", name)
            case ast.Attribute(holder, key) | ast.Subscript(holder, ast.Constant(key)):
                return Term("member", str(key), (self._term(holder),))
            case ast.Call():
                return self._call(node)
            case ast.Tuple(parts) | ast.List(parts):
                return record({str(index): self._term(part) for index, part in enumerate(parts)})
            case ast.Dict(keys, values):
                names = (str(getattr(key, "value", index)) for index, key in enumerate(keys))
                return record(dict(zip(names, map(self._term, values), strict=True)))
            case _:
                return self._operation(node)

    def _operation(self, node: ast.expr) -> Term:
        for loop in getattr(node, "generators", ()):
            self._bind_all(loop.target, self._noted(loop.iter))
            for condition in loop.ifs:
                self._noted(condition)
        if isinstance(node, ast.NamedExpr):
            self._bind(node.target, self._term(node.value))
        kind = type(getattr(node, "op", None) or getattr(node, "ops", [node])[0])
        sign = "[]" if isinstance(node, ast.Subscript) else _SIGNS.get(kind, kind.__name__)
        operands = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr))
        return Term("operation", sign, tuple(map(self._term, operands)))

    def _call(self, node: ast.Call) -> Term:
        callee, arguments = self._term(node.func), list(map(self._term, node.args))
        arguments += [Term("field", k.arg or "", (self._term(k.value),)) for k in node.keywords]
        if callee.text in COLLECTING and callee.parts and callee.parts[0].kind == "name":
            self.scope.values[callee.parts[0].text] += arguments
        if callee.text == "setattr":
            self.outline.patched += arguments[:1]
        if callee.text in ("import_module", "__import__"):
            self.outline.modules += [each.text for each in arguments if each.kind == "literal"]
        return Term("call", "", (callee, *arguments))


def _bound_by(statement: ast.AST) -> set[str]:
    match statement:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Name(name, ast.Store()):
            return {name}
        case ast.Subscript(ast.Name(name), _, ast.Store()):
            return {name}
        case ast.alias(name, alias):
            return {alias or name}
    return {name for child in ast.iter_child_nodes(statement) for name in _bound_by(child)}
