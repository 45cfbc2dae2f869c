"""Rust."""

import posixpath
import re
import shlex
from collections.abc import Container
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from automaton.languages.protocol import (
    Benchmark,
    Case,
    Frame,
    Grammar,
    InlineTest,
    Language,
    ReadExamples,
    Source,
    Trace,
    line_number,
    named_cases,
)
from automaton.languages.stand_ins import stand_in

if TYPE_CHECKING:
    from automaton.languages.coverage.protocol import LineMeter
    from automaton.languages.tools.protocol import Toolbox

_GRAMMAR = Grammar("tree_sitter_rust", "rust", "exit set_hook")
_RUST_START = re.compile(
    r"thread '.*?'(?: \(\d+\))? panicked at "
    r"(?:'(?P<message>.*)', )?(?P<file>\S+?):(?P<line>\d+):\d+"
)
_RUST_PLACE = re.compile(r"\sat (?P<file>\S+\.rs):(?P<line>\d+)")
# Stable Rust has no other report. A doctest is named without its line, which any edit moves.
_TEST_LINE = r"(?m)^test (?P<name>\S+(?: - \S+(?= \(line))?).* \.\.\. (?P<word>ok|FAILED|ignored)\b"
_BY_NAME = """case " $* " in *" run "*) ;; *" test "*)
    for word; do
        shift
        case $word in
        -q | --quiet | --format=terse) ;;
        --no-fail-fast) [ -e "$own/../hurry" ] || set -- "$@" "$word" ;;
        *) set -- "$@" "$word" ;;
        esac
    done
esac"""

_BENCH = re.compile(r"benches/[^/]+(/main)?\.rs")
# Both print a line for each benchmark. Rust's own harness is for the nightly compiler, unless told.
_HARNESSES = {
    b"criterion_main!": (
        "",
        " -- --output-format bencher --noplot --nresamples 1001"
        " --warm-up-time {} --measurement-time {}",
    ),
    b"#[bench]": ("RUSTC_BOOTSTRAP=1 ", ""),
}
# Before 0.4 it takes only whole seconds.
_OLD_CRITERION = re.compile(
    rb"""(?m)^(criterion\s*=|\[.*\.criterion\]\s*version\s*=|name = "criterion"\s*version =)"""
    rb""".*?["'][=^~]?0\.3\b"""
)


class Rust(Language):
    name = "Rust"
    suffixes = ".rs"
    tests = "tests.rs test.rs test_*.rs *_test.rs *_tests.rs"
    benchmarks = "bench.rs benches.rs *_bench.rs"
    is_compiled = True
    grammars = {".rs": _GRAMMAR}
    configuration = "Cargo.toml Cargo.lock build.rs .cargo/ rust-toolchain* clippy.toml"
    builds = "Cargo.toml Cargo.lock build.rs"
    manifests = packages = "Cargo.toml"
    variables = "RUSTUP_TOOLCHAIN"
    homes = {"RUSTUP_HOME": ".rustup", "CARGO_HOME": ".cargo"}
    built = " ".join(
        f"target/{profile}/{part}"
        for profile in ("debug", "release")
        for part in ("deps", "build", ".fingerprint", "incremental")
    )
    builders = r"cargo (?:build|bench(?=[^&]*--no-run))"
    to_the_end = {r"\bcargo test\b": "--no-fail-fast"}
    tells = (r"\bcfg!\(test\)", r"\bcfg\(not\(test\)\)", r"\bmacro_rules! assert(?:_eq|_ne)?\b")
    imports = r"^[ \t]*(?:pub[ \t]+)?(?:use|extern crate)[ \t]+(\w+(?:::[a-z_]\w*)?)"
    trace_start = _RUST_START.pattern
    libraries = r"^/rustc/|\.cargo/registry"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        return (2, "cargo test --offline") if "Cargo.toml" in source.files else None

    def benchmark(self, source: Source) -> Benchmark | None:
        names = sorted(filter(_BENCH.fullmatch, source.files))
        if "Cargo.toml" not in source.files or not names:
            return None
        texts = {name: source.read(name) or b"" for name in names}
        manifests = (source.read(name) or b"" for name in ("Cargo.toml", "Cargo.lock"))
        seconds = (1, 1) if any(map(_OLD_CRITERION.search, manifests)) else (0.1, 0.3)
        for mark, (prefix, options) in _HARNESSES.items():
            if found := [name for name, text in texts.items() if mark in text]:
                targets = (f"--bench={_bench_target(name, source)}" for name in found)
                bench = f"{prefix}cargo bench --offline {shlex.join(targets)}"
                command = f"{bench} --no-run && {bench}{options.format(*seconds)}"
                return Benchmark({"command": command, "benchmark": "*"})
        return None

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        stand_in("cargo", _BY_NAME, folder, variables)

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        return named_cases(_TEST_LINE, output)

    def may_hold_tests(self, content: bytes) -> bool:
        return True

    def inline_tests(self, grammar: Grammar, content: bytes) -> list[InlineTest]:
        from automaton.languages.syntax.rust_tests import tests_in

        return list(tests_in(grammar, content))

    def doctests_of(self, document: str, commands: str, source: Source) -> ReadExamples | None:
        from automaton.languages.syntax.rust_tests import examples_in, included

        for root in (path for path in source.files if posixpath.basename(path) == "lib.rs"):
            names = included(_GRAMMAR, source.read(root) or b"")
            if document in (posixpath.normpath(f"{root}/../{name}") for name in names):
                return examples_in
        return None

    def line_meter(self) -> "LineMeter":
        from automaton.languages.coverage.rust import RustCover

        return RustCover()

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.rust import RustTools

        return RustTools()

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


def _bench_target(path: str, source: Source) -> str:
    import tomllib

    with suppress(ValueError, LookupError, TypeError):
        for target in tomllib.loads((source.read("Cargo.toml") or b"").decode())["bench"]:
            if target.get("path") == path:
                return str(target["name"])
    return path.split("/")[1].removesuffix(".rs")
