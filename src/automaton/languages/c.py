"""C and C++, and whatever else make builds."""

import re

from automaton.languages.protocol import Grammar, Language, Source

_HOOKS = "exit _exit _Exit quick_exit atexit NDEBUG #undef SetUp GTEST_SKIP"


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
        "Makefile makefile GNUmakefile *.mk CMakeLists.txt meson.build .gdbinit .lldbinit"
    )
    builds = "Makefile makefile GNUmakefile *.mk CMakeLists.txt meson.build"
    manifests = "Makefile"
    variables = "LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR"
    imports = r"""^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)"""

    def test_command(self, source: Source) -> tuple[int, str] | None:
        makefiles = (n for n in ("GNUmakefile", "makefile", "Makefile") if n in source.files)
        rules = next(map(source.read, makefiles), None) or b""
        targets = re.findall(rb"^(test|check)\s*:(?!=)", rules, re.MULTILINE)
        return (5, f"make {'test' if b'test' in targets else 'check'}") if targets else None
