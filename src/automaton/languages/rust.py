"""Rust."""

import re
from itertools import pairwise

from automaton.languages.protocol import (
    Case,
    Frame,
    Language,
    Source,
    Trace,
    line_number,
    named_cases,
)

_RUST_START = re.compile(
    r"thread '.*?'(?: \(\d+\))? panicked at "
    r"(?:'(?P<message>.*)', )?(?P<file>\S+?):(?P<line>\d+):\d+"
)
_RUST_PLACE = re.compile(r"\sat (?P<file>\S+\.rs):(?P<line>\d+)")


class Rust(Language):
    name = "Rust"
    suffixes = ".rs"
    configuration = "Cargo.toml Cargo.lock build.rs .cargo/ rust-toolchain* clippy.toml"
    manifests = packages = "Cargo.toml"
    variables = "RUSTUP_TOOLCHAIN"
    homes = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo"}
    to_the_end = {r"\bcargo test\b": "--no-fail-fast"}
    imports = r"^[ \t]*(?:pub[ \t]+)?(?:use|extern crate)[ \t]+(\w+(?:::[a-z_]\w*)?)"
    trace_start = _RUST_START.pattern
    libraries = r"^/rustc/|\.cargo/registry"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        return (2, "cargo test --offline") if "Cargo.toml" in source.files else None

    def read_tests(self, output: str, has_report: bool) -> list[Case]:
        return named_cases(
            r"(?m)^test (?P<name>\S+).* \.\.\. (?P<word>ok|FAILED|ignored)\b", output
        )

    def read_trace(self, lines: list[str]) -> Trace | None:
        for start, line in enumerate(lines):
            if head := _RUST_START.search(line):
                rest = lines[start + 1 :]
                frames = [Frame(head["file"], line_number(head["line"]))]
                for call, below in pairwise(rest):
                    if place := _RUST_PLACE.search(below):
                        name = call.partition(": ")[2].strip()
                        frames.append(Frame(place["file"], line_number(place["line"]), name))
                return Trace(head["message"] or "".join(rest[:1]), "panic", "Rust", tuple(frames))
        return None
