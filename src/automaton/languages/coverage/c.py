"""gcov's counts, for what GCC builds."""

import os
from pathlib import Path

import msgspec
from msgspec import Struct

from automaton.errors import CommandFailed
from automaton.languages.coverage.protocol import Lines, note
from automaton.languages.stand_ins import stand_in
from automaton.languages.tools.protocol import Site
from automaton.system.files import read_untrusted

# Without the optimiser no line is merged into another. `cc --version` and the like are left alone.
_COUNTING = """case " $* " in *" -c "* | *" -o"*)
    set -- "$@" --coverage -O0 -U_FORTIFY_SOURCE -Wno-error
esac"""
_REPORT = "find . -name '*.gcno' ! -path '*/CompilerId*' -exec gcov --json-format --stdout {} +"


class _Line(Struct):
    line_number: int
    count: int


class _File(Struct):
    file: str
    lines: list[_Line]


class _Unit(Struct):
    current_working_directory: str = ""
    files: list[_File] = []


class Gcov:
    def listen(self, folder: Path, variables: dict[str, str]) -> None:
        for compiler in ("cc", "c++", "gcc", "g++"):
            stand_in(compiler, _COUNTING, folder, variables)
        variables["CCACHE_DISABLE"] = "1"

    def lines(self, site: Site, folder: Path) -> Lines:
        if "Free Software Foundation" not in site.run("sh", "-c", "gcov --version || :").out:
            raise CommandFailed("that needs GCC and its gcov")
        # The report on a large project is more than a command may print.
        site.run("sh", "-c", f'{_REPORT} > "$0/report" || :', str(folder))
        content = read_untrusted(folder.parent, f"{folder.name}/report", 2**29) or b""
        try:
            units = msgspec.json.Decoder(_Unit).decode_lines(content)
        except ValueError:
            raise CommandFailed("that needs gcov 9 or newer") from None
        lines: Lines = {}
        for unit in units:
            for each in unit.files:
                name = os.path.normpath(Path(unit.current_working_directory, each.file))
                path = site.relative(name)
                for line in each.lines if path in site.files else ():
                    note(lines, path, line.line_number, line.count > 0)
        return lines
