"""Go."""

import posixpath
import re
import shlex
import shutil
from collections.abc import Container
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from automaton.languages.protocol import (
    PROBES,
    Benchmark,
    Case,
    Frame,
    Grammar,
    Language,
    Source,
    Trace,
    TrackedLike,
    line_number,
    named_cases,
    status_of_word,
)
from automaton.languages.stand_ins import stand_in

if TYPE_CHECKING:
    from automaton.languages.coverage.protocol import LineMeter
    from automaton.languages.tools.protocol import Toolbox

_GO_START = re.compile(r"\b(?P<type>panic|fatal error)(?: serving \S+)?: (?P<message>.*)")
_GO_PLACE = re.compile(r"\s(?P<file>\S+\.go):(?P<line>\d+)(?: \+0x.*)?$")
_AS_EVENTS = """case $1 in test)
    exec "$AUTOMATON_PYTHON" -I -S "$own/../go-test.py" "$own/.." "$@"
esac"""


class Go(Language):
    name = "Go"
    suffixes = ".go"
    tests = "testdata/ *_test.go"
    is_compiled = True
    grammars = {".go": Grammar("tree_sitter_go", "go", "TestMain init Exit Skip Skipf SkipNow")}
    configuration = "go.mod go.work .golangci.*"
    builds = "go.mod go.work"
    manifests = "go.mod go.sum"
    variables = "GOROOT GOFLAGS"
    online_variables = "GOPROXY"
    homes = {"GOMODCACHE": "go/pkg/mod"}
    to_the_end = {r"\bgo test\b": "-v"}
    imports = r"""^(?:import[ \t]+|\t)(?:(?!return\b)[\w.]+[ \t]+)?"([\w./-]+)"[ \t]*$"""
    trace_start = _GO_START.pattern
    libraries = r"/(go[^/]*|libexec)/src/(runtime|net|reflect|sync|testing)/|/pkg/mod/"
    builders = r"go build"
    # With an empty HOME, Go builds its whole standard library for every run.
    build_cache = ".cache/go-build"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        # In a workspace, `./...` does not reach into the modules.
        used = re.findall(r"(?m)^\s*(?:use\s+)?(\.(?:/[\w./-]*)?)\s*(?://.*)?$", _workspace(source))
        folders = [each.rstrip("/") for each in used] or ["."] * ("go.mod" in source.files)
        return (3, " ".join(["go test", *(f"{each}/..." for each in folders)])) if folders else None

    def benchmark(self, source: Source) -> Benchmark | None:
        modules = {
            posixpath.dirname(name) + "/" for name in source.files if name.endswith("/go.mod")
        }
        apart = ("vendor/", *(() if "go.work" in source.files else modules))
        tests = (n for n in source.files if n.endswith("_test.go") and not n.startswith(apart))
        timed = (name for name in tests if b"\nfunc Benchmark" in (source.read(name) or b""))
        if not (packages := shlex.join(sorted({f"./{posixpath.dirname(n)}" for n in timed}))):
            return None
        command = "go test -run '^$' -bench . -benchtime 100ms"
        files = '-o "$TMPDIR/test" -cpuprofile "$TMPDIR/cpu"'
        top = 'go tool pprof -top -nodecount 25 "$TMPDIR/test" "$TMPDIR/cpu"'
        return Benchmark(
            {"command": f"{command} {packages}", "benchmark": "*"},
            f'for each in {packages}; do {command} {files} "$each" >&2 && {top}; done',
        )

    def cache_variables(self, tree: Path, cache: Path, tracked: TrackedLike) -> dict[str, str]:
        is_go = (tree / "go.mod").is_file() or (tree / "go.work").is_file()
        # Go's cache misses a change to C that a package includes from another folder.
        is_safe = is_go and not tracked(["*.h", "*.hpp", "*.c"])
        return {"GOCACHE": str(cache / "go")} if is_safe else {}

    def watch_tests(self, folder: Path, variables: dict[str, str], wants_report: bool) -> None:
        shutil.copy(PROBES / "go_test.py", folder / "go-test.py")
        stand_in("go", _AS_EVENTS, folder, variables)

    def read_report(self, runner: str, content: bytes, root: str) -> list[Case]:
        return _in_events(content.decode(errors="replace")) if runner == "go" else []

    def read_tests(self, output: str, named: Container[str]) -> list[Case]:
        if "go" in named:
            return []
        tests = named_cases(r"(?m)^\s*--- (?P<word>PASS|FAIL|SKIP): (?P<name>\S+)", output)
        packages = named_cases(r"(?m)^(?P<word>ok|FAIL) *\t(?P<name>\S+)\t", output)
        return _in_events(output) + tests + packages

    def line_meter(self) -> "LineMeter":
        from automaton.languages.coverage.go import GoCover

        return GoCover()

    def toolbox(self) -> "Toolbox":
        from automaton.languages.tools.go import GoTools

        return GoTools()

    def read_trace(self, lines: list[str]) -> Trace | None:
        """The first goroutine, which is the one that panicked."""
        start = next((i for i, line in enumerate(lines) if _GO_START.search(line)), None)
        if start is None or not (head := _GO_START.search(lines[start])):
            return None
        frames: list[Frame] = []
        for call, line in pairwise(lines[start:]):
            if frames and re.search(r"\bgoroutine \d+ \[", line):
                break
            if place := _GO_PLACE.search(line):
                name = re.sub(r"\([^()]*\)$| in goroutine \d+$", "", call).split()[-1:]
                frames.append(Frame(place["file"], line_number(place["line"]), "".join(name)))
        if not frames and "runtime error" not in head["message"]:
            return None
        return Trace(head["message"], head["type"], "Go", tuple(frames))


class _Event(Struct, rename="pascal"):
    action: str
    package: str
    test: str = ""


def _in_events(text: str) -> list[Case]:
    """Those of `go test -json`. A package that fails outside any test stands for itself."""
    cases, failing = [], set()
    for line in re.findall(r'(?m)^\{.*"Action":"(?:pass|fail|skip)".*', text):
        with suppress(ValueError, KeyError):
            event = msgspec.json.decode(line, type=_Event)
            status = status_of_word(event.action.upper())
            if event.test:
                cases.append(Case(f"{event.package}::{event.test}", status))
            elif status == "failed" and event.package not in failing:
                cases.append(Case(event.package, status))
            if status == "failed":
                failing.add(event.package)
    return cases


def _workspace(source: Source) -> str:
    return (source.read("go.work") or b"").decode(errors="replace")
