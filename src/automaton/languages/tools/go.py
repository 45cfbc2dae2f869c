"""Go's tools."""

import json
import re
import shutil
from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from automaton.errors import CommandFailed
from automaton.languages.protocol import Source
from automaton.languages.tools.protocol import (
    Call,
    Edit,
    Finding,
    Formatter,
    Linter,
    Site,
    Toolbox,
    as_arguments,
    stated,
)
from automaton.system import process

_SAFE_IN_GOLANGCI = re.compile(
    r"\w+:(S|QF)1\d+|whitespace|usestdlibvars|intrange|copyloopvar|govet:(assign|composites)"
)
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
    safe = re.compile("assign|composites|unreachable")
    """The fixes of the other analysers change what the code does."""

    def probe(self, site: Site) -> None:
        site.run("go", "version")

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        result = site.run(*self.name.split(), "-json", *call.options, "./...")
        # One object for each package, on stderr before Go 1.26.
        reports = re.findall(r"(?ms)^\{\n.*?^\}", f"{result.out}\n{result.err}")
        found = []
        for analysers in (each for report in reports for each in json.loads(report).values()):
            for rule, said in analysers.items():
                if not isinstance(said, list):
                    raise CommandFailed(f"{self.name} could not run {rule}: {said}")
                found += [
                    _finding(site, rule, each, bool(self.safe.fullmatch(rule))) for each in said
                ]
        return list(dict.fromkeys(found))


def _finding(site: Site, rule: str, said: dict[str, Any], is_safe: bool) -> Finding:
    position = _POSITION.fullmatch(said["posn"])
    assert position
    path, line, column = position.groups("0")
    fixes = said.get("suggested_fixes", []) if is_safe else []
    edits = (Edit(e["start"], e["end"], e["new"]) for fix in fixes[:1] for e in fix["edits"])
    return Finding(site.relative(path), int(line), int(column), rule, said["message"], tuple(edits))


class Fix(Vet):
    """The modernisers of Go 1.26. With `-json` it only reports."""

    name = "go fix"
    settings = ""
    safe = re.compile("(?!omitzero).*")


class Golangci(Linter):
    name = "golangci-lint run"
    suffixes = ".go"
    hooks = "golangci-lint golangci-lint-full"
    settings = ".golangci.*"
    valued = "--config -c --build-tags --enable -E --disable -D"
    is_whole = True

    def probe(self, site: Site) -> None:
        is_old = _is_version_1(site.run("golangci-lint", "--version").out)
        if misfit := _misfit(is_old, Source(site.root, site.files, site.read)):
            raise CommandFailed(misfit)

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        is_old = _is_version_1(site.run("golangci-lint", "--version").out)
        form = "--out-format=json" if is_old else "--output.json.path=stdout --path-mode=abs"
        every = "--max-issues-per-linter=0 --max-same-issues=0 --uniq-by-line=false --fix=false"
        options = f"{form} {every} --issues-exit-code=0 --allow-parallel-runners".split()
        result = site.run("golangci-lint", "run", *options, *call.options, "./...")
        if not (report := re.search(r'\{"Issues":.*', result.out)):
            raise CommandFailed(f"golangci-lint {result.explain()}")
        return [_issue(site, each) for each in json.loads(report[0])["Issues"] or ()]


def _is_version_1(said: str) -> bool:
    return bool(re.search(r"version v?1\.", said))


def _misfit(is_old: bool, source: Source) -> str | None:
    """Why the installed golangci-lint would refuse the project's settings."""
    are_new = bool(stated(r""".golangci.*:^[\s{]*["']?version["']?\s*[:=]\s*["']?2""", source))
    if is_old and are_new:
        return "Its settings are for version 2, and version 1 is installed. Install version 2."
    if not is_old and not are_new and stated(Golangci.settings, source):
        return (
            "Its settings are for version 1, and a later one is installed. "
            "Install version 1, or commit what `golangci-lint migrate` writes."
        )
    return None


def _is_usable(source: Source) -> bool:
    if not (program := shutil.which("golangci-lint")):
        return False
    said = process.run([program, "--version"], timeout=30)
    return said.ok and not _misfit(_is_version_1(said.out), source)


def _issue(site: Site, said: dict[str, Any]) -> Finding:
    rule, at = said["FromLinter"], said["Pos"]
    if rule == "typecheck":
        raise CommandFailed(f"golangci-lint could not build the code: {said['Text']}")
    rule += "".join(f":{code}" for code in re.findall(r"^(\w+): ", said["Text"]))
    fixes = (said.get("SuggestedFixes") or ())[:1] if _SAFE_IN_GOLANGCI.fullmatch(rule) else ()
    edits = tuple(
        Edit(edit["Pos"], edit["End"], b64decode(edit["NewText"] or "").decode())
        for fix in fixes
        for edit in fix["TextEdits"]
    )
    return Finding(
        site.relative(at["Filename"]), at["Line"], at["Column"], rule, said["Text"], edits
    )


class GoTools(Toolbox):
    tools = (Gofmt(), Vet(), Golangci(), Fix())
    taste = Fix.name
    version = r"go.mod:^go\s+(\d+\.\d+)"

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        """golangci-lint runs `go vet` too, unless the project has turned that off."""
        own = [each for each in used if each.startswith(Golangci.name)]
        vet = [each for each in used if each.startswith(Vet.name)]
        return own if own and _is_usable(source) else vet
