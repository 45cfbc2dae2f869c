"""The tools of C and C++."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from automaton.errors import CommandFailed
from automaton.languages import is_source
from automaton.languages.protocol import Source
from automaton.languages.tools.protocol import (
    Call,
    Edit,
    Finding,
    Formatter,
    Linter,
    Site,
    Toolbox,
    as_arguments,
)

_UNITS = (".c", ".cc", ".cpp", ".cxx")
_SUFFIXES = " ".join((*_UNITS, ".h", ".hpp"))
_FAULTS = (
    "-*,bugprone-*,misc-redundant-expression,-bugprone-easily-swappable-parameters,"
    "-bugprone-reserved-identifier,-bugprone-narrowing-conversions,-bugprone-branch-clone"
)
# The other fixes rename things or change what the code does.
_SAFE = re.compile(
    r"(readability|modernize|performance)-(?!ident|inconsistent)|.*macro-parentheses"
)
# CMake knows each file's options. Without it, the usual folders of headers have to do.
_RUN = """out=$(mktemp -d) || exit 2
if [ -f CMakeLists.txt ] && cmake -B "$out" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON >&2; then
    set -- -p "$out" "$@"
else
    set -- "$@" -- -I. -Iinclude -Isrc
fi
command -v clang-tidy >&2 || exit 127
clang-tidy --quiet --export-fixes="$out/found" "$@" >/dev/null
status=$?
[ ! -f "$out/found" ] || cat "$out/found"
rm -rf "$out"
exit $status"""


class _Replacement(Struct, rename="pascal"):
    file_path: str
    offset: int
    length: int
    replacement_text: str


class _Message(Struct, rename="pascal"):
    message: str
    file_path: str
    file_offset: int
    replacements: list[_Replacement]


class _Diagnostic(Struct, rename="pascal"):
    diagnostic_name: str
    diagnostic_message: _Message
    build_directory: str = ""


class _Report(Struct, rename="pascal"):
    diagnostics: list[_Diagnostic] = []


class ClangFormat(Formatter):
    name = "clang-format"
    suffixes = _SUFFIXES
    hooks = "clang-format"
    settings = ".clang-format"

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        site.run(
            "clang-format", "-i", "--style=file", "--fallback-style=none", *as_arguments(paths)
        )


class ClangTidy(Linter):
    name = "clang-tidy"
    suffixes = _SUFFIXES
    hooks = "clang-tidy"
    settings = ".clang-tidy"
    valued = "--checks --header-filter"

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        """A header is seen through the files that include it, unless the project names it."""
        if not all(path.endswith(_UNITS) for path in paths):
            paths = sorted(name for name in site.files if name.endswith(_UNITS))
            named = [name for name in call.places if name in site.files]
            paths = list(dict.fromkeys([*(list(filter(is_source, paths)) or paths), *named]))
        if not paths:
            return []
        result = site.run("sh", "-c", _RUN, "sh", *call.options, *as_arguments(paths), codes=(0, 1))
        try:
            report = msgspec.yaml.decode(result.stdout, type=_Report | None) or _Report()
        except ValueError:
            raise CommandFailed(f"clang-tidy {result.explain()}") from None
        if not (result.ok or report.diagnostics):
            raise CommandFailed(f"clang-tidy {result.explain()}")
        return list(dict.fromkeys(_finding(site, each) for each in report.diagnostics))


def _finding(site: Site, found: _Diagnostic) -> Finding:
    rule, said = found.diagnostic_name, found.diagnostic_message
    path = site.relative(os.path.normpath(Path(found.build_directory, said.file_path)))
    before = ((site.read(path) if path in site.files else None) or b"")[: said.file_offset]
    is_safe = _SAFE.match(rule) and {r.file_path for r in said.replacements} == {said.file_path}
    edits = (Edit(r.offset, r.offset + r.length, r.replacement_text) for r in said.replacements)
    line, column = before.count(b"\n") + 1, len(before) - before.rfind(b"\n")
    return Finding(path, line, column, rule, said.message, tuple(edits) if is_safe else ())


class CTools(Toolbox):
    tools = (ClangFormat(), ClangTidy())
    version = ""

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        faults = [f"clang-tidy '--checks={_FAULTS}' '--header-filter=.*'"] * is_main
        return super().linters(source, used, is_main) or faults
