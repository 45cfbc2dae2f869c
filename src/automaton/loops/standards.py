"""A project's own standards and linter, fitted into a template."""

import shlex
from collections import Counter
from pathlib import PurePosixPath

from automaton.errors import AutomatonError
from automaton.languages import LANGUAGES, is_source
from automaton.languages.protocol import Source
from automaton.languages.tools.commands import parse_command, toolboxes
from automaton.languages.tools.counting import linters_of
from automaton.languages.tools.finding import guides, oldest_versions, used_tools
from automaton.languages.tools.protocol import Linter
from automaton.loops.loop_json import Raw

_LINTERS = "@LINTERS@"


def with_standards(raw: Raw, source: Source, whole: Source) -> Raw:
    """`source` is the loop's directory. A template whose `standards` are empty wants none."""
    if raw.get("standards") == {}:
        return {key: value for key, value in raw.items() if key != "standards"}
    used = used_tools(source, whole)
    folder = source.project.relative_to(whole.project)
    texts = [*guides(whole), *((folder / name).as_posix() for name in guides(source))]
    found = {
        "tools": used,
        "oldest": oldest_versions(whole) | oldest_versions(source),
        "guides": list(dict.fromkeys(texts)),
    }
    if standards := {key: value for key, value in found.items() if value} | raw.get(
        "standards", {}
    ):
        raw = raw | {"standards": standards}
    command = raw.get("metric", {}).get("command", "")
    if _LINTERS in command:
        return _counting(raw, _linters(source, used))
    if linters_of(command) and (toolbox := toolboxes().get(next(iter(_sizes(source)), ""))):
        return _counting(raw, [toolbox.taste] if toolbox.taste else [])
    return raw


def _counting(raw: Raw, linters: list[str]) -> Raw:
    if not linters:
        return raw
    tool, meter = parse_command(linters[0]).tool, raw["metric"]["command"].partition(" lint ")[0]
    assert isinstance(tool, Linter)
    fitted = raw | {
        "agent": {"name": "ruff" if tool.name == "ruff check" else "linter"},
        "metric": raw["metric"] | {"command": f"{meter} lint {shlex.join(linters)}"},
        "allow": [f"*{suffix}" for suffix in tool.suffixes.split()],
    }
    return {key: value for key, value in fitted.items() if key != "agent" or tool.has_fixes}


def require_linter(metric: str | None, agent: str | None) -> None:
    """Raises if the `lint` template would make a loop that can do nothing."""
    linters = linters_of(metric)
    if _LINTERS in linters:
        raise AutomatonError(
            "The project has no linter that the template lint can use. Nothing was created.",
            "It knows Python, Go, Rust, C, C++ and Java, and ESLint and Biome once their settings "
            "are committed. For another linter, name a coding agent, and a "
            "command that prints a line for each finding: --set metric.command=COMMAND",
        )
    if agent == "ruff" and linters and not any(each.startswith("ruff") for each in linters):
        raise AutomatonError(
            f"The ruff agent cannot fix the findings of {linters[0]}. Nothing was created.",
            "Leave agent.name out, or name the free agent for it: --set agent.name=linter",
        )


def _linters(source: Source, used: list[str]) -> list[str]:
    """Those of the language with the most source files, of those that have one."""
    for name, size in (sizes := _sizes(source)).items():
        toolbox = toolboxes().get(name)
        if toolbox and (linters := toolbox.linters(source, used, size == max(sizes.values()))):
            return linters
    return []


def _sizes(source: Source) -> dict[str, int]:
    """How many source files each language has, the most first."""
    owners = {suffix: each.name for each in LANGUAGES for suffix in each.suffixes.split()}
    del owners[".sh"]
    code = (name for name in source.files if not name.startswith(("doc/", "docs/")))
    suffixes = (PurePosixPath(name).suffix for name in code if is_source(name))
    return dict(Counter(owners[suffix] for suffix in suffixes if suffix in owners).most_common())
