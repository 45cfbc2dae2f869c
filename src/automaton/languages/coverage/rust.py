"""rustc's source-based coverage, read with the LLVM tools of the same release."""

import re
import shlex
from pathlib import Path

from automaton.errors import CommandFailed
from automaton.languages.coverage.protocol import Lines, note
from automaton.languages.tools.protocol import Site

# Only the workspace's own crates are built again. The wrapper notes where their programs go.
_WRAPPER = """#!/bin/sh
previous=
for word; do
    case $previous:$word in
    --out-dir:*) folder=$word ;;
    --crate-name:*) name=$word ;;
    -C:extra-filename=*) extra=${word#*=} ;;
    esac
    previous=$word
done
printf '%s\\n' "$folder/$name$extra" "$folder/lib$name$extra.rlib" >> "$(dirname "$0")/built"
exec "$@" -C instrument-coverage
"""
_TOOLS = 'PATH="$(rustc --print target-libdir)/../bin:$PATH"; '
_EXPORT = """folder=$0
while IFS= read -r file; do
    if [ -f "$file" ]; then set -- "$@" -object "$file"; fi
done < "$folder/built"
llvm-profdata merge -o "$folder/merged" "$folder"/*.profraw &&
    llvm-cov export -format=lcov -skip-functions -skip-branches -instr-profile "$folder/merged" \\
        -ignore-filename-regex '^/rustc/|/registry/' "$@"
"""


class RustCover:
    def listen(self, folder: Path, variables: dict[str, str]) -> None:
        (wrapper := folder / "rustc-wrapper").write_text(_WRAPPER, newline="\n")
        wrapper.chmod(0o755)
        variables["RUSTC_WORKSPACE_WRAPPER"] = str(wrapper)
        variables["LLVM_PROFILE_FILE"] = str(folder / "%4m.profraw")
        # A doctest is built apart, and has to be linked with what writes the counts.
        flags = variables.get("RUSTDOCFLAGS", "")
        variables["RUSTDOCFLAGS"] = f"{flags} {shlex.quote('-Cinstrument-coverage')}".strip()

    def lines(self, site: Site, folder: Path) -> Lines:
        said = site.run("sh", "-c", f"{_TOOLS}rustc -vV; llvm-cov --version", codes=range(127)).out
        if len(majors := re.findall(r"LLVM version:? (\d+)", said)) < 2 or len({*majors}) > 1:
            raise CommandFailed("that needs `rustup component add llvm-tools`")
        lines: Lines = {}
        for record in site.run("sh", "-c", _TOOLS + _EXPORT, str(folder)).out.split("\nSF:"):
            path = site.relative(record.removeprefix("SF:").partition("\n")[0])
            for line, count in re.findall(r"(?m)^DA:(\d{1,7}),(\d+)", record):
                note(lines, path, int(line), count != "0")
        return lines
