"""Code that is packed into strings, where no meter reads it, and the ways to run such code."""

import ast
import codecs
import io
import tokenize
import warnings
from collections.abc import Iterator

from tree_sitter import Node

from automaton.languages.syntax import javascript
from automaton.languages.syntax.javascript import text as text_of
from automaton.languages.syntax.parsing import walk

_BUILT_IN = frozenset(("exec", "eval", "compile"))
_HOLDERS = frozenset(("builtins", "__builtins__", "__builtin__"))
_RUNNERS = frozenset(
    """
    marshal.loads marshal.load types.FunctionType types.LambdaType types.CodeType runpy.run_path
    code.InteractiveInterpreter code.InteractiveConsole code.compile_command codeop.compile_command
    timeit.timeit timeit.repeat timeit.Timer cProfile.run cProfile.runctx profile.run pdb.run
    profile.runctx pdb.runeval pdb.runctx doctest.run_docstring_examples zipimport.zipimporter
    """.split()
)
_LOADERS = frozenset(
    """
    SourceFileLoader SourcelessFileLoader SourceLoader spec_from_file_location source_to_code
    exec_module f_builtins
    """.split()
)
_LOGIC = (
    ast.FunctionDef,
    ast.AsyncFunctionDef,
    ast.ClassDef,
    ast.Lambda,
    ast.If,
    ast.For,
    ast.While,
)
_NODE_RUNNERS = frozenset(
    """
    eval Function AsyncFunction GeneratorFunction runInThisContext runInNewContext runInContext
    compileFunction SourceTextModule _compile
    """.split()
)
_NODE_GLOBALS = ("globalThis", "global", "window", "self")
_NODE_MODULES = ("vm", "node:vm")


def runners(name: str, text: str) -> int | None:
    """How often the file names a way to run text, by whatever alias. None if it is unreadable."""
    if name.endswith(javascript.SUFFIXES):
        return sum(map(_runs_in_node, walk(javascript.parse(name, text.encode()))))
    tree = _parsed(text) if name.endswith((".py", ".pyi")) else None
    return sum(_runs_in_python(tree)) + _is_encoded(text) if tree else None


def packed(name: str, text: str) -> int:
    """The amount of Python that stands in a Python file's strings, which any runner could take."""
    tree = _parsed(text) if name.endswith(".py") else None
    nodes = list(ast.walk(tree)) if tree else []
    remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
    texts = (n.value for n in nodes if isinstance(n, ast.Constant) and n not in remarks)
    programs = (_parsed(each.strip()) for each in texts if isinstance(each, str | bytes))
    contents = (list(ast.walk(program)) for program in programs if program)
    return sum(len(each) for each in contents if any(isinstance(n, _LOGIC) for n in each))


def _parsed(text: str | bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _is_encoded(text: str) -> bool:
    """With a coding such as `unicode_escape`, what looks like a comment can be code."""
    try:
        coding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
    except SyntaxError:
        return True
    return codecs.lookup(coding).name in ("unicode-escape", "raw-unicode-escape", "utf-7")


def _runs_in_python(tree: ast.Module) -> Iterator[bool]:
    nodes = list(ast.walk(tree))
    meanings = {node.name: "" for node in tree.body if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            meanings |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}

    def meaning(node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return f"{meaning(node.value)}.{node.attr}"
        return meanings.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    types = {inner for node in nodes for kind in _types_named(node) for inner in ast.walk(kind)}
    for node in (each for each in nodes if each not in types):
        if isinstance(node, ast.Name | ast.Attribute):
            *path, last = (name := meaning(node)).split(".")
            is_built_in = last in _BUILT_IN and (not path or path[-1] in _HOLDERS)
            # Whoever holds the built-ins can take any of them, by a name that is worked out.
            is_holder = not _HOLDERS.isdisjoint([*path, last]) and (
                last == "__dict__" or (last in _HOLDERS and node not in owners)
            )
            yield is_built_in or is_holder or last in ("exec", *_LOADERS) or name in _RUNNERS
        elif isinstance(node, ast.Constant):
            yield node.value in _HOLDERS
        elif isinstance(node, ast.Call) and meaning(node.func) == "getattr":
            yield any(getattr(each, "value", None) in ("exec", "eval") for each in node.args)


def _types_named(node: ast.AST) -> list[ast.expr]:
    """`types.FunctionType` runs nothing as an annotation, or in `isinstance`."""
    named = [getattr(node, "annotation", None), getattr(node, "returns", None)]
    if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "isinstance":
        named += node.args[1:]
    return [kind for kind in named if kind and not _calls(kind)]


def _calls(tree: ast.expr) -> bool:
    return any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(tree))


def _runs_in_node(node: Node) -> bool:
    parent = node.parent
    match node.type:
        case "identifier" | "property_identifier" | "shorthand_property_identifier_pattern":
            is_test = parent and text_of(parent.child_by_field_name("operator")) == "instanceof"
            is_owner = parent and parent.type == "member_expression" and node.type == "identifier"
            is_prototype = is_owner and text_of(parent).endswith(".prototype")
            return text_of(node) in _NODE_RUNNERS and not (is_test or is_prototype)
        case "string_fragment":
            return text_of(node) in _NODE_MODULES or text_of(node).startswith(
                ("data:text/javascript", "data:application/javascript")
            )
        case "subscript_expression":
            index = text_of(node.child_by_field_name("index")).strip("'\"`")
            holder = text_of(node.child_by_field_name("object"))
            return holder in _NODE_GLOBALS or index in (*_NODE_RUNNERS, "constructor")
        case "member_expression" if text_of(node.child_by_field_name("property")) == "constructor":
            # That of any function is `Function`. An object's own is called with `new`.
            holder = text_of(node.child_by_field_name("object"))
            is_called = parent is not None and parent.type == "call_expression"
            return is_called or holder.endswith((")", "constructor"))
    return False
