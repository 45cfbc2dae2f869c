"""C and C++, and whatever else make builds."""

import re

from automaton.languages.protocol import Language, Source


class C(Language):
    name = "C"
    suffixes = ".c .cc .cpp .h .hpp"
    configuration = (
        "Makefile makefile GNUmakefile *.mk CMakeLists.txt meson.build .gdbinit .lldbinit"
    )
    manifests = "Makefile"
    variables = "LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR"
    imports = r"""^[ \t]*#[ \t]*include[ \t]*[<"]([^>"\n]+)"""

    def test_command(self, source: Source) -> tuple[int, str] | None:
        makefiles = (n for n in ("GNUmakefile", "makefile", "Makefile") if n in source.files)
        rules = next(map(source.read, makefiles), None) or b""
        targets = re.findall(rb"^(test|check)\s*:(?!=)", rules, re.MULTILINE)
        return (5, f"make {'test' if b'test' in targets else 'check'}") if targets else None
