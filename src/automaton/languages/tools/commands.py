"""A tool as a project calls it, such as `mypy --strict src`."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from automaton.languages import LANGUAGES
from automaton.languages.tools.pre_commit import pre_commit
from automaton.languages.tools.protocol import (
    Call,
    Checker,
    Finding,
    Formatter,
    Linter,
    Site,
    Tool,
    Toolbox,
)


class Command(NamedTuple):
    """Its paths are from the project's root, and those of its tool from the loop's directory."""

    tool: Tool
    call: Call = Call()

    def __str__(self) -> str:
        words = [*self.call.options, *self.call.places]
        return " ".join([self.tool.name, *map(shlex.quote, words)])

    def among(self, site: Site, paths: Iterable[str]) -> list[str]:
        """Those that the project would give to the tool."""
        from pathspec import GitIgnoreSpec

        config, suffixes = pre_commit(site.read), tuple(self.tool.suffixes.split())
        hooks = [hook for hook in config.hooks if hook.id in self.tool.hooks.split()]
        patterns = (each for place in self.call.places or ["."] for each in _patterns(place))
        places = GitIgnoreSpec.from_lines(patterns)
        return [
            path
            for path in paths
            if path.endswith(suffixes) and path.startswith(site.folder)
            if places.match_file(path.removeprefix(site.folder)) and not config.excludes(path)
            if not hooks or any(hook.covers(path) for hook in hooks)
        ]

    def findings(self, site: Site, paths: Sequence[str] = (".",)) -> list[Finding]:
        assert isinstance(self.tool, Checker)
        said = self.tool.findings(site.inner, self.call, _within(site, paths))
        found = [each._replace(path=site.folder + each.path) for each in said]
        wanted = set(self.among(site, {each.path for each in found if each.path in site.files}))
        return [finding for finding in found if finding.path in wanted]

    def fix(self, site: Site, findings: Sequence[Finding]) -> None:
        assert isinstance(self.tool, Linter)
        own = [each._replace(path=each.path.removeprefix(site.folder)) for each in findings]
        self.tool.fix(site.inner, self.call, own)

    def format(self, site: Site, paths: Sequence[str]) -> None:
        assert isinstance(self.tool, Formatter)
        self.tool.format(site.inner, self.call, _within(site, paths))


def _within(site: Site, paths: Sequence[str]) -> list[str]:
    return [path.removeprefix(site.folder) for path in paths]


def _patterns(place: str) -> Iterator[str]:
    if choice := re.fullmatch(r"(.*?)\{([^{}]*)\}(.*)", place):
        for word in choice[2].split(","):
            yield from _patterns(choice[1] + word + choice[3])
    else:
        yield "*" if place in (".", "./") else f"/{place.removeprefix('./')}"


@cache
def toolboxes() -> dict[str, Toolbox]:
    """By the language's name."""
    return {each.name: toolbox for each in LANGUAGES if (toolbox := each.toolbox())}


def all_tools() -> list[Tool]:
    return [tool for toolbox in toolboxes().values() for tool in toolbox.tools]


def parse_command(text: str) -> Command:
    """Raises `ValueError` unless it starts with the name of a tool."""
    words = shlex.split(text)
    for tool in all_tools():
        if words[: len(name := tool.name.split())] == name:
            return Command(tool, call_of(tool, words[len(name) :]))
    raise ValueError(f"it starts with none of {', '.join(tool.name for tool in all_tools())}")


def call_of(tool: Tool, words: Sequence[str]) -> Call:
    """Options such as `--fix` and `--check` are left out: Automaton says how the tool runs."""
    is_switch, is_valued = (
        re.compile("|".join(each.split()) or "(?!)").fullmatch
        for each in (tool.switches, tool.valued)
    )
    options: list[str] = []
    places: list[str] = []
    rest = iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if is_valued(name):
            value = value if equals else next(rest, "")
            options += [f"{name}={value}"] if name.startswith("--") else [name, value]
        elif is_switch(word):
            options.append(word)
        elif not word.startswith("-") and word != "./...":
            places.append(word)
    return Call(options, places)
