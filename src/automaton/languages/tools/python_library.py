"""Uses of the standard library that are too new for a Python, as vermin finds them."""

import ast
import re
import sys
from collections.abc import Sequence

from automaton.errors import CommandFailed
from automaton.languages.tools.protocol import Finding, Site, as_arguments

_OPTIONS = "--no-config-file --processes=1 --violations --format parsable".split()
# What has no name in quotes is syntax, which ruff knows better.
_USE = re.compile(r"(?m)^(.+):(\d+):(\d*):[^:]*:(3\.\d+):'([^']+)' ?(?:member|module)?\r?$")
_SUMMARY = re.compile(r"(?m)^:::")
_ASKS_FIRST = re.compile(r"(?i)TYPE_CHECKING|hasattr|version_info|\bPY_?\d")
_FALLS_BACK = re.compile(r"\b(Import|ModuleNotFound|Attribute|Type)Error\b")


def too_new(site: Site, minor: int, paths: Sequence[str]) -> list[Finding]:
    """A file that makes sure of a name in one place may use it in any."""
    vermin = [sys.executable, "-P", "-c", "import vermin; vermin.main()", *_OPTIONS]
    result = site.run(*vermin, f"--target=3.{minor}-", *as_arguments(paths), codes=(0, 1))
    if not _SUMMARY.search(result.out):
        raise CommandFailed(f"vermin {result.explain()}")
    uses = [(site.relative(path), *rest) for path, *rest in _USE.findall(result.out)]
    guarded = {path: _guarded_lines(site.read(path) or b"") for path in {use[0] for use in uses}}
    sure = {(path, name) for path, line, _, _, name in uses if int(line) in guarded[path]}
    return [
        Finding(path, int(line), int(column or 0), "too-new", f"`{name}` needs Python {version}")
        for path, line, column, version, name in uses
        if (path, name) not in sure
    ]


def _guarded_lines(content: bytes) -> set[int]:
    try:
        nodes = ast.walk(ast.parse(content))
        guards = [node for node in nodes if isinstance(node, ast.stmt | ast.expr) and _guards(node)]
    except (SyntaxError, ValueError, RecursionError):
        return set()
    return {line for node in guards for line in range(node.lineno, (node.end_lineno or 0) + 1)}


def _guards(node: ast.AST) -> bool:
    if isinstance(node, ast.If | ast.IfExp):
        return bool(_ASKS_FIRST.search(ast.unparse(node.test)))
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return any(each.type and _FALLS_BACK.search(ast.unparse(each.type)) for each in handlers)
