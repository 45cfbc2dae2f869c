"""Which tools a project uses, from its hooks, its scripts and its settings."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from automaton.languages.protocol import Source
from automaton.languages.tools.commands import Command, call_of, parse_command, toolboxes
from automaton.languages.tools.pre_commit import pre_commit
from automaton.languages.tools.protocol import Call, Formatter, Tool, stated

_SCRIPTS = re.compile(
    r"(GNUm|M|m)akefile|[Jj]ustfile|tox\.ini|noxfile\.py|\.gitlab-ci\.yml|\.github/workflows/[^/]+"
    r"|(scripts?|\.?ci|tools)/[^/]*(lint|check|format|fmt|test|run)[^/.]*(\.sh)?"
)
_BEFORE = re.compile(
    r"""[\s@-]*((run:|commands\s*=|\w+=\S*|(uv|poetry|pdm|pipenv|hatch)\ run|uvx|npx|bunx|yarn
    |pnpm(\ exec)?|--[a-z-]+|\S*python[\d.]*\ -m|\$\(PYTHON\)\ -m)\s+)*(\S*bin/|\$\{\w+\})?""",
    re.VERBOSE,
)
_GUIDES = re.compile(r"(?i)((\.github|docs)/)?(AGENTS|CONTRIBUTING)(\.(md|rst|txt))?")
_TASKS = re.compile(r"tool\.((poe|taskipy|pixi)\.tasks|(pdm|hatch\.envs\.[^.]+)\.scripts)\.")
_MOST_SCRIPTS = 40


def used_tools(source: Source, whole: Source) -> list[str]:
    """Their commands. A language gets one formatter: one that is run, before one that is set up.

    `source` is the loop's directory, which also gets those of the `whole` project that work there.
    """
    lines = list(_command_lines(source))
    above = [] if source.project == whole.project else used_tools(whole, whole)
    inherited = [tool for tool, _ in map(parse_command, above) if tool.looks_up]
    commands = []
    for toolbox in toolboxes().values():
        tools = [
            tool
            for tool in toolbox.tools
            if not tool.is_build
            if any(name.endswith(tuple(tool.suffixes.split())) for name in source.files)
        ]
        run = [Command(tool, call) for tool in tools if (call := _call(tool, source, lines))]
        idle = [tool for tool in tools if tool not in (command.tool for command in run)]
        found = [*run, *(Command(tool) for tool in idle if stated(tool.settings, source))]
        found += [
            Command(tool) for tool in idle if tool in inherited and Command(tool) not in found
        ]
        formatters = [command for command in found if isinstance(command.tool, Formatter)]
        commands += [str(command) for command in found if command not in formatters[1:]]
    return commands


def oldest_versions(source: Source) -> dict[str, str]:
    return {name: found for name, box in toolboxes().items() if (found := box.oldest(source))}


def guides(source: Source) -> list[str]:
    return sorted(filter(_GUIDES.fullmatch, source.files))


def _call(tool: Tool, source: Source, lines: list[list[str]]) -> Call | None:
    """The most particular of the ways in which the project runs it."""
    name = tool.name.split()
    calls = [call_of(tool, words[len(name) :]) for words in lines if words[: len(name)] == name]
    # Any other word is a variable, or the value of an option that is of no interest.
    calls = [Call(c.options, [p for p in c.places if _is_place(p, source)]) for c in calls]
    return max(calls, key=lambda call: (len(call.options), len(call.places)), default=None)


def _is_place(word: str, source: Source) -> bool:
    place = word.removeprefix("./").rstrip("/")
    is_there = any(name == place or name.startswith(f"{place}/") for name in source.files)
    return is_there or place == "." or "*" in place


def _command_lines(source: Source) -> Iterator[list[str]]:
    named = {
        hook: tool.name
        for toolbox in toolboxes().values()
        for tool in toolbox.tools
        for hook in tool.hooks.split()
    }
    texts = list(_scripts(source))
    for hook in pre_commit(source.read).hooks:
        # The mirror of mypy has this in its default arguments.
        usual = ["--ignore-missing-imports"] if hook.id == "mypy" and not hook.entry else []
        arguments = shlex.join(map(str, usual if hook.args is None else hook.args))
        texts.append(f"{hook.entry or named.get(hook.id, '')} {arguments}")
    for line in re.split(r"\n|&&|\|\||;", "\n".join(texts).replace("\\\n", " ")):
        start = _BEFORE.match(line)
        assert start
        # What may not fail is no standard.
        if "--exit-zero" not in line:
            with suppress(ValueError):
                words = shlex.split(line[start.end() :], comments=True)
                yield [word for word in words if not re.search(r"\$|\{(posargs|\[|\w+dir)", word)]


def _scripts(source: Source) -> Iterator[str]:
    for name in sorted(filter(_SCRIPTS.fullmatch, source.files))[:_MOST_SCRIPTS]:
        text = (source.read(name) or b"").decode(errors="replace")
        if name == "noxfile.py":
            calls = re.findall(r"session\.run\(([^)]*)", text)
            text = "\n".join(shlex.join(re.findall(r"""["']([^"']*)["']""", c)) for c in calls)
        yield text
    if "package.json" in source.files:
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            yield from map(str, json.loads(source.read("package.json") or b"")["scripts"].values())
    if "pyproject.toml" in source.files:
        with suppress(ValueError):
            text = (source.read("pyproject.toml") or b"").decode("utf-8-sig")
            yield from _tasks(tomllib.loads(text))


def _tasks(value: object, key: str = "") -> Iterator[str]:
    """The commands in the task runners' tables."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _tasks(each, f"{key}{name}.")
    elif isinstance(value, list):
        for each in value:
            yield from _tasks(each, key)
    elif isinstance(value, str) and _TASKS.match(key) and not key.endswith((".help.", ".ref.")):
        yield value
