"""Go's tools."""

import json
import re
from collections.abc import Sequence
from typing import Any

from automaton.errors import CommandFailed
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

# The fixes of the other analysers change what the code does.
_SAFE = ("assign", "composites", "unreachable")
_POSITION = re.compile(r"(.*?)(?::(\d+))?(?::(\d+))?")


class Gofmt(Formatter):
    name = "gofmt"
    suffixes = ".go"
    settings = "go.mod"
    switches = "-s"

    def probe(self, site: Site) -> None:
        site.run("gofmt")

    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        site.run("gofmt", *call.options, "-w", *as_arguments(paths))


class Vet(Linter):
    name = "go vet"
    suffixes = ".go"
    settings = "go.mod"
    switches = r"-\w+=false"
    valued = "-tags"
    is_whole = True

    def probe(self, site: Site) -> None:
        site.run("go", "version")

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        result = site.run("go", "vet", "-json", *call.options, "./...")
        # One object for each package, on stderr before Go 1.26.
        reports = re.findall(r"(?ms)^\{\n.*?^\}", f"{result.out}\n{result.err}")
        found = []
        for analysers in (each for report in reports for each in json.loads(report).values()):
            for rule, said in analysers.items():
                if not isinstance(said, list):
                    raise CommandFailed(f"go vet could not run {rule}: {said}")
                found += [_finding(site, rule, each) for each in said]
        return list(dict.fromkeys(found))


def _finding(site: Site, rule: str, said: dict[str, Any]) -> Finding:
    position = _POSITION.fullmatch(said["posn"])
    assert position
    path, line, column = position.groups("0")
    fixes = said.get("suggested_fixes", []) if rule in _SAFE else []
    edits = (Edit(e["start"], e["end"], e["new"]) for fix in fixes[:1] for e in fix["edits"])
    return Finding(site.relative(path), int(line), int(column), rule, said["message"], tuple(edits))


class GoTools(Toolbox):
    tools = (Gofmt(), Vet())
    version = r"go.mod:^go\s+(\d+\.\d+)"
