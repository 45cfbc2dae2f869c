"""Go."""

import re
from itertools import pairwise
from typing import TYPE_CHECKING

from automaton.languages.protocol import (
    Case,
    Frame,
    Grammar,
    Language,
    Source,
    Trace,
    line_number,
    named_cases,
)

if TYPE_CHECKING:
    from automaton.languages.tools.protocol import Toolbox

_GO_START = re.compile(r"\b(?P<type>panic|fatal error)(?: serving \S+)?: (?P<message>.*)")
_GO_PLACE = re.compile(r"\s(?P<file>\S+\.go):(?P<line>\d+)(?: \+0x.*)?$")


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
    # With an empty HOME, Go builds its whole standard library for every run.
    build_cache = ".cache/go-build"

    def test_command(self, source: Source) -> tuple[int, str] | None:
        return (3, "go test ./...") if "go.mod" in source.files else None

    def read_tests(self, output: str, has_report: bool) -> list[Case]:
        tests = named_cases(r"(?m)^\s*--- (?P<word>PASS|FAIL|SKIP): (?P<name>\S+)", output)
        return tests + named_cases(r"(?m)^(?P<word>ok|FAIL) *\t(?P<name>\S+)\t", output)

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
