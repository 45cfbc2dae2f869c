"""What Automaton can know of a linter, a formatter or a type checker."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from automaton.errors import CommandFailed
from automaton.languages.protocol import Source
from automaton.system.files import read_untrusted
from automaton.system.process import Result

_NOT_FOUND = 127


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class Finding(NamedTuple):
    path: str
    line: int
    column: int
    rule: str
    message: str
    edits: tuple[Edit, ...] = ()
    """The tool's own safe fix, where it prints one."""

    def __str__(self) -> str:
        return (
            f"{self.path}:{self.line}:{self.column}: {self.rule} {' '.join(self.message.split())}"
        )


@dataclass(frozen=True)
class Site:
    """A checkout in which tools run."""

    start: Callable[[Sequence[str]], Result]
    tree: Path
    root: Path
    """The path at which commands see `tree`."""
    files: Collection[str]
    folder: str = ""
    """The loop's `directory`, in which `start` runs a command, as a prefix of paths."""

    @cached_property
    def inner(self) -> "Site":
        """As a tool sees it: from `folder`."""
        folder = self.folder
        files = {name.removeprefix(folder) for name in self.files if name.startswith(folder)}
        return Site(self.start, self.tree / folder, self.root / folder, files)

    def run(self, *argv: str, codes: Collection[int] = (0,)) -> Result:
        # Through the shell, a missing program is an exit code with any sandbox or none.
        result = self.start(["/bin/sh", "-c", '"$0" "$@"', *argv])
        if result.code == _NOT_FOUND:
            raise CommandFailed(f"{argv[0]} is not installed.")
        if result.timed_out or result.code not in codes:
            raise CommandFailed(f"{argv[0]} {result.explain()}")
        if result.truncated:
            raise CommandFailed(f"{argv[0]} printed too much to read.")
        return result

    def read(self, path: str) -> bytes | None:
        return read_untrusted(self.tree, path, 2**26)

    def relative(self, name: str) -> str:
        path = self.root / name
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


class Call(NamedTuple):
    """The words after a tool's name in one of the project's commands."""

    options: Sequence[str] = ()
    places: Sequence[str] = ()
    """The files, folders and patterns that it is for. With none, it is for all."""


class Tool:
    """Each text is a list of words, unless it is called an expression."""

    name: str
    """The words with which its command starts."""
    suffixes: str
    hooks: str = ""
    """Its ids in `.pre-commit-config.yaml`."""
    settings: str = ""
    """The files at the root that show that a project uses it, as `FILE` or `FILE:EXPRESSION`."""
    switches: str = ""
    """Expressions for the options that bear on its verdict, and take no value."""
    valued: str = ""
    """The same for those that take one."""
    looks_up: bool = True
    """Whether it finds its settings in the folders above the one in which it runs."""
    is_build: bool = False
    """If so, a script that runs it sets no standard."""

    def probe(self, site: Site) -> None:
        """Raises `CommandFailed` unless it is installed."""
        site.run(self.name.split()[0], "--version")


class Formatter(Tool):
    def format(self, site: Site, call: Call, paths: Sequence[str]) -> None:
        """Rewrite `paths`, but for those that the project excludes. Others may change too."""
        raise NotImplementedError


class Checker(Tool):
    is_whole: bool = False
    """Whether a change to one file can bring a finding in another, so that all are checked."""

    def findings(self, site: Site, call: Call, paths: Sequence[str]) -> list[Finding]:
        """Raises `CommandFailed` if it does not get to the end. `paths` may be `.` alone."""
        raise NotImplementedError


class Linter(Checker):
    """A checker that the `lint` template can count, and that can mend some of its findings."""

    has_fixes: bool = True

    def can_fix(self, finding: Finding) -> bool:
        return bool(finding.edits)

    def fix(self, site: Site, call: Call, findings: Sequence[Finding]) -> None:
        """Mend findings of one rule. Of two fixes that overlap, one is left for later."""
        for path in {finding.path for finding in findings}:
            edits: list[Edit] = []
            for finding in (each for each in findings if each.path == path):
                if not any(
                    a.start <= b.end and b.start <= a.end for a in finding.edits for b in edits
                ):
                    edits += finding.edits
            if content := site.read(path):
                (site.tree / path).write_bytes(self.edited(content, sorted(edits, reverse=True)))

    def edited(self, content: bytes, last_first: Sequence[Edit]) -> bytes:
        for start, end, text in last_first:
            content = content[:start] + text.encode() + content[end:]
        return content


class Toolbox:
    """The tools of one language."""

    tools: Sequence[Tool]
    version: str
    """Where the oldest supported version stands: `FILE:EXPRESSION`, whose group it is."""
    taste: str = ""
    """The command whose findings `style` counts."""

    def oldest(self, source: Source) -> str | None:
        return next((found[1] for found in stated(self.version, source)), None)

    def version_checker(self, version: str) -> Checker | None:
        """What finds code that is too new, where the language's own tools do not."""
        return None

    def linters(self, source: Source, used: Sequence[str], is_main: bool) -> list[str]:
        """The commands whose findings `lint` counts, the most wanted first.

        `used` are the project's own commands, and `is_main` says that most source is in this
        language.
        """
        names = tuple(tool.name for tool in self.tools if isinstance(tool, Linter))
        return [command for command in used if command.startswith(names)][:1]


def stated(settings: str, source: Source) -> list[re.Match[str]]:
    """The matches of `FILE` and `FILE:EXPRESSION` words. `FILE` may end in `*`."""
    matches: list[re.Match[str]] = []
    for pattern, _, expression in (word.partition(":") for word in settings.split()):
        names = [pattern] if pattern in source.files else []
        if pattern.endswith("*"):
            names = sorted(name for name in source.files if name.startswith(pattern[:-1]))
        texts = ((source.read(name) or b"").decode(errors="replace") for name in names)
        matches += filter(None, (re.search(expression, text, re.MULTILINE) for text in texts))
    return matches


def as_arguments(paths: Sequence[str]) -> list[str]:
    """So that no file's name is taken for an option."""
    return [f"./{path}" if path.startswith("-") else path for path in paths]


def json_of(name: str, result: Result) -> Any:
    try:
        return json.loads(result.stdout)
    except ValueError:
        raise CommandFailed(f"{name} {result.explain()}") from None


def findings_in(name: str, pattern: str, site: Site, result: Result) -> list[Finding]:
    """For a tool that prints a line for each, and fails only if there is one."""
    found = [
        Finding(
            site.relative(line["path"]),
            int(line["line"]),
            int(line["column"] or 0),
            line["rule"] or name,
            line["message"],
        )
        for line in re.finditer(pattern, result.out.replace("\r\n", "\n"), re.MULTILINE)
    ]
    if not found and not result.ok:
        raise CommandFailed(f"{name} {result.explain()}")
    return found
