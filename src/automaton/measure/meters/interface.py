"""The project's public names, which a refactoring has to leave as they are."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from automaton.measure.meters.project import read, source_files

_DECLARATIONS = {
    ".py .pyx": r"^(?:async def|def|class) ([A-Za-z]\w*)",
    ".js .mjs .cjs .jsx .ts .tsx": r"^export\s+(?:(?:default|async|abstract|declare)\s+)*"
    r"(?:function\*?|class|const|let|var|interface|type|enum)\s+([\w$]+)"
    r"|\bexports\.([\w$]+)\s*=|^(?:export|module\.exports\s*=)\s*\{([\w\s,$]*)}",
    ".go": r"^(?:func(?: \([^)]*\))?|type|var|const) ([A-Z]\w*)",
    ".rs": r"^\s*pub (?:(?:async|const|unsafe) )*(?:fn|struct|enum|trait|type|const|static) (\w+)",
    ".java": r"^\s*public [^=(;{]*?(\w+)\s*[({]",
}


def public_names() -> list[str]:
    return sorted(f"{name}: {found}" for name in source_files() for found in _declared(name))


def _declared(name: str) -> list[str]:
    suffix, text = PurePosixPath(name).suffix, read(name)
    if suffix == ".py":
        try:
            return list(_in_python(ast.parse(text).body))
        except (SyntaxError, ValueError):
            pass
    return [
        word
        for suffixes, pattern in _DECLARATIONS.items()
        if suffix in suffixes.split()
        for found in re.finditer(pattern, text, re.MULTILINE)
        for word in re.findall(r"[\w$]+", found[found.lastindex or 0])
    ]


def _in_python(body: list[ast.stmt], owner: str = "") -> Iterator[str]:
    for node in body:
        if isinstance(node, ast.ClassDef) and _is_public(node.name):
            yield f"{owner}{node.name}"
            yield from _in_python(node.body, f"{owner}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _is_public(node.name):
            yield f"{owner}{node.name}({ast.unparse(node.args)})"
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = (target.id for target in targets if isinstance(target, ast.Name))
            yield from (owner + name for name in names if _is_public(name))


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name.endswith("__")
