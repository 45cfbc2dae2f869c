"""Loading the project's files with their spots marked. The files themselves stay as they are."""

from __future__ import annotations

import ast
import builtins
import marshal
import os
import sys
import zlib
from collections.abc import Callable, Collection
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from . import spots

hits: set[str] = set()
"""The spots that have run since it was last cleared."""
functions: dict[str, str] = {}
"""The function of each spot."""


class Sources:
    def __init__(self, root: str, paths: Collection[str], folder: Path) -> None:
        self.root, self._paths, self._folder = os.path.realpath(root) + os.sep, set(paths), folder
        self._known: dict[str, str | None] = {}

    def path_of(self, file: str | None) -> str | None:
        """None for a file that is no source of the project."""
        if file and file not in self._known:
            path = os.path.realpath(file).removeprefix(self.root).replace(os.sep, "/")
            self._known[file] = path if path in self._paths else None
        return self._known[file] if file else None

    def marked(self, file: str, path: str, watched: Collection[str]) -> CodeType:
        """Marking is slow, so a later process takes what an earlier one has left."""
        source = Path(file).read_bytes()
        kept = self._folder / f"{zlib.crc32(source + os.fsencode(file) + sys.version.encode())}"
        code: CodeType
        try:
            code, found = marshal.loads(kept.read_bytes())
        except (OSError, EOFError, ValueError):
            found = spots.mark(tree := ast.parse(source, file), path, watched)
            code = compile(tree, file, "exec", dont_inherit=True)
            kept.write_bytes(marshal.dumps((code, found)))
        functions.update(found)
        return code


def install(
    sources: Sources,
    wanted: Callable[[str], bool],
    watched: Collection[str] = (),
    loaded: Callable[[ModuleType], None] = lambda _: None,
) -> None:
    get_code, exec_module = SourceFileLoader.get_code, SourceFileLoader.exec_module

    def get_marked_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = sources.path_of(loader.path)
        if path and wanted(path):
            return sources.marked(loader.path, path, watched)
        return get_code(loader, name)

    def exec_and_tell(loader: SourceFileLoader, module: ModuleType) -> None:
        exec_module(loader, module)
        if sources.path_of(loader.path):
            loaded(module)

    vars(builtins)[spots.HIT] = hits.add
    for name, method in (("get_code", get_marked_code), ("exec_module", exec_and_tell)):
        setattr(SourceFileLoader, name, method)
