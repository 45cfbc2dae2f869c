"""C and C++, and whatever else make builds."""

import re
import shutil
from collections.abc import Container
from pathlib import Path
from typing import TYPE_CHECKING

from automaton.languages.protocol import (
    HURRY,
    Case,
    CaseStatus,
    Grammar,
    Language,
    Source,
    TrackedLike,
)
from automaton.languages.stand_ins import stand_in

if TYPE_CHECKING:
    from automaton.languages.coverage.protocol import LineMeter
    from automaton.languages.tools.protocol import Toolbox

_HOOKS = "exit _exit _Exit quick_exit atexit NDEBUG #undef SetUp GTEST_SKIP"
_CMAKE = (
    "cmake -S . -B cmake-build && cmake --build cmake-build -j 4 && "
    "ctest --test-dir cmake-build --output-on-failure --no-tests=error --output-junit junit.xml"
)
_ENABLES_CTEST = re.compile(rb"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest\s*\))")
_CTEST_LINE = re.compile(
    r"(?m)^ *\d+/\d+ Test +#\d+: (.+?) \.*(?: {3}|\*{3})(Not Run \(Disabled|\w+).* sec$"
)
_ENDED: dict[str, CaseStatus] = {
    "Passed": "passed",
    "Skipped": "skipped",
    "Not Run (Disabled": "skipped",
}


def _sources(stems: str) -> str:
    suffixes = (".c", ".cc", ".cpp", ".cxx", ".h", ".hpp")
    return " ".join(stem + suffix for stem in stems.split() for suffix in suffixes)


class C(Language):
    name = "C"
    suffixes = ".c .cc .cpp .h .hpp"
    tests = "unittests/ " + _sources(
        "test tests test_* test-* *[-_]test *[-_]tests unittest *_unittest *Test *Tests"
    )
    benchmarks = _sources("bench benchmark benchmarks bench_* *[-_]bench *[-_]benchmark *_perftest")
    is_compiled = True
    grammars = {
        ".c": Grammar("tree_sitter_c", "c", _HOOKS),
        ".cc .cpp .cxx .h .hpp": Grammar("tree_sitter_cpp", "c cpp", _HOOKS),
    }
    configuration = (
        "Makefile makefile GNUmakefile *.mk CMakeLists.txt meson.build .gdbinit .lldbinit "
        ".clang-tidy .clang-format *.cmake CMakePresets.json"
    )
    builds = "Makefile makefile GNUmakefile *.mk CMakeLists.txt meson.build"
    manifests = "Makefile"
    variables = "LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR"
    builders = r"g?make|cmake|ninja|meson|(?:cc|gcc|clang|c\+\+|g\+\+|clang\+\+)(?:-\d+)?"
    imports = r"""^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)"""

    def test_command(self, source: Source) -> tuple[int, str] | None:
        """CTest names each test. A makefile beside it is often older, and runs fewer."""
        if _ENABLES_CTEST.search(source.read("CMakeLists.txt") or b""):
            return 5, _CMAKE
        makefiles = (n for n in ("GNUmakefile", "makefile", "Makefile") if n in source.files)
        rules = next(map(source.read, makefiles), None) or b""
        targets = re.findall(rb"^(test|check)\s*:(?!=)", rules, re.MULTILINE)
        return (5, f"make {'test' if b'test' in targets else 'check'}") if targets else None

    def test_programs(self, source: Source) -> list[str]:
        """`xmltest.cpp` is one, and `shortest.cpp` has no `main`."""
        named = (name for name in source.files if re.search(r"tests?\.c(c|pp|xx)?$", name))
        return [name for name in named if re.search(rb"\bmain\s*\(", source.read(name) or b"")]

    def cache_variables(self, tree: Path, cache: Path, tracked: TrackedLike) -> dict[str, str]:
        if not ((tree / "CMakeLists.txt").is_file() and shutil.which("ccache")):
            return {}
        launchers = {f"CMAKE_{name}_COMPILER_LAUNCHER": "ccache" for name in ("C", "CXX")}
        # The direct mode misses a new header that hides an old one.
        return launchers | {"CCACHE_DIR": str(cache / "ccache"), "CCACHE_NODIRECT": "1"}

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        if (folder / HURRY).exists():
            stand_in("ctest", 'set -- --stop-on-failure "$@"', folder, variables)

    def line_meter(self) -> "LineMeter":
        from automaton.languages.coverage.c import Gcov

        return Gcov()

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.c import CTools

        return CTools()

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        """For a CTest that was not asked for JUnit XML, as under `make test`."""
        found = _CTEST_LINE.findall(output)
        return [Case(f"{name}::{name}", _ENDED.get(word, "failed")) for name, word in found]
